"""When a task can start, and a schedule that grows by appending one task at a time as early as that.

The searches time their own moves with the rules at the top. Whatever they or CP-SAT find is an order and a team
for each task, with any stops at chargers between them, and gets its times here.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel, subroutine
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.scheduling.cargo import carriers
from lightning_magnet.scheduling.data.batteries import NO_STOPS, STOP
from lightning_magnet.scheduling.data.objective import finish_cost, leg_cost, pair_cost, route_cost
from lightning_magnet.scheduling.data.precedence import Links, push
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.travel import distance, distance_to
from lightning_magnet.scheduling.plan import NO_CHARGING, Charging, Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

NOBODY = -1  # the robot in a visit that is not filled

ON_BOARD = np.dtype(
    [
        ("load", "f8"),  # of the shipments that the robot has now
        ("peak", "f8"),  # the most that it has had, to which a delivery that is appended adds
        ("charge", "f8"),  # over the reserve
    ]
)


@inlined
def travel_time(data: ProblemData, robot: int, origin: int, target: int) -> float:
    return distance(data.travel, origin, target) * data.travel.pace[np.uint32(robot)]


@inlined
def travel_time_to(data: ProblemData, robot: int, target: int, origin: int) -> float:
    return distance_to(data.travel, target, origin) * data.travel.pace[np.uint32(robot)]


@inlined
def home_of(data: ProblemData, robot: int) -> int:
    return len(data.site) + robot


@inlined
def occupy(data: ProblemData, site_free: FloatArray, task: int, until: float) -> None:
    """No task that conflicts with this one can start before `until`."""
    site = data.site[task]
    for at in range(data.sites.first_conflict[site], data.sites.first_conflict[site + 1]):
        conflicts = data.sites.conflicts[at]
        site_free[conflicts] = max(site_free[conflicts], until)


@inlined
def hold_back(links: Links, ready: FloatArray, task: int, until: float) -> None:
    """No task linked to this one can start before `until`, plus the link's delay."""
    for at in range(links.first[task], links.first[task + 1]):
        ready[links.task[at]] = max(ready[links.task[at]], until + links.delay[at])


@inlined
def free_to_start(data: ProblemData, ready: FloatArray, site_free: FloatArray, task: int) -> float:
    """When the task could start if its team were there."""
    return max(ready[task], site_free[data.site[task]])


class PartialSchedule(NamedTuple):
    """Several schedules of one problem, a row each."""

    robot: IntArray  # (rows, visits)
    start: FloatArray  # (rows, tasks) until placed, the earliest that its release and placed waits allow
    blockers: IntArray  # (rows, tasks) unplaced tasks that it waits for; negative once it is placed or dropped
    order: IntArray  # (rows, tasks) as placed
    robot_free: FloatArray  # (rows, robots)
    robot_place: IntArray  # (rows, robots) its last task or charger, or its home
    site_free: FloatArray  # (rows, sites)
    clique_free: FloatArray  # (rows, cliques)
    clique_work: FloatArray  # (rows, cliques) still to place
    placed: IntArray  # (rows,)
    makespan: FloatArray  # (rows,) without the way home
    travel: FloatArray  # (rows,) likewise
    given: FloatArray  # (rows,) the costs of pairs and legs, with their weights, likewise
    lateness: FloatArray  # (rows,) summed over soft deadlines, with no weights
    overdue: FloatArray  # (rows,) summed over deadlines, with any load and charge past their limits
    on_board: Records  # (rows, robots) or no columns, where there are neither loads nor batteries
    slot_free: FloatArray  # (rows, slots)
    stops: Records  # (rows, room) at chargers, as placed
    stop_count: IntArray  # (rows,)

    @classmethod
    def empty(cls, data: ProblemData, rows: int = 1, room_for_stops: int = 0) -> "PartialSchedule":
        tasks, robots = data.duration.shape
        on_board = np.zeros((rows, robots if data.loads.apply or data.batteries.apply else 0), ON_BOARD)
        if data.batteries.apply:
            on_board["charge"] = data.batteries.of["charge"]
        return cls(
            robot=np.full((rows, data.teams.first_visit[-1]), NOBODY),
            start=data.release[None].repeat(rows, 0),
            blockers=np.where(data.objective.possible, np.diff(data.predecessors.first), -1)[None].repeat(rows, 0),
            order=np.zeros((rows, tasks), np.int64),
            robot_free=data.available[None].repeat(rows, 0),
            robot_place=np.arange(tasks, tasks + robots)[None].repeat(rows, 0),
            site_free=np.zeros((rows, len(data.sites.first_conflict) - 1)),
            clique_free=np.zeros((rows, len(data.clique_work))),
            clique_work=data.clique_work[None].repeat(rows, 0),
            placed=np.zeros(rows, np.int64),
            makespan=np.zeros(rows),
            travel=np.zeros(rows),
            given=np.zeros(rows),
            lateness=np.zeros(rows),
            overdue=np.zeros(rows),
            on_board=on_board,
            slot_free=np.zeros((rows, data.batteries.first_slot[-1])),
            stops=np.zeros((rows, room_for_stops), STOP),
            stop_count=np.zeros(rows, np.int64),
        )

    def ranks(self, data: ProblemData) -> FloatArray:
        """(3, rows) as `Solution.rank`, once every robot has gone home and each task that is not placed is dropped."""
        overdue, dropped_value, objective = ranks = np.empty((3, len(self.placed)))
        _rank(data, self, overdue, dropped_value, objective)
        return ranks

    def best(self, data: ProblemData) -> "Solution":
        overdue, dropped_value, objective = ranks = self.ranks(data)
        row = np.lexsort(ranks[::-1])[0]
        return Solution(
            overdue=float(overdue[row]),
            # Equal sums of different values must not differ through rounding.
            dropped_value=float(f"{dropped_value[row]:.12g}"),
            objective=float(objective[row]),
            order=self.order[row, : self.placed[row]],
            robot=self.robot[row],
            start=self.start[row],
            stops=self.stops[row, : self.stop_count[row]],
        )


@dataclass(frozen=True)
class Solution:
    """A schedule in ticks. It is feasible if nothing is overdue."""

    overdue: float  # summed over every limit that is passed; infinite if a required task is left out
    dropped_value: float
    objective: float
    order: IntArray  # the tasks that are done
    robot: IntArray  # (visits,)
    start: FloatArray  # (tasks,)
    stops: Records = field(default_factory=lambda: NO_STOPS)  # in the order in which they are appended

    @property
    def rank(self) -> tuple[float, float, float]:
        return self.overdue, self.dropped_value, self.objective

    @classmethod
    def of(cls, data: ProblemData, order: IntArray, robot: IntArray, stops: Records = NO_STOPS) -> "Solution":
        return appended(data, order, robot, stops).best(data)

    @classmethod
    def of_schedule(cls, problem: SchedulingProblem, data: ProblemData, plan: Schedule) -> "Solution":
        """The same teams, order and stops, with each task as early as it can be."""
        tasks, entry = np.unique(plan.task, return_index=True)
        # Middles are safe from rounding. But slots are dealt out in order of start.
        share = 1e-6 if len(plan.charging.robot) else 1.0
        times = plan.start[entry] + share * plan.finish[entry]
        by_time = tasks[np.lexsort((entry, plan.finish[entry], times))]
        charging = plan.charging.by_start()
        stops = np.zeros(len(charging.robot), STOP)
        stops["robot"] = charging.robot
        stops["charger"] = charging.charger
        stops["turn"] = np.searchsorted(np.sort(times), charging.start + share * charging.finish)
        stops["length"] = np.maximum(0, charging.finish - charging.start)
        return cls.of(data, respecting_waits(data, by_time), _robots_in_visits(problem, data, plan), stops)

    def with_only(self, kept: BoolArray) -> "Solution":
        """As a start for a search: those of its tasks that are kept, with their old times and rank."""
        stops = self.stops.copy()
        stops["turn"] = np.append(0, np.cumsum(kept[self.order]))[stops["turn"]]
        return replace(self, order=self.order[kept[self.order]], stops=stops)

    def schedule(self, data: ProblemData) -> Schedule:
        # Only travel and loads can make the order of tasks at one instant matter.
        tasks = self.order if data.travel.moves or data.loads.apply else np.sort(self.order)
        robot = self.robot[visits_of(data, tasks)]
        task = np.repeat(tasks, data.visit_count[tasks])[robot != NOBODY]
        robot = robot[robot != NOBODY]
        length = np.zeros(len(data.site))
        np.maximum.at(length, task, data.duration[task, robot])
        to_time = data.scale.to_time
        stops = self.stops
        charging = NO_CHARGING
        if len(stops):
            charging = Charging(stops["robot"], stops["charger"], stops["start"], stops["start"] + stops["length"])
        return Schedule(task, robot, to_time(self.start[task]), to_time((self.start + length)[task]), charging=charging)


def _robots_in_visits(problem: SchedulingProblem, data: ProblemData, plan: Schedule) -> IntArray:
    """A load's carrier comes first in its team. Robots that are past the largest useful team are left out."""
    rank = np.zeros(len(plan.task), np.int64)
    if data.loads.apply:
        rank -= carriers(problem, plan)[plan.task] == plan.robot
    sizes = np.bincount(plan.task, minlength=len(data.site))
    for task in np.flatnonzero(sizes > data.visit_count).tolist():
        members = np.flatnonzero(plan.task == task)
        rank[members] += 2
        rank[members[rank[members] == 1]] = -1
        for skill, count in problem.needs_of(task).items():
            holders = members[problem.holders(skill)[plan.robot[members]]][:count]
            rank[holders] = np.minimum(rank[holders], 0)
    by_task = np.lexsort((rank, plan.task))
    owner = plan.task[by_task]
    member = np.arange(len(owner)) - (np.cumsum(sizes) - sizes)[owner]
    fits = member < data.visit_count[owner]
    robot = np.full(data.teams.first_visit[-1], NOBODY)
    robot[(data.teams.first_visit[owner] + member)[fits]] = plan.robot[by_task][fits]
    return robot


def visits_of(data: ProblemData, tasks: IntArray) -> IntArray:
    """The visits of these tasks, one task after another."""
    size = data.visit_count[tasks]
    return np.arange(size.sum()) + np.repeat(data.teams.first_visit[tasks] - (np.cumsum(size) - size), size)


def respecting_waits(data: ProblemData, order: IntArray) -> IntArray:
    """Nearly the same order, with no task before one that it waits for. Sorting by time can do that where times tie."""
    position = np.full(len(data.site), -np.inf)
    position[order] = np.arange(len(order))
    push(
        data.successors._replace(delay=0 * data.successors.delay),
        data.topological,
        np.full(len(position), 1e-6),
        position,
    )
    return order[np.argsort(position[order], kind="stable")]


def appended(data: ProblemData, order: IntArray, robot: IntArray, stops: Records = NO_STOPS) -> PartialSchedule:
    partial = PartialSchedule.empty(data, room_for_stops=len(stops))
    place_first(data, partial, order, robot, stops, np.array([len(order)]))
    return partial


@kernel
def place_first(
    data: ProblemData, partial: PartialSchedule, order: IntArray, robot: IntArray, stops: Records, counts: IntArray
) -> None:
    """Append to each row as many of the tasks as its count says, and the stops whose turns come by then."""
    data = by_reference(data)
    partial = by_reference(partial)
    for row in range(len(partial.placed)):
        at = 0
        for turn in range(counts[row] + 1):
            while at < len(stops) and stops[at].turn <= turn:
                place_stop(data, partial, row, stops[at].robot, stops[at].charger, stops[at].length)
                at += 1
            if turn < counts[row]:
                place(data, partial, row, order[turn], robot[filled_visits(data, robot, order[turn])])


@inlined
def filled_visits(data: ProblemData, robot: IntArray, task: int) -> slice:
    """The task's visits, without those that are empty."""
    first = data.teams.first_visit[task]
    end = data.teams.first_visit[task + 1]
    while end > first and robot[end - 1] == NOBODY:
        end -= 1
    return slice(first, end)


@inlined
def is_open(partial: PartialSchedule, row: int, task: int) -> bool:
    return partial.blockers[row, task] == 0


@inlined
def is_left(partial: PartialSchedule, row: int, task: int) -> bool:
    """Whether the task is neither placed nor dropped."""
    return partial.blockers[row, task] >= 0


@inlined
def ready_time(data: ProblemData, partial: PartialSchedule, row: int, task: int) -> float:
    return free_to_start(data, partial.start[row], partial.site_free[row], task)


@inlined
def arrival(data: ProblemData, partial: PartialSchedule, row: int, task: int, robot: int) -> float:
    return partial.robot_free[row, robot] + travel_time(data, robot, partial.robot_place[row, robot], task)


@inlined
def team_length(data: ProblemData, task: int, team: IntArray) -> float:
    length = 0.0
    for robot in team:
        length = max(length, data.duration[task, robot])
    return length


@inlined
def team_times(data: ProblemData, partial: PartialSchedule, row: int, task: int, team: IntArray) -> tuple[float, float]:
    """The task's start and finish. Its team starts together, and all stay for the slowest one's duration."""
    start = ready_time(data, partial, row, task)
    length = 0.0
    for robot in team:
        start = max(start, arrival(data, partial, row, task, robot))
        length = max(length, data.duration[task, robot])
    return start, start + length


@inlined
def charge_needed(data: ProblemData, robot: int, origin: int, target: int, work: float) -> float:
    """For a leg, and so much work at its end."""
    battery = data.batteries.of[robot]
    return battery.travel_use * travel_time(data, robot, origin, target) + battery.work_use * work


@inlined
def _given_cost(data: ProblemData, partial: PartialSchedule, row: int, robot: int, target: int) -> float:
    objective = data.objective
    leg = objective.weights.leg_costs * leg_cost(objective, partial.robot_place[row, robot], target)
    return leg + objective.weights.pair_costs * pair_cost(objective, target, robot)


@inlined
def _drain(data: ProblemData, partial: PartialSchedule, row: int, robot: int, target: int, work: float) -> None:
    on_board = partial.on_board[row, robot]
    on_board.charge -= charge_needed(data, robot, partial.robot_place[row, robot], target, work)
    if on_board.charge < -data.batteries.of[robot].rounding:
        partial.overdue[row] -= on_board.charge
        on_board.charge = 0.0


@inlined
def peak_with(data: ProblemData, partial: PartialSchedule, row: int, task: int, robot: int) -> float:
    """The most that the robot would ever have had on board, once it has handled the task's load."""
    on_board = partial.on_board[row, robot]
    return max(on_board.peak + data.loads.of[task].delivered, on_board.load + data.loads.of[task].change)


@subroutine
def _use_equipment(
    data: ProblemData, partial: PartialSchedule, row: int, task: int, team: IntArray, length: float
) -> None:
    if data.loads.of[task].carries:
        on_board = partial.on_board[row, team[0]]
        on_board.peak = peak_with(data, partial, row, task, team[0])
        on_board.load += data.loads.of[task].change
        partial.overdue[row] += max(0.0, on_board.peak - data.loads.payload[team[0]])
    for robot in team:
        _drain(data, partial, row, robot, task, length)


@inlined
def first_free_slot(data: ProblemData, partial: PartialSchedule, row: int, charger: int, time: float) -> int:
    """Of the slots that are free by this time the last to be so, or else the first. -1 if the charger has none."""
    best = -1
    for slot in range(data.batteries.first_slot[charger], data.batteries.first_slot[charger + 1]):
        free = partial.slot_free[row, slot]
        other = partial.slot_free[row, best]
        if best < 0 or (free < other if other > time else other < free <= time):
            best = slot
    return best


@subroutine
def place_stop(data: ProblemData, partial: PartialSchedule, row: int, robot: int, charger: int, length: float) -> None:
    """The robot goes to the charger, waits for a slot, and charges for so long. `partial.stops` must have room."""
    target = data.batteries.first_charger + charger
    start = arrival(data, partial, row, target, robot)
    slot = first_free_slot(data, partial, row, charger, start)
    if slot >= 0 and length > 0:
        start = max(start, partial.slot_free[row, slot])
        partial.slot_free[row, slot] = start + length
    _drain(data, partial, row, robot, target, 0.0)
    battery = data.batteries.of[robot]
    on_board = partial.on_board[row, robot]
    if battery.charges:
        on_board.charge = min(battery.capacity, on_board.charge + battery.rate * length)
    partial.travel[row] += travel_time(data, robot, partial.robot_place[row, robot], target)
    partial.given[row] += _given_cost(data, partial, row, robot, target)
    partial.robot_free[row, robot] = start + length
    partial.robot_place[row, robot] = target
    stop = partial.stops[row, partial.stop_count[row]]
    stop.robot = robot
    stop.charger = charger
    stop.turn = partial.placed[row]
    stop.start = start
    stop.length = length
    partial.stop_count[row] += 1


@subroutine
def place(data: ProblemData, partial: PartialSchedule, row: int, task: int, team: IntArray) -> None:
    """The first robot of the team carries any load."""
    start, finish = team_times(data, partial, row, task, team)
    if data.loads.apply or data.batteries.apply:
        _use_equipment(data, partial, row, task, team, team_length(data, task, team))
    for visit, robot in enumerate(team):
        partial.robot[row, data.teams.first_visit[task] + visit] = robot
        partial.travel[row] += travel_time(data, robot, partial.robot_place[row, robot], task)
        if data.objective.given.apply:
            partial.given[row] += _given_cost(data, partial, row, robot, task)
        partial.robot_free[row, robot] = finish
        partial.robot_place[row, robot] = task
    partial.start[row, task] = start
    partial.blockers[row, task] = -1
    occupy(data, partial.site_free[row], task, finish)
    hold_back(data.successors, partial.start[row], task, finish)
    for at in range(data.successors.first[task], data.successors.first[task + 1]):
        partial.blockers[row, data.successors.task[at]] -= 1
    cliques = data.sites.cliques
    for at in range(cliques.first[data.site[task]], cliques.first[data.site[task] + 1]):
        partial.clique_free[row, cliques.item[at]] = finish
        partial.clique_work[row, cliques.item[at]] -= data.shortest[task]
    partial.order[row, partial.placed[row]] = task
    partial.placed[row] += 1
    partial.makespan[row] = max(partial.makespan[row], finish)
    partial.lateness[row] += max(0.0, finish - data.objective.soft_deadline[task])
    partial.overdue[row] += max(0.0, finish - data.deadline[task])


@inlined
def _carrier(data: ProblemData, partial: PartialSchedule, row: int, task: int) -> int:
    return partial.robot[row, data.teams.first_visit[task]]


@kernel
def _rank(
    data: ProblemData, partial: PartialSchedule, overdue: FloatArray, dropped_value: FloatArray, objective: FloatArray
) -> None:
    data = by_reference(data)
    partial = by_reference(partial)
    weights = data.objective.weights
    for row in range(len(partial.placed)):
        makespan = partial.makespan[row]
        travel = partial.travel[row]
        overdue[row] = partial.overdue[row]
        costs = partial.given[row]  # and then those of the routes and the tasks
        for robot in range(len(data.available)):
            last, home = partial.robot_place[row, robot], home_of(data, robot)
            if last != home:
                done = arrival(data, partial, row, home, robot)
                makespan = max(makespan, done)
                travel += travel_time(data, robot, last, home)
                overdue[row] += max(0.0, done - data.shift_end[robot])
                costs += route_cost(data.objective, robot) + _given_cost(data, partial, row, robot, home)
                if data.batteries.apply:
                    short = charge_needed(data, robot, last, home, 0.0) - partial.on_board[row, robot].charge
                    overdue[row] += short if short > data.batteries.of[robot].rounding else 0.0
        dropped_value[row] = 0.0
        for task in range(len(data.site)):
            if partial.robot[row, data.teams.first_visit[task]] == NOBODY:
                dropped_value[row] += data.objective.value[task]
                costs += weights.dropped * data.objective.given.prizes[task] if weights.dropped else 0.0
            else:
                length = team_length(data, task, partial.robot[row][filled_visits(data, partial.robot[row], task)])
                costs += finish_cost(data.objective, task, partial.start[row, task] + length)
            if data.loads.of[task].is_pickup and _carrier(data, partial, row, task) != _carrier(
                data, partial, row, data.loads.of[task].partner
            ):
                overdue[row] = np.inf
        objective[row] = weights.makespan * makespan + weights.travel * travel + costs
        if dropped_value[row] == np.inf:
            overdue[row] = np.inf
