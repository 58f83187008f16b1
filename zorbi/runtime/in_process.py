"""Actors as plain objects in this process. Each call runs when it is submitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import starmap
from time import perf_counter
from typing import Any

from zorbi.runtime import resources
from zorbi.runtime.transport import ActorHandle, ActorUsage, Transport


@dataclass
class _BusyTimer:
    seconds: float = 0.0


class _InProcessHandle(ActorHandle[Any]):
    def __init__(self, transport: Transport, target: Any, timer: _BusyTimer) -> None:
        self.transport, self._target, self.timer = transport, target, timer

    def select_member(self, selector: Callable[[Any], Any]) -> ActorHandle[Any]:
        return _InProcessHandle(self.transport, selector(self._target), self.timer)

    def _submit_method(
        self, method: Callable[..., Any], arguments: Sequence[Any], part_count: int | None
    ) -> Any:
        start_time = perf_counter()
        result = method(self._target, *arguments)
        self.timer.seconds += perf_counter() - start_time
        return result


class InProcessTransport(Transport):
    def count_cpus(self) -> int:
        return 1

    def share_object[Value](self, value: Value) -> Value:
        return value

    def spawn_actors(
        self, actor_class: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]
    ) -> list[ActorHandle[Any]]:
        return [
            _InProcessHandle(self, actor, _BusyTimer()) for actor in starmap(actor_class, arguments)
        ]

    def track_call(self, future: Any) -> None:
        """The call has already returned, or raised its exception."""

    def get_results(self, futures: Sequence[Any]) -> list[Any]:
        return list(futures)

    def get_usage(self, handles: Sequence[Any]) -> list[ActorUsage]:
        peak_memory_mb = resources.get_peak_memory_mb()
        return [
            ActorUsage(
                node="in-process",
                peak_memory_mb=peak_memory_mb,
                busy_seconds=handle.timer.seconds,
                bytes_sent=0,
            )
            for handle in handles
        ]

    def kill_actors(self) -> None:
        """An object is freed with its last handle, so there is nothing to kill."""

    close = kill_actors
