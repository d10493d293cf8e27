"""Whether the relocate search earns its place: it against a tuned ruin and recreate, on basic problems, in CPU time."""

from collections.abc import Callable
from functools import partial
from itertools import product

import cpu_clock
import numpy as np
import typer
from measuring import of_kind, show

from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule, Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.solvers import dispatch
from lightning_magnet.scheduling.solvers.bounds.lower_bounds import lower_bound
from lightning_magnet.scheduling.solvers.local_search import LocalSearch, Stage, improve
from lightning_magnet.scheduling.solvers.relocate import RelocateSearch
from lightning_magnet.scheduling.solvers.ruin_recreate.neighbours import neighbours_of
from lightning_magnet.scheduling.solvers.ruin_recreate.search import RuinAndRecreate

Begin = Callable[[ProblemData, Solution], LocalSearch]
KINDS = ("standard:50x5", "standard:200x10", "like-robots:100x5")
TUNING_SEED, TEST_SEED = 1, 2
HEATS, MOST_REMOVED = (0.05, 0.25, 1.0), (2, 5, 15)

app = typer.Typer()


class Tuned(RuinAndRecreate):
    """With another size of ruin, and a multiple of the first temperature."""

    def __init__(self, heat: float, most_removed: int, data: ProblemData, start: Solution) -> None:
        super().__init__(data, neighbours_of(data, Deadline()), start)
        self._heat = heat
        self._most_removed = most_removed

    def first_temperature(self) -> float:
        return self._heat * super().first_temperature()


def makespans(problems: list[SchedulingProblem], begin: Begin, seconds: float) -> np.ndarray:
    """From the rule's schedule. Infinite where a deadline is still missed."""
    found = []
    for problem in problems:
        data = ProblemData.of(problem)
        start = dispatch.complete(data, PartialSchedule.empty(data), Deadline())
        target = 0.0, lower_bound(problem, data, data.required, Deadline())
        best = improve(data, partial(begin, data, start), Stage(Deadline(seconds), None, [0], target))
        found.append(np.inf if best.overdue else best.objective)
    return np.array(found)


def tuned_for(kind: str, count: int, seconds: float) -> tuple[float, int]:
    """The setting with the fewest failures, and then the least makespans."""
    problems = of_kind(kind, count, TUNING_SEED)

    def rank(setting: tuple[float, int]) -> tuple[int, float]:
        found = makespans(problems, partial(Tuned, *setting), seconds)
        return np.isinf(found).sum(), np.log(found[found < np.inf]).sum()

    return min(product(HEATS, MOST_REMOVED), key=rank)


@app.command()
def compare(context: typer.Context, count: int = 30, tuning_count: int = 5, seconds: float = 0.2) -> None:
    cpu_clock.options(context, cpu_time=True)
    rows = []
    for kind in KINDS:
        setting = tuned_for(kind, tuning_count, seconds)
        problems = of_kind(kind, count, TEST_SEED)
        relocated, recreated = (
            makespans(problems, begin, seconds) for begin in (RelocateSearch, partial(Tuned, *setting))
        )
        both = np.maximum(relocated, recreated) < np.inf
        loss = 100 * (recreated[both] / relocated[both] - 1)
        rows.append(
            {
                "problems": kind,
                "heat, removed": str(setting),
                "loss (%)": loss.mean(),
                "standard error": loss.std(ddof=1) / np.sqrt(len(loss)),
                "failures": np.isinf(recreated).sum(),
                "relocate's failures": np.isinf(relocated).sum(),
            }
        )
    show(f"Ruin and recreate's makespan over relocate's, after {seconds} s", rows, "relocate")


if __name__ == "__main__":
    app()
