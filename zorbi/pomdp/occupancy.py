"""Linear solves on a discounted Markov chain: x = b + transition · x.

`transition` holds discounted transition probabilities between vertices. If b is the rewards, x is
the values. If b is the exit probabilities, x is the multi-time model of an option or an abstract
node. If b is the start distribution and `transition` is transposed, x is the discounted occupancy.
"""

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import bicgstab, splu

from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.sparse import count_row_entries, find_reachable

MAX_EXIT_ENTRIES = 2**26
_MAX_DIRECT_VERTICES = 1_000  # up to this size, a system is always solved by LU factorization
_RESIDUAL_TOLERANCE = 1e-11  # relative to the largest entry of the right-hand side
_MAX_ATTEMPTS = 2
_MAX_ITERATIONS = 600


def solve_discounted_sum(transition: csr_array, rhs: np.ndarray) -> np.ndarray:
    """Return (vertices,): the expected discounted sum of `rhs` from each vertex."""
    total = np.zeros(len(rhs))
    active, system = _build_system(transition, np.flatnonzero(rhs))
    if len(active):
        scale = abs(rhs).max()
        total[active] = scale * _solve_system(system, rhs[active] / scale)
    return total


def solve_absorption(transition: csr_array, exits: csr_array) -> csr_array:
    """Return (vertices, exits): the discounted probability of absorption in each exit."""
    active, system = _build_system(transition, np.flatnonzero(count_row_entries(exits)))
    if not len(active):
        return csr_array(exits.shape)
    # Disconnected components of the chain can share right-hand-side columns.
    component_count, component = connected_components(system, directed=False)
    rhs = exits[active].tocoo()
    packed_columns = csr_array(
        (np.ones(rhs.nnz), (component[rhs.row], rhs.col)), (component_count, exits.shape[1])
    )
    entry_count = len(active) * int(count_row_entries(packed_columns).max())
    validate_size(entry_count, MAX_EXIT_ENTRIES, "exit probabilities", "The hierarchy")
    packed_columns.data = np.arange(packed_columns.nnz) - np.repeat(
        packed_columns.indptr[:-1], count_row_entries(packed_columns)
    )
    packed = np.zeros((len(active), count_row_entries(packed_columns).max()))
    packed[rhs.row, packed_columns[component[rhs.row], rhs.col]] = rhs.data
    solution = splu(system.tocsc()).solve(packed)
    row, packed_column = np.nonzero(solution > 1e-18)
    column = packed_columns.indices[packed_columns.indptr[component[row]] + packed_column]
    return csr_array((solution[row, packed_column], (active[row], column)), exits.shape)


def _build_system(transition: csr_array, rhs_support: np.ndarray) -> tuple[np.ndarray, csr_array]:
    """Return the vertices that can reach `rhs_support`, and I − transition restricted to them."""
    active = (
        np.flatnonzero(find_reachable(transition.T, rhs_support))
        if len(rhs_support)
        else rhs_support
    )
    submatrix = transition if len(active) == transition.shape[0] else transition[active][:, active]
    return active, csr_array(eye_array(len(active), format="csr") - submatrix)


def _solve_system(system: csr_array, rhs: np.ndarray) -> np.ndarray:
    """Solve by BiCGSTAB if the system is large, as its LU factors may fill in, else by LU.

    LU is also the fallback for long, narrow chains, on which BiCGSTAB does not converge.
    """
    # The initial guess is random, because BiCGSTAB breaks down from a sparse residual.
    guess = np.random.default_rng(0).random(len(rhs))
    for _ in range(_MAX_ATTEMPTS if len(rhs) > _MAX_DIRECT_VERTICES else 0):
        with np.errstate(all="ignore"):
            guess, _ = bicgstab(
                system, rhs, guess, rtol=0, atol=_RESIDUAL_TOLERANCE, maxiter=_MAX_ITERATIONS
            )
        if abs(system @ guess - rhs).max() <= 10 * _RESIDUAL_TOLERANCE:
            return guess
    return splu(system.tocsc()).solve(rhs)
