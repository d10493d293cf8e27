"""`auto`: the search, and where a time limit leaves room for it, an attempt at a proof."""

import math

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.exact import search_and_prove
from lightning_magnet.assignment.solvers.search import search
from lightning_magnet.core.solver import Options, Outcome

_PAIRS_PROVED_IN_A_SECOND = 120
_PROOF_SHARE = 0.7  # of the time that the first search leaves


def auto(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    seconds = options.deadline.seconds
    if not 1 <= seconds < math.inf or len(problem.pairs.task) > _PAIRS_PROVED_IN_A_SECOND * math.sqrt(seconds):
        return search(problem, options)
    return search_and_prove(problem, options, "search+highs", proof_share=_PROOF_SHARE)
