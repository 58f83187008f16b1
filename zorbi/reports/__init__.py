"""Self-contained HTML reports: the page builder, the charts, and the report of a run."""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach(__name__, submodules=["page", "run"])
