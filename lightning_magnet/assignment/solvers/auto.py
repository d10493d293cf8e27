"""`auto`: the search, and where a time limit leaves room for it, column generation."""

import math

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.exact.provers import by_columns, by_highs, search_and_prove
from lightning_magnet.assignment.solvers.local_search.search import search
from lightning_magnet.core.solver import Options, Outcome

# Of the time that the first search leaves. Where costs differ, the master's relaxation is weaker, and search pays more.
_PROOF_SHARE = 0.5
_PROOF_SHARE_AT_ONE_COST = 0.9
_FEW_PAIRS = 100  # the search has nothing left to find in so few, and a MILP can prove what bundles cannot


def auto(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    seconds = options.deadline.seconds
    if not 1 <= seconds < math.inf:
        return search(problem, options)
    costs = problem.pairs.cost
    share = _PROOF_SHARE_AT_ONE_COST if (costs == costs[:1]).all() else _PROOF_SHARE
    prover = by_highs if len(costs) <= _FEW_PAIRS else by_columns
    return search_and_prove(problem, options, "search+highs", prover, proof_share=share)
