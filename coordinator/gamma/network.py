"""A simulated network for Γ's messages, with delay, jitter, loss and a network partition.

A message's delay and loss are a hash of the seed, the link and the send tick, so they do not depend
on the number of actors.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypedDict

import numpy as np

from worlds.jit import allocating_kernel, as_read_only
from worlds.rng import sample_uniform

NEVER = 2**62  # a tick that no run reaches
UPLINK, DOWNLINK, PEER_LINK = range(3)  # from regions to an updater, back, and between regions
HEADER_BYTES = 8  # per message: its sender and its tick
VALUE_BYTES = 4  # per number in a message
_SEED_SALT = 0x6A3A  # makes these random numbers independent of the robots'


class NetworkConfig(NamedTuple):
    seed: int = 0
    delay_ticks: int = 0
    jitter_ticks: int = 0  # the maximum that is added to the delay, uniformly at random
    loss_probability: float = 0.0
    partition_tick: int = NEVER  # the start of the network partition
    heal_tick: int = NEVER  # its end

    @property
    def max_delay_ticks(self) -> int:
        return self.delay_ticks + self.jitter_ticks

    @property
    def is_perfect(self) -> bool:
        """Whether every message arrives, with no delay."""
        return not (self.max_delay_ticks or self.loss_probability or self.partition_tick < NEVER)


class ChannelState[Payload](TypedDict):
    last_received_tick: np.ndarray  # (links,) int64; the send tick of the latest arrival
    in_flight_messages: list[tuple[int, Payload]]  # (send tick, payload), oldest first


class Channel[Payload]:
    """A set of links that send at the same ticks. One payload holds the messages of all links.

    Delay and loss are independent per link. A message that arrives after a newer one is dropped.
    """

    def __init__(
        self,
        network: NetworkConfig,
        direction: int,
        link_ids: np.ndarray,
        is_cut_by_partition: np.ndarray,
    ) -> None:
        """`direction` is UPLINK, DOWNLINK or PEER_LINK. It and `link_ids` are hash inputs."""
        self.last_received_tick = np.zeros(len(link_ids), np.int64)
        self.in_flight_messages: list[tuple[int, Payload]] = []
        self._network, self._direction = network, direction
        self._link_ids = as_read_only(link_ids)
        self._is_cut_by_partition = as_read_only(is_cut_by_partition)
        self._all_links_mask = np.ones(len(link_ids), bool) if network.is_perfect else None

    def send_message(self, tick: int, payload: Payload) -> None:
        self.in_flight_messages.append((tick, payload))

    def deliver_messages(self, tick: int) -> Iterator[tuple[np.ndarray, Payload]]:
        """Yield each payload that arrives by `tick`, oldest first, after a mask of its links."""
        messages, network = self.in_flight_messages, self._network
        self.in_flight_messages = [
            (send_tick, payload)
            for send_tick, payload in messages
            if tick < send_tick + network.max_delay_ticks
        ]
        for send_tick, payload in messages:
            if self._all_links_mask is not None and send_tick <= tick:
                self.last_received_tick.fill(send_tick)
                yield self._all_links_mask, payload
            elif send_tick + network.delay_ticks <= tick:
                arrival_ticks = _compute_arrival_ticks(
                    network, self._direction, self._link_ids, self._is_cut_by_partition, send_tick
                )
                has_arrived = (arrival_ticks <= tick) & (self.last_received_tick < send_tick)
                self.last_received_tick[has_arrived] = send_tick
                if has_arrived.any():
                    yield has_arrived, payload

    def get_state(self) -> ChannelState[Payload]:
        return {
            "last_received_tick": self.last_received_tick,
            "in_flight_messages": self.in_flight_messages,
        }

    def restore_state(self, state: ChannelState[Payload]) -> None:
        self.last_received_tick[:] = state["last_received_tick"]
        self.in_flight_messages = list(state["in_flight_messages"])


@allocating_kernel
def _compute_arrival_ticks(
    network: NetworkConfig,
    direction: int,
    link_ids: np.ndarray,
    is_cut_by_partition: np.ndarray,
    send_tick: int,
) -> np.ndarray:
    """Return the arrival tick of each link's message, or NEVER if it is lost."""
    arrival_ticks = np.empty(len(link_ids), np.int64)
    seed = network.seed ^ _SEED_SALT
    is_partitioned = network.partition_tick <= send_tick < network.heal_tick
    for index, link_id in enumerate(link_ids):
        loss_sample = sample_uniform(seed, link_id, send_tick, 2 * direction)
        jitter_sample = sample_uniform(seed, link_id, send_tick, 2 * direction + 1)
        delay_ticks = network.delay_ticks + int(jitter_sample * (network.jitter_ticks + 1))
        is_cut = is_partitioned and is_cut_by_partition[index]
        is_lost = loss_sample < network.loss_probability or is_cut
        arrival_ticks[index] = NEVER if is_lost else send_tick + delay_ticks
    return arrival_ticks
