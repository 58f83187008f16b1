"""Hierarchical POMDPs, after Poupart's 2009 slides. See docs/pomdp.md."""

from typing import TYPE_CHECKING

import lazy_loader

from zorbi.pomdp.controller import Controller
from zorbi.pomdp.drawing import draw
from zorbi.pomdp.evaluation import evaluate
from zorbi.pomdp.methods.options import Option
from zorbi.pomdp.model import Model
from zorbi.pomdp.simulation import Estimate, simulate
from zorbi.pomdp.solving import METHODS, Solution, solve
from zorbi.pomdp.sources.cassandra_writer import write_pomdp
from zorbi.pomdp.sources.controller_file import read_controller, write_controller
from zorbi.pomdp.sources.load import load
from zorbi.pomdp.sources.toy_text import from_gymnasium

if TYPE_CHECKING:
    from zorbi.pomdp.hmm import HierarchicalHMM

__all__ = [
    "METHODS",
    "Controller",
    "Estimate",
    "HierarchicalHMM",
    "Model",
    "Option",
    "Solution",
    "draw",
    "evaluate",
    "from_gymnasium",
    "load",
    "read_controller",
    "simulate",
    "solve",
    "write_controller",
    "write_pomdp",
]

# Only the hierarchical HMM needs numba, which is slow to import.
__getattr__, _, _ = lazy_loader.attach(__name__, submod_attrs={"hmm": ["HierarchicalHMM"]})
