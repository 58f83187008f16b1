"""Experiments over many runs, and analyses of a scenario that need no run.

`sweep`, `gamma` and `thesis` each expand settings into scenarios, run them with
`runner.Experiment`, and aggregate the metrics over seeds. `inspection` describes a scenario, and
`layout` evaluates its landmarks.
"""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach(__name__, submodules=["runner", "thesis"])
