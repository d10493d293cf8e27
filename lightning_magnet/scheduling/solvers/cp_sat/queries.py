"""What CP-SAT is asked: can the deadlines be met, what must be dropped, and what is the best objective."""

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from lightning_magnet.core import clock
from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.core.problem import VALUE_ROUNDING
from lightning_magnet.core.processes import interruptibly
from lightning_magnet.core.solver import Options
from lightning_magnet.scheduling.constraints.grid import Grid
from lightning_magnet.scheduling.constraints.travel import has_routes
from lightning_magnet.scheduling.constraints.ways import Slots, stations_of
from lightning_magnet.scheduling.data.batteries import NO_STOPS
from lightning_magnet.scheduling.data.partial_schedule import Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.features import BASIC, COSTS, FLEET, GIVEN_COSTS, ROUTING
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.solvers.cp_sat.symmetry import without_dear_robots

if TYPE_CHECKING:
    from lightning_magnet.scheduling.solvers.cp_sat.model import CpSatModel

SUPPORTED = BASIC | ROUTING | COSTS | FLEET | GIVEN_COSTS

_PARTS_PER_SECOND = 8_000  # that can be built, loaded and given up again well within so much time
_MOST_PARTS = 2_000_000
# On a fine grid CP-SAT can creep down a step at a time. It is stopped after so many schedules, so that the
# last one can be timed afresh.
_MOST_SOLUTIONS = 25
# A bound can creep up there too, in conflicts that its deterministic time hardly counts.
_CONFLICTS_PER_EFFORT = 40_000
# With durations past 32 bits, the presolve of constraints that include one another can cut off the optimum (in 9.15).
_MOST_STEPS_FOR_INCLUSIONS = 2**30
_MOST_STATIONS_COUNTED = 12  # with more, a model of every way through them is too large anyway
_MOST_ORDERED = 20  # tasks, past which a variable for the order of each pair slows the search more than it helps


@dataclass(frozen=True)
class Answer:
    order: IntArray | None = None  # the tasks that are done, if a schedule was found
    robot: IntArray = field(default_factory=lambda: np.zeros(0, np.int64))  # (visits,)
    stops: Records = field(default_factory=lambda: NO_STOPS)  # at chargers
    bound: float = 0.0  # infinite if there is no schedule of the kind that was asked for
    effort: float = 0.0  # in CP-SAT's deterministic seconds
    crept: bool = False  # whether it was stopped for that, and should be asked again


def views_of_slots(data: ProblemData) -> list[Slots]:
    """The models to ask in turn, until one settles the question."""
    return list(Slots) if any(station.is_contested for station in stations_of(data)) else [Slots.IGNORED]


def model_size(data: ProblemData, tasks: BoolArray, slots: Slots = Slots.IGNORED) -> int:
    """Roughly the number of variables and constraints."""
    able = np.count_nonzero(data.duration[tasks] < np.inf, axis=0)
    cliques = np.diff(data.sites.cliques.first)[data.site[tasks]].sum() // 8
    conflicts = 0 if data.sites.covered else np.diff(data.sites.first_conflict)[data.site[tasks]].sum()
    waits = np.diff(data.predecessors.first)[tasks].sum()
    arcs = (has_routes(data) + data.loads.has_shipments) * (able @ able)
    charging = _size_of_charging(data, able[data.batteries.of["limits"]], slots) if data.batteries.apply else 0
    return int(able.sum() + arcs + cliques + conflicts + waits) + charging


def _size_of_charging(data: ProblemData, able: IntArray, slots: Slots) -> int:
    """`able` has the number of tasks that each robot with a battery can do."""
    stations = stations_of(data)
    count = min(len(stations), _MOST_STATIONS_COUNTED)
    contested = sum(station.is_contested for station in stations)
    ways, turns = 1 + min(count, 4), 0
    if slots is Slots.KEPT:
        ways = 2 * (1 + len(stations))
        turns = contested * int((able + 1).sum()) ** 2
    elif slots is Slots.SHARED:
        ways = sum(math.perm(count, stops) * (1 + stops) for stops in range(count + 1))
        turns = 4 * contested * int((able + 1).sum() * len(stations)) ** 2
    return 2 * ways * int(able @ (able + 1)) + turns


def fits(data: ProblemData, tasks: BoolArray, options: Options[Schedule], slots: Slots = Slots.IGNORED) -> bool:
    seconds = options.deadline.remaining
    return seconds > 0 and model_size(data, tasks, slots) <= min(_MOST_PARTS, _PARTS_PER_SECOND * (seconds + 0.2))


def deadline_tasks(data: ProblemData) -> BoolArray:
    """The tasks that decide whether there is a schedule."""
    if data.basic:
        return data.latest < np.inf  # the others can always follow
    return data.required if data.travel.straight else data.objective.possible  # one may be a short cut


def meet_deadlines(data: ProblemData, options: Options[Schedule], effort: float | None, slots: Slots) -> Answer:
    """Any schedule of the `deadline_tasks`."""
    model = _build(data, deadline_tasks(data), data.horizon, options, slots)
    return Answer() if model is None else _solve(model, options, effort)


def drop_less(
    data: ProblemData, options: Options[Schedule], known: Solution | None, effort: float | None, slots: Slots
) -> Answer:
    """The schedule that drops the least value, or with `known`, the least that is under its own."""
    model = _build(data, data.objective.possible, data.horizon, options, slots)
    if model is None:
        return Answer()
    values = model.grid.values
    lost_anyway = data.objective.value[~data.objective.possible].sum()
    model.bound_the_makespan()
    dropped = model.dropped_value()
    if known is not None:
        less = known.dropped_value * (1 - (not values.exact) * VALUE_ROUNDING) - lost_anyway
        model.model.add(dropped <= values.down(less) - values.exact)
        model.hint(known)
    model.model.minimize(dropped)
    return _solve(model, options, effort, values.step, lost_anyway)


def minimise(
    data: ProblemData,
    options: Options[Schedule],
    *,
    dropped_value: float,
    least: float,
    known: Solution | None,
    tolerance: float,
    effort: float | None,
    slots: Slots,
) -> Answer:
    """The best schedule that drops no more than this, or with `known`, the best that beats it by the tolerance."""
    weights = data.objective.weights
    horizon = data.horizon
    if known is not None and weights.makespan:
        horizon = min(horizon, known.objective / weights.makespan * (1 + 1e-15))
    if known is not None:
        data = without_dear_robots(data, known.objective)
    model = _build(data, data.objective.possible, horizon, options, slots)
    if model is None:
        return Answer()
    grid = model.grid
    model.bound_the_makespan()
    if dropped_value < np.inf and not data.required.all():
        allowed = dropped_value * (1 + 1e-11) - data.objective.value[~data.objective.possible].sum()
        model.model.add(model.dropped_value() <= grid.values.down(allowed))
    objective, offset = model.objective()
    step = grid.times.step * grid.weights.step
    if known is not None:
        exact = grid.times.exact and grid.weights.exact
        model.model.add(objective <= math.floor((known.objective - offset - (step / 2 if exact else tolerance)) / step))
        model.hint(known)
    if grid.times.exact and grid.weights.exact:
        model.model.add(objective >= math.ceil((least * (1 - 1e-14) - offset) / step - 1e-3))
    if not data.batteries.of["charges"].any():
        model.model.minimize(objective)
        return _solve(model, options, effort, step, offset)
    # Amounts of charge can trade off in steps far finer than a proof needs, so the objective counts in coarser ones.
    # Without a known schedule there is no measure for those, and any schedule will do to begin with.
    if known is None:
        answer = _solve(model, options, effort)
    else:
        coarse = max(1, int(tolerance / 4 / step))
        counted = model.model.new_int_var(0, max(0, math.ceil((known.objective - offset) / step / coarse)), "")
        model.model.add(objective < coarse * (counted + 1))
        model.model.minimize(counted)
        answer = _solve(model, options, effort, coarse * step, offset)
    return replace(answer, crept=answer.order is not None)


def _build(
    data: ProblemData, tasks: BoolArray, horizon: float, options: Options[Schedule], slots: Slots
) -> "CpSatModel | None":
    """None if there is no time for it."""
    if not fits(data, tasks, options, slots):
        return None
    with clock.loading():
        from lightning_magnet.scheduling.constraints.variables import BuildInterrupted
        from lightning_magnet.scheduling.solvers.cp_sat.model import CpSatModel
    last = data.shift_end.max()
    if not data.travel.reaches[len(data.site) :].any():
        last = min(last, data.deadline[tasks].max(initial=0))
    try:
        return CpSatModel(data, np.flatnonzero(tasks), Grid.of(data, min(horizon, last)), options.deadline, slots)
    except BuildInterrupted:
        return None


def _solve(
    model: "CpSatModel", options: Options[Schedule], effort: float | None, step: float = 0.0, offset: float = 0.0
) -> Answer:
    """`step` and `offset` turn the model's objective into the problem's."""
    from ortools.sat.python import cp_model

    class Counter(cp_model.CpSolverSolutionCallback):
        solutions = 0

        def on_solution_callback(self) -> None:
            self.solutions += 1
            if self.solutions >= _MOST_SOLUTIONS:
                self.stop_search()

    solver = cp_model.CpSolver()
    # Several workers race, so they are used only where a clock decides the answer anyway.
    solver.parameters.num_workers = options.threads if options.deadline.limited else 1
    solver.parameters.random_seed = options.seed % 2**31
    solver.parameters.max_time_in_seconds = options.deadline.remaining
    solver.parameters.catch_sigint_signal = False
    solver.parameters.cp_model_probing_level = 0  # on this model it costs more time than it saves
    is_fine = model.grid.is_fine(model.data)
    # Tasks that may not overlap then get a variable for their order. Without it, CP-SAT can learn that order by
    # moving a start one step in each conflict, and a fine grid has billions of steps.
    solver.parameters.use_strong_propagation_in_disjunctive = is_fine and len(model.tasks) <= _MOST_ORDERED
    if model.last >= _MOST_STEPS_FOR_INCLUSIONS:
        solver.parameters.presolve_inclusion_work_limit = 0
    if model.data.batteries.of["charges"].any():
        # Once the ways are chosen the amounts are a linear program, which branching alone would never finish.
        solver.parameters.linearization_level = 2
    if effort is not None:
        solver.parameters.max_deterministic_time = effort
        if is_fine:
            solver.parameters.max_number_of_conflicts = 100 + int(effort * _CONFLICTS_PER_EFFORT)
    # Just under a schedule's own objective the linear program cannot tell feasible from not, and only it can see
    # what a queue costs. So there the schedule is timed afresh, and the next question leaves a clear margin.
    solver.parameters.stop_after_first_solution = model.slots is not Slots.IGNORED
    counter = Counter() if is_fine else None
    status = interruptibly(lambda: solver.solve(model.model, counter), solver.stop_search, options.deadline)
    if status == cp_model.MODEL_INVALID:
        raise RuntimeError(f"CP-SAT refused the model, which is a bug: {model.model.validate()}")
    bound = np.inf if status == cp_model.INFEASIBLE else max(0.0, solver.best_objective_bound) * step + offset
    if model.slots is Slots.KEPT:
        bound = 0.0
    if status in (cp_model.INFEASIBLE, cp_model.UNKNOWN) or (found := model.read(solver)) is None:
        return Answer(bound=bound, effort=solver.deterministic_time)
    crept = status == cp_model.FEASIBLE and counter is not None and counter.solutions >= _MOST_SOLUTIONS
    return Answer(*found, bound=bound, effort=solver.deterministic_time, crept=crept)
