"""The `Scenario` model. Command-line flags, TOML files and the Python API all map to it."""

from zorbi.scenario.settings.execution import ExecutionSettings
from zorbi.scenario.settings.fleet import FleetSettings
from zorbi.scenario.settings.gamma import GammaSettings
from zorbi.scenario.settings.learning import LearningSettings
from zorbi.scenario.settings.orders import OrderSettings
from zorbi.scenario.settings.sensors import SensorSettings
from zorbi.scenario.settings.thesis import ThesisSettings
from zorbi.scenario.settings.world import WorldSettings


class Scenario(  # pydantic lists the last parent's fields first
    ExecutionSettings,
    ThesisSettings,
    GammaSettings,
    LearningSettings,
    SensorSettings,
    OrderSettings,
    FleetSettings,
    WorldSettings,
):
    """All settings of a run. For those left as None, `zorbi.config` derives a default."""
