"""`auto`: the search, and where a time limit leaves room for it, an attempt at a proof."""

from dataclasses import replace

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.greedy import fill
from lightning_magnet.assignment.solvers.search import improve, search
from lightning_magnet.core.solver import Options, Outcome

_PAIRS_PROVED_IN_A_SECOND = 120


def auto(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    deadline = options.deadline
    if (
        not 1 <= deadline.seconds < float("inf")
        or len(problem.pairs.task) > _PAIRS_PROVED_IN_A_SECOND * deadline.seconds**0.5
    ):
        return search(problem, options)
    from lightning_magnet.assignment.solvers.exact import PROVED, prove

    graph = PairGraph.of(problem)
    attempts = improve(graph, fill(graph, graph.no_attempts()), options, use_all_time=False).attempts
    attempts, bound = prove(graph, attempts, replace(options, deadline=deadline.share(0.7)), lambda value: None)
    if bound > graph.value(attempts) * (1 + PROVED):
        attempts = improve(graph, attempts, options).attempts
    return Outcome(graph.plan(attempts), bound, "search+highs")
