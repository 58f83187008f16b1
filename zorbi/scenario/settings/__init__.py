"""The settings of `Scenario`, with one module per topic."""
