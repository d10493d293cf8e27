"""Planning with the family's search, at a network's costs."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, cast

import numpy as np

from lightning_magnet.core.problem import PlanT, ProblemT
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.learning.costs.search import CostSearch
from lightning_magnet.learning.costs.tables import CostInputs
from lightning_magnet.learning.decoding import Draw
from lightning_magnet.learning.model import Decoder, Model

JobT = TypeVar("JobT")
AnswerT = TypeVar("AnswerT")
_SEARCH_SHARE = 0.97  # of the time that is left, since the plan has still to be checked


def on_threads(work: Callable[[JobT], AnswerT], jobs: Iterable[JobT], threads: int) -> list[AnswerT]:
    """The searches' kernels release the GIL, and each job seeds its own thread."""
    if threads == 1:
        return list(map(work, jobs))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, jobs))


class CostDecoder(Decoder[ProblemT, PlanT]):
    """Each sample is a search of its own, and the plan that is cheapest at the network's costs is kept."""

    settings = ("planning_iterations",)
    anytime = True
    has_own_costs = True

    def __init__(self, search_type: type[CostSearch[ProblemT, PlanT]]) -> None:
        self.search_type = search_type

    def decode(
        self, model: Model[ProblemT, PlanT], draws: Sequence[Draw[ProblemT]], options: Options[PlanT]
    ) -> list[Outcome[PlanT]]:
        searches = [self.search_type(draw.problem) for draw in draws]
        tables = []
        # One at a time, since padding would change the last bits of the costs, and with them the search.
        for search in searches:
            inputs = CostInputs([cast(CostSearch, search)], model.device)
            tables += inputs.tables(model(inputs))
        deadline = options.deadline
        # Under a time limit, the threads that are left over search too.
        spare = options.threads // max(1, len(draws)) if deadline.limited else 1
        jobs = [(at, sample) for at, draw in enumerate(draws) for sample in range(max(len(draw.samples), spare))]
        threads = max(1, min(options.threads, len(jobs)))

        def solve(number: int) -> PlanT | None:
            at, sample = jobs[number]
            rounds_left = -((number // threads * threads - len(jobs)) // threads)
            seed = int(np.random.default_rng([options.seed, sample]).integers(2**32))
            until = deadline.share(_SEARCH_SHARE / rounds_left)
            return searches[at].solve(tables[at], model.config.planning_iterations, seed, until)

        found: list[list[PlanT]] = [[] for _ in draws]
        for (at, _), plan in zip(jobs, on_threads(solve, range(len(jobs)), threads)):
            found[at] += [] if plan is None else [plan]
        outcomes = []
        for search, own, plans in zip(searches, tables, found):
            costs = [search.choices(plan).cost(own) for plan in plans] if len(plans) > 1 else [0.0]
            outcomes.append(Outcome(plans[int(np.argmin(costs))] if plans else None))
        return outcomes
