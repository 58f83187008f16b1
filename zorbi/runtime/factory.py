"""Choosing a run's transport."""

from zorbi.runtime.in_process import InProcessTransport
from zorbi.runtime.transport import Transport
from zorbi.scenario.model import Scenario


def create_transport(scenario: Scenario, uses_ray: bool) -> Transport:
    """Return a Ray transport, or else the in-process one."""
    if not uses_ray:
        return InProcessTransport()
    from zorbi.runtime.cluster.transport import RayTransport  # Ray is slow to import

    return RayTransport(scenario)
