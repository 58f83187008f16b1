"""The base model of all settings."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    # `defer_build` skips the validators of base classes, which would only slow down start-up.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
