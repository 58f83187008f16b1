"""The public API for research on Γ maintenance: strategies, a test bench, and the study."""

from coordinator.gamma.graph import Graph
from coordinator.gamma.strategies.floyd_warshall import FloydWarshall
from coordinator.gamma.strategies.gossip import Gossip
from coordinator.gamma.strategies.incremental import Incremental
from coordinator.gamma.strategies.repair import Repair
from coordinator.gamma.strategies.sparse import Sparse
from coordinator.gamma.strategy import Mail, Strategy, View
from zorbi.gamma.bench import Bench
from zorbi.studies.gamma.run import study_gamma

__all__ = [
    "Bench",
    "FloydWarshall",
    "Gossip",
    "Graph",
    "Incremental",
    "Mail",
    "Repair",
    "Sparse",
    "Strategy",
    "View",
    "study_gamma",
]
