"""The three kinds of actor. On Ray, the class name is the process title that `ps` shows."""

from coordinator.config import CoordinatorConfig
from coordinator.core import Coordinator
from coordinator.gamma.config import GammaConfig
from coordinator.gamma.endpoint import GammaEndpoint
from coordinator.gamma.topology import GammaTopology
from regions.config import RegionConfig
from regions.host import RegionHost


class RegionActor:
    """Hosts a connected block of regions, and holds the rows of Γ that they route by."""

    def __init__(self, region_config: RegionConfig, host_index: int) -> None:
        self.host, self.gamma_endpoint = RegionHost(region_config, host_index), GammaEndpoint()

    def subscribe_to_gamma(self, topology: GammaTopology, gamma_config: GammaConfig) -> None:
        state = self.host.state
        scale, index = state.parameters.fixed_point_scale, self.host.host_index
        self.gamma_endpoint.subscribe_to_rows(state.gamma, scale, topology, gamma_config, index)


class CoordinatorActor:
    """Resolves coordinated ticks, and maintains Γ unless shards or region actors do."""

    def __init__(
        self, region_config: RegionConfig, coordinator_config: CoordinatorConfig | None
    ) -> None:
        self.coordinator, self.gamma_endpoint = (
            Coordinator(region_config, coordinator_config),
            GammaEndpoint(),
        )

    def subscribe_to_gamma(self, topology: GammaTopology, gamma_config: GammaConfig) -> None:
        """Subscribe to every row, for dispatch. The coordinator is the last subscriber."""
        estimator = self.coordinator.reset_distance_estimator()
        scale, index = estimator.fixed_point_scale, len(topology.subscriber_row_masks) - 1
        self.gamma_endpoint.subscribe_to_rows(estimator.gamma, scale, topology, gamma_config, index)


class ShardActor:
    """Maintains some columns of Γ."""

    def __init__(self) -> None:
        self.gamma_endpoint = GammaEndpoint()
