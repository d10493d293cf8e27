"""The problem as the solvers see it: times in ticks, and waits, cliques and teams as flat arrays."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.jit.ragged_lists import RaggedList
from lightning_magnet.scheduling.data import precedence
from lightning_magnet.scheduling.data.batteries import Batteries
from lightning_magnet.scheduling.data.conflicts import Sites, sites_of, task_sites
from lightning_magnet.scheduling.data.loads import Loads, waits_with_shipments
from lightning_magnet.scheduling.data.objective import GivenCosts, Objective, fixed_costs_of, ramps_of
from lightning_magnet.scheduling.data.precedence import Links
from lightning_magnet.scheduling.data.teams import Teams, teams_of
from lightning_magnet.scheduling.data.ticks import common_tick
from lightning_magnet.scheduling.data.travel import Travel, home_legs
from lightning_magnet.scheduling.features import BASIC, features
from lightning_magnet.scheduling.problem import SchedulingProblem, WaitColumns

_MOST_TICKS = 2.0**50  # in a whole schedule, so that floating point adds them exactly
USUAL_DURATION = 5.5  # of a task, in time units
_ROUNDING = 4e-15


class TimeScale(NamedTuple):
    """How ticks relate to the problem's times: `ticks` of them make `per` of its units."""

    whole: bool  # whether all times are whole ticks
    ticks: int
    per: float

    @classmethod
    def of(cls, problem: SchedulingProblem, dues: FloatArray) -> "TimeScale":
        """The longest tick that divides every time and these, or else the problem's own unit."""
        if not (problem.travels or problem.batteries):
            durations = problem.duration[problem.duration < np.inf]
            dues = np.append(problem.soft_deadline, dues)
            times = [durations, problem.wait_columns.delay, problem.release, problem.available, dues[dues < np.inf]]
            tick = common_tick(np.concatenate(times))
            if tick is not None and problem.horizon / tick <= _MOST_TICKS:
                return cls(whole=True, ticks=tick.denominator, per=float(tick.numerator))
        return cls(whole=False, ticks=1, per=1.0)

    def to_ticks(self, times: FloatArray) -> FloatArray:
        return np.rint(times * self.ticks / self.per) if self.whole else times.copy()

    def latest_tick(self, times: FloatArray, tolerance: float) -> FloatArray:
        """The last moment that the checker accepts as no later than each time."""
        ticks = (times * (1 + _ROUNDING) + tolerance / 2) * self.ticks / self.per
        return np.floor(ticks) if self.whole else ticks

    def to_time(self, ticks: FloatArray | float) -> FloatArray:
        return np.asarray(ticks) * self.per / self.ticks


class ProblemData(NamedTuple):
    duration: FloatArray  # (tasks, robots) infinite where the robot cannot, or lacks a skill that all must hold
    shortest: FloatArray  # (tasks,) on the quickest team
    release: FloatArray  # (tasks,)
    deadline: FloatArray  # (tasks,)
    available: FloatArray  # (robots,)
    shift_end: FloatArray  # (robots,)
    head: FloatArray  # (tasks,) the earliest start that the waits and the way from home allow
    tail: FloatArray  # (tasks,) the least time that the waits need after the finish
    latest: FloatArray  # (tasks,) the deadline, pushed back through the waits
    topological: IntArray  # the possible tasks, in an order that respects the waits
    predecessors: Links  # the tasks that each waits for. A drop-off waits for its pickup
    successors: Links  # the tasks that wait for each
    site: IntArray  # (tasks,)
    sites: Sites
    clique_work: FloatArray  # (cliques,) the sum of its tasks' shortest durations
    teams: Teams
    travel: Travel
    loads: Loads
    batteries: Batteries
    objective: Objective
    scale: TimeScale
    horizon: float
    unit: float  # what one time unit of the standard generator is here, so that rules work at any scale
    basic: bool  # whether the problem has only the `BASIC` features

    @classmethod
    def of(cls, problem: SchedulingProblem) -> "ProblemData | None":
        """None if a task that may not be dropped has no robots, or waits for one with none or for a cycle."""
        tasks = problem.shape[0]
        ramps = ramps_of(problem)
        scale = TimeScale.of(problem, ramps["due"])
        ramps["due"] = scale.to_ticks(ramps["due"])
        duration = np.ascontiguousarray(scale.to_ticks(problem.duration))
        teams, staffed = teams_of(problem, duration)
        loads = Loads.of_problem(problem)
        if loads.apply:
            carriers = loads.could_carry(duration)
            duration[~carriers & (np.diff(teams.first_visit) == 1)[:, None]] = np.inf
            staffed &= carriers.any(1)
        shortest = np.where(staffed, for_the_team(teams, duration), 0.0)
        waits = waits_with_shipments(problem)
        order, possible = _possible(waits, staffed, loads)
        if not possible.all():
            _refuse_an_instant_cycle(problem, staffed & (shortest == 0))
            if (problem.value[~possible] == np.inf).any():
                return None
            duration[~possible] = np.inf
            shortest[~possible] = 0.0

        waits = waits.select(possible[waits.task])
        delay = scale.to_ticks(waits.delay)
        predecessors = Links.of(waits.task, waits.after, delay, tasks)
        successors = Links.of(waits.after, waits.task, delay, tasks)
        required = _required(problem.value == np.inf, predecessors, order, loads)

        release = scale.to_ticks(problem.release)
        available = scale.to_ticks(problem.available)
        deadline = scale.latest_tick(problem.deadline, problem.tolerance)
        travel = Travel.of(problem)
        arrival = available + least_home_legs(travel, duration.shape)[0]
        head = np.maximum(release, np.where(possible, for_the_team(teams, arrival, duration), 0.0))
        precedence.push(successors, order, shortest, head)
        tail, latest = _looking_back(predecessors, order, shortest, deadline)

        site, examples = task_sites(problem)
        sites = sites_of(problem, examples)
        site_work = np.bincount(site, shortest, len(examples) + 1)
        clique_work = np.bincount(sites.cliques.item, site_work[sites.cliques.keys()], sites.clique_count)
        return cls(
            duration=duration,
            shortest=shortest,
            release=release,
            deadline=deadline,
            available=available,
            shift_end=scale.latest_tick(problem.shift_end, problem.tolerance),
            head=head,
            tail=tail,
            latest=latest,
            topological=order,
            predecessors=predecessors,
            successors=successors,
            site=site,
            sites=sites,
            clique_work=clique_work.astype(np.float64),
            teams=teams,
            travel=travel,
            loads=loads,
            batteries=Batteries.of_problem(problem),
            objective=Objective(
                weights=problem.objective,
                ramps=ramps,
                fixed_costs=fixed_costs_of(problem, scale.ticks / scale.per),
                given=GivenCosts.of(problem, scale.ticks / scale.per),
                soft_deadline=scale.to_ticks(problem.soft_deadline),
                value=np.where(required, np.inf, 0.0 if problem.objective.dropped else problem.value),
                possible=possible,
            ),
            scale=scale,
            horizon=float(scale.latest_tick(np.array(problem.horizon * (1 + 1e-12)), problem.tolerance)),
            unit=_unit(duration, shortest, travel),
            basic=BASIC.issuperset(features(problem)),
        )

    @property
    def required(self) -> BoolArray:
        """(tasks,) which may not be dropped."""
        return self.objective.value == np.inf

    @property
    def team_size(self) -> IntArray:
        """(tasks,) where any team will do, a size that none is under."""
        return self.teams.size

    @property
    def visit_count(self) -> IntArray:
        """(tasks,) where any team will do, the size of the largest useful one."""
        return np.diff(self.teams.first_visit)

    @property
    def has_conflicts(self) -> bool:
        """Whether any two tasks conflict."""
        sites = len(self.sites.first_conflict) - 2
        return bool(len(self.sites.conflicts) > sites or np.count_nonzero(self.site < sites) > sites)

    def looking_back(self, done: BoolArray) -> tuple[FloatArray, FloatArray]:
        """`tail` and `latest`, if just these tasks are done."""
        return _looking_back(self.predecessors, self.topological[done[self.topological]], self.shortest, self.deadline)

    def without_lone_sites(self) -> "ProblemData":
        """The same problem. If no tasks conflict, they are all "nowhere", so that there are no cliques to keep."""
        if self.has_conflicts:
            return self
        nowhere = Sites(
            np.zeros(2, np.int64), self.sites.conflicts[:0], RaggedList(np.zeros(2, np.int64), self.site[:0]), 0, True
        )
        return self._replace(site=np.zeros_like(self.site), sites=nowhere, clique_work=np.zeros(0))

    def clique_tasks(self) -> RaggedList:
        """The tasks of each clique."""
        cliques = self.sites.cliques
        counts = np.diff(cliques.first)[self.site]
        task = np.repeat(np.arange(len(counts)), counts)
        within = np.arange(len(task)) - np.repeat(np.cumsum(counts) - counts, counts)
        return RaggedList.grouped(cliques.item[cliques.first[self.site[task]] + within], self.sites.clique_count, task)


def for_the_team(teams: Teams, times: FloatArray, duration: FloatArray | None = None) -> FloatArray:
    """(tasks,) the least that the largest time in a team can be. With `duration`, only of the robots that can."""
    if duration is not None:
        times = np.where(duration < np.inf, times, np.inf)
    least = times.min(1, initial=np.inf)
    size = teams.size
    teamed = np.flatnonzero((size > 1) & (size <= times.shape[1]))
    least[teamed] = np.sort(times[teamed], axis=1)[np.arange(len(teamed)), size[teamed] - 1]
    return least


def least_home_legs(travel: Travel, shape: tuple[int, ...]) -> tuple[FloatArray, FloatArray]:
    """Tasks by robots: no way from home to the task, and no way back, takes less time than this."""
    outward, homeward = np.zeros((2, *shape) if travel.moves else (2, 1, shape[1]))
    if not travel.moves or not outward.size:
        return outward, homeward
    travel = travel.by_any_chargers()
    home_legs(travel, outward, homeward)
    if travel.straight:
        return outward, homeward
    # In a matrix, a way through other tasks may be shorter than the direct one.
    between = travel.matrix[: shape[0], : shape[0]]
    others = ~np.eye(shape[0], dtype=bool)
    last_leg = between.min(0, initial=np.inf, where=others)[:, None] * travel.pace
    first_leg = between.min(1, initial=np.inf, where=others)[:, None] * travel.pace
    return np.minimum(outward, outward.min(0) + last_leg), np.minimum(homeward, homeward.min(0) + first_leg)


def _possible(waits: WaitColumns, staffed: BoolArray, loads: Loads) -> tuple[IntArray, BoolArray]:
    """The tasks that could be done, in an order that respects the waits and as a mask. No half of a shipment is."""
    while True:
        order = precedence.ordered(waits, staffed)
        possible = np.zeros(len(staffed), bool)
        possible[order] = True
        if not loads.has_shipments or np.array_equal(staffed := ~loads.with_both_ends(~possible), possible):
            return order, possible


def _required(stated: BoolArray, predecessors: Links, order: IntArray, loads: Loads) -> BoolArray:
    """These tasks, those that they wait for, and the other ends of their shipments."""
    while True:
        marks = np.where(stated, 0.0, -np.inf)
        precedence.push(predecessors, order[::-1].copy(), np.zeros(len(marks)), marks)
        required = marks >= 0
        if not loads.has_shipments or np.array_equal(stated := loads.with_both_ends(required), required):
            return required


def _looking_back(
    predecessors: Links, order: IntArray, shortest: FloatArray, deadline: FloatArray
) -> tuple[FloatArray, FloatArray]:
    backwards = order[::-1].copy()
    tail = np.zeros(len(shortest))
    precedence.push(predecessors, backwards, shortest, tail)
    negated = -deadline
    precedence.push(predecessors, backwards, shortest, negated)
    return tail, -negated


def _unit(duration: FloatArray, shortest: FloatArray, travel: Travel) -> float:
    # Robots that are far slower than a task's best would not be used, and so do not set the scale.
    usable = np.minimum(duration, 10 * shortest[:, None])[duration < np.inf]
    usual = float(usable.sum() / max(1, usable.size))
    if travel.moves and usable.size:
        tasks = len(shortest)
        if travel.straight:
            across = np.linalg.norm(travel.points[:tasks].std(0)) * np.sqrt(2)
        else:
            across = np.median(travel.matrix[: tasks : 1 + tasks // 50, :tasks])
        usual += float(across * np.median(travel.pace) / np.sqrt(tasks))
    return usual / USUAL_DURATION or 1.0


def _refuse_an_instant_cycle(problem: SchedulingProblem, instant: BoolArray) -> None:
    waits = problem.wait_columns
    timeless = (waits.delay == 0) & instant[waits.task] & instant[waits.after]
    waits = waits.select(timeless)
    for at in precedence.cycle(waits, instant):
        name = problem.task_names.describe(waits.task[at])
        raise InputError(f"{name} is in a cycle of waits that takes no time. Break the cycle.")
