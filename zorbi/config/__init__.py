"""Deriving a `RunConfig` from a `Scenario`. The entry point is `run_config.build_run_config`."""
