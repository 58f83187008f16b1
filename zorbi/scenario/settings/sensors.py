"""Settings for position sensor noise and belief filtering."""

from worlds.settings.base import Settings
from zorbi.scenario.settings.fields import define_setting


class SensorSettings(Settings):
    sensor_noise: float = define_setting(
        0.0, "Robots", "Probability that a position reading gives a neighbouring cell.", ge=0, le=1
    )
    beliefs: bool = define_setting(
        True, "Robots", "With sensor noise, act on a filtered belief instead of each raw reading."
    )
