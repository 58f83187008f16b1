"""Typed calls to actors, which run either in this process or on Ray.

A call names its method by reference, so that the type checker verifies arguments and result:

    requests = host.submit_call(RegionHost.select_actions, inbox, tick)

It returns a `Future`, which can be passed to another call without waiting for it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypedDict, cast

from zorbi.runtime.rpc import FutureList


class ActorsLostError(Exception):
    """An actor or its node died or hung. After `Transport.kill_actors`, new ones can be spawned."""


class ActorUsage(TypedDict):
    """The resources that one actor has used since it was spawned."""

    node: str
    peak_memory_mb: int
    busy_seconds: float
    bytes_sent: int


class Future[Value]:
    """The static type of a pending result: an ObjectRef on Ray, and the value itself in-process."""


def create_future[Value](value: Value) -> Future[Value]:
    """Return a future that already holds `value`, for use as a call argument."""
    return cast(Future[Value], value)


def as_argument[Value](future: Future[Value]) -> Value:
    """Pass `future` as an argument of a call. The callee receives its value."""
    return cast(Value, future)


def as_list_argument[Value](futures: Iterable[Future[Value]]) -> list[Value]:
    """Pass `futures` as one argument of a call. The callee receives the list of their values."""
    return cast(list[Value], FutureList(futures))


class ActorHandle[Target](ABC):
    """A reference to an object in an actor. Calls to one actor run in submission order.

    A `method` is any function whose first parameter is the object. It is not dispatched virtually.
    """

    transport: Transport

    def submit_call[*Arguments, Value](
        self, method: Callable[[Target, *Arguments], Value], *arguments: *Arguments
    ) -> Future[Value]:
        return self._submit_method(method, arguments, None)

    def submit_scatter[*Arguments, Value](
        self,
        part_count: int,
        method: Callable[[Target, *Arguments], Sequence[Value]],
        *arguments: *Arguments,
    ) -> list[Future[Value]]:
        """Call a method that returns `part_count` items, and return a future for each item."""
        if part_count:
            return self._submit_method(method, arguments, part_count)
        self.submit_one_way(method, *arguments)
        return []

    def submit_one_way[*Arguments](
        self, method: Callable[[Target, *Arguments], object], *arguments: *Arguments
    ) -> None:
        """Call a method for its side effect. If it raises, the next wait for results does."""
        self.transport.track_call(self._submit_method(method, arguments, None))

    def call_and_wait[*Arguments, Value](
        self, method: Callable[[Target, *Arguments], Value], *arguments: *Arguments
    ) -> Value:
        return self.transport.get_results([self.submit_call(method, *arguments)])[0]

    @abstractmethod
    def select_member[Member](self, selector: Callable[[Target], Member]) -> ActorHandle[Member]:
        """Return a handle of `selector(target)`, which stays in the same actor."""

    @abstractmethod
    def _submit_method(
        self, method: Callable[..., Any], arguments: Sequence[Any], part_count: int | None
    ) -> Any:
        """Return a future, or a list of `part_count` futures."""


class Transport(ABC):
    """Creates actors, and collects the results of their calls."""

    @abstractmethod
    def count_cpus(self) -> int:
        """Return the number of CPUs that can run actors."""

    @abstractmethod
    def share_object[Value](self, value: Value) -> Value:
        """Store `value` once for any number of calls. The result is valid only as an argument."""

    @abstractmethod
    def spawn_actors[*Arguments, Actor](
        self, actor_class: Callable[[*Arguments], Actor], arguments: Sequence[tuple[*Arguments]]
    ) -> list[ActorHandle[Actor]]:
        """Create one actor per tuple of constructor `arguments`. Consecutive ones share nodes."""

    @abstractmethod
    def track_call(self, future: Future[Any]) -> None:
        """Make the next wait for results raise the exception of this call, if it has one."""

    @abstractmethod
    def get_results[Value](self, futures: Sequence[Future[Value]]) -> list[Value]:
        """Wait for `futures`. Raise `ActorsLostError` if an actor dies or hangs first."""

    @abstractmethod
    def get_usage(self, handles: Sequence[ActorHandle[Any]]) -> list[ActorUsage]: ...

    @abstractmethod
    def kill_actors(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def call_all_and_wait[Target, *Arguments, Value](
        self,
        handles: Iterable[ActorHandle[Target]],
        method: Callable[[Target, *Arguments], Value],
        *arguments: *Arguments,
    ) -> list[Value]:
        """Make the same call on all `handles` in parallel, and return the results in order."""
        return self.get_results([handle.submit_call(method, *arguments) for handle in handles])
