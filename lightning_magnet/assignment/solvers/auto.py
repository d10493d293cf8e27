"""`auto`: the search, and where a time limit leaves room for it, column generation."""

import math

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.exact import by_columns, search_and_prove
from lightning_magnet.assignment.solvers.search import search
from lightning_magnet.core.solver import Options, Outcome

# Of the time that the first search leaves. Where costs differ, the master's relaxation is weaker, and search pays more.
_PROOF_SHARE = 0.5
_PROOF_SHARE_AT_ONE_COST = 0.9


def auto(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    seconds = options.deadline.seconds
    if not 1 <= seconds < math.inf:
        return search(problem, options)
    costs = problem.pairs.cost
    share = _PROOF_SHARE_AT_ONE_COST if (costs == costs[:1]).all() else _PROOF_SHARE
    return search_and_prove(problem, options, "search+highs", by_columns, proof_share=share)
