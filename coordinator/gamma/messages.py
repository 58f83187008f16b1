"""The payloads of the messages that maintain Γ. Checkpoints store those that are in flight."""

from typing import NotRequired, TypedDict

import numpy as np


class UplinkPayload(TypedDict):
    """From the regions to a central updater."""

    costs: np.ndarray  # (edges,) float32; NaN where no change is reported
    crossings: NotRequired[np.ndarray]  # (edges,) int64; absent if the strategy is exact


class DownlinkPayload(TypedDict):
    """From a central updater to the regions."""

    table: np.ndarray  # float32; the updater's flat table
    timestamps: np.ndarray  # (landmarks,); the mean tick of the costs that each row is based on


# Between regions: rows of the table under TABLE_KEY, and of the strategy's `shared` arrays.
type PeerPayload = dict[str, np.ndarray]

TABLE_KEY = ""
