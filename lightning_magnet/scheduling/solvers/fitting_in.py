"""A short search for room for the tasks that a schedule lacks."""

from lightning_magnet.core.jit.decorators import seed_kernels
from lightning_magnet.core.jit.interpreter import quick_when_small
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.scheduling.data.partial_schedule import Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.solvers.bounds.lower_bounds import least_dropped
from lightning_magnet.scheduling.solvers.dispatch import outcome_of
from lightning_magnet.scheduling.solvers.ruin_recreate.neighbours import neighbours_of
from lightning_magnet.scheduling.solvers.ruin_recreate.search import RuinAndRecreate

_STEPS = 12


@quick_when_small
def fit_in(problem: SchedulingProblem, options: Options[Schedule]) -> Outcome[Schedule]:
    """From `options.start`, until nothing is dropped. There is no plan if some task that has a value is hopeless."""
    data = ProblemData.of(problem)
    if data is None or options.start is None or least_dropped(data):
        return Outcome()
    seed_kernels(options.seed)
    start = Solution.of_schedule(problem, data, options.start)
    search = RuinAndRecreate(data, neighbours_of(data, options.deadline), start)
    search.build()
    for _ in range(_STEPS):
        if not search.found[0]:
            break
        search.advance(0.0, 0.0)
    return outcome_of(data, search.best())
