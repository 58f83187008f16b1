"""The cumulative cost of maintaining Γ: messages, bytes and CPU time."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, TypedDict

import numpy as np

from coordinator.gamma.network import HEADER_BYTES, VALUE_BYTES


class CounterState(TypedDict):
    messages: int
    bytes: int
    seconds: float


@dataclass
class CostCounters:
    messages: int = 0
    bytes: int = 0
    seconds: float = 0.0  # of CPU time in the strategy's steps

    @classmethod
    def sum_states(cls, states: Iterable[CounterState]) -> Self:
        total = cls()
        for state in states:
            total.messages += state["messages"]
            total.bytes += state["bytes"]
            total.seconds += state["seconds"]
        return total

    def add_messages(self, message_count: int | np.integer, value_count: int | np.integer) -> None:
        """Count messages that contain `value_count` numbers in total."""
        self.messages += int(message_count)
        self.bytes += int(HEADER_BYTES * message_count + VALUE_BYTES * value_count)

    def add_cpu_seconds(self, seconds: float) -> None:
        self.seconds += seconds

    def get_state(self) -> CounterState:
        return CounterState(messages=self.messages, bytes=self.bytes, seconds=self.seconds)
