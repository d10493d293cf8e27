"""Which actions are legal, what each does, and what it costs. The times are those of the family's partial schedule.

Action `robot * tasks + task` puts the robot in the task's team, and the task is appended once its team is whole. The
last action stops, and so drops every task that is left. A new constraint joins in `_fits`, which says whether a robot
may take a task now, and makes its problems `limited`.
"""

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel, subroutine
from lightning_magnet.core.jit.reference_lists import References
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.scheduling.data.objective import finish_cost, route_cost
from lightning_magnet.scheduling.data.partial_schedule import (
    NOBODY,
    arrival,
    home_of,
    is_open,
    place,
    ready_time,
    team_times,
    travel_time,
)
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.teams import (
    Teams,
    begin_team,
    count_member,
    first_team,
    skills_held,
    still_needed,
    takes_any_team,
    team_size,
)
from lightning_magnet.scheduling.data.travel import distance
from lightning_magnet.scheduling.envs.episodes import EpisodeRows, MoveRules
from lightning_magnet.scheduling.envs.equipped import (
    carrier_of,
    charge_for_home,
    charge_for_task,
    fits_equipped,
    survey,
)
from lightning_magnet.scheduling.envs.observation import NO_TASK


@kernel
def store_rules(rules: References[MoveRules], at: int, record: MoveRules) -> None:
    rules[at] = record


@kernel
def store_rows(rows: References[EpisodeRows], at: int, record: EpisodeRows) -> None:
    rows[at] = record


@kernel
def begin_rows(problems: References[MoveRules], stored: References[EpisodeRows], which: IntArray) -> None:
    """Describe the first state of these rows, whose partial schedules are empty."""
    rows = stored[0]
    for row in which:
        rules = problems[rows.tally.problem[row]]
        data, state = rules.data, rows.state
        _clear(rows, row)
        for task in range(len(data.site)):
            state.left[row, task] = data.objective.possible[task]
            rows.tally.required_left[row] += int(rules.required[task])
        for robot in range(len(data.available)):
            state.free[row, robot] = data.available[robot] / rules.span
            state.place[row, robot] = state.left.shape[1] + robot
        anything = _offer_tasks(rules, rows, row)
        state.mask[row, -1] = rows.tally.required_left[row] == 0 or not anything


@inlined
def _clear(rows: EpisodeRows, row: int) -> None:
    tally, state = rows.tally, rows.state
    tally.members[row] = tally.required_left[row] = 0
    tally.paid[row] = tally.cost[row] = tally.reward[row] = tally.dropped_value[row] = 0.0
    tally.failed[row] = tally.illegal[row] = False
    tally.way_home[row] = 0.0
    state.mask[row] = False
    state.left[row] = False
    state.ready[row] = 0.0
    state.free[row] = 0.0
    state.place[row] = 0
    state.load[row] = state.charge[row] = 0.0
    state.in_team[row] = False
    state.forming[row, 0] = state.last_task[row, 0] = NO_TASK
    state.makespan[row, 0] = state.reward[row, 0] = 0.0
    state.done[row, 0] = False


@kernel
def step_rows(
    problems: References[MoveRules], stored: References[EpisodeRows], actions: IntArray, begin: int, end: int
) -> None:
    """Take an action in each of these rows. One that is done stays as it is, with no reward."""
    rows = stored[0]
    tally, state = rows.tally, rows.state
    stop = state.mask.shape[1] - 1
    for row in range(begin, end):
        if actions[row] != stop and state.mask[row, actions[row]]:
            _fetch_legs(problems[tally.problem[row]].data, rows, row, actions[row])
    for row in range(begin, end):
        rules, action, before = problems[tally.problem[row]], actions[row], tally.cost[row]
        if not state.done[row, 0]:
            tally.illegal[row] = not state.mask[row, action]
            if tally.illegal[row] or action == stop or not _join(rules, rows, row, action):
                _stop(rules, rows, row)
        tally.reward[row] = before - tally.cost[row]
        state.reward[row, 0] = tally.reward[row] / _in_own_unit(rules, rules.usual_cost)


@inlined
def _robot_and_task(rows: EpisodeRows, action: int) -> tuple[int, int]:
    tasks = rows.state.left.shape[1]
    robot = int(np.uint32(action) // np.uint32(tasks))
    return robot, action - robot * tasks


@inlined
def _fetch_legs(data: ProblemData, rows: EpisodeRows, row: int, action: int) -> None:
    """Read a move's distances into the cache. In a loop this short, the waits for many rows' memory overlap."""
    robot, task = _robot_and_task(rows, action)
    way_there = distance(data.travel, rows.partial.robot_place[row, robot], task)
    rows.tally.reward[row] = way_there + distance(data.travel, task, home_of(data, robot))  # or it is optimised away


@inlined
def _in_own_unit(rules: MoveRules, ticks: float) -> float:
    return ticks * rules.data.scale.per / rules.data.scale.ticks


@inlined
def _join(rules: MoveRules, rows: EpisodeRows, row: int, action: int) -> bool:
    """Put a robot in a task's team. Returns whether any move is left."""
    data, partial, tally, state = rules.data, rows.partial, rows.tally, rows.state
    robot, task = _robot_and_task(rows, action)
    tally.team[row, tally.members[row]] = robot
    tally.members[row] += 1
    if rules.local or _is_whole(data.teams, task, tally.team[row, : tally.members[row]], tally.scratch[row]):
        _append(rules, rows, row, task)
    elif _offer_members(rules, rows, row, task):
        return True
    else:  # with the members so far, no team is in time
        partial.blockers[row, task] = -1
        state.left[row, task] = False
    tally.members[row] = 0
    state.mask[row, -1] = tally.required_left[row] == 0
    if not rules.local:
        state.in_team[row] = False
        state.forming[row, 0] = NO_TASK
        return _offer_tasks(rules, rows, row)
    for robot in range(len(data.available)):
        state.mask[row, robot * state.left.shape[1] + task] = False
    for at in range(data.successors.first[task], data.successors.first[task + 1]):
        _offer_task(rules, rows, row, data.successors.task[at])
    return partial.placed[row] < len(data.topological)


@inlined
def _append(rules: MoveRules, rows: EpisodeRows, row: int, task: int) -> None:
    data, partial, tally, state = rules.data, rows.partial, rows.tally, rows.state
    team = tally.team[row, : tally.members[row]]
    for robot in team:
        if partial.robot_place[row, robot] == home_of(data, robot):
            tally.paid[row] += route_cost(data.objective, robot)
    if rules.equipped:
        _prepare_equipment(rules, rows, row, task)
    place(data, partial, row, task, team)
    finish = partial.robot_free[row, team[0]]
    tally.paid[row] += finish_cost(data.objective, task, finish)
    tally.required_left[row] -= int(rules.required[task])
    state.left[row, task] = False
    state.last_task[row, 0] = task
    state.ready[row, task] = partial.start[row, task] / rules.span
    for robot in team:
        tally.way_home[row, robot] = travel_time(data, robot, task, home_of(data, robot))
        state.free[row, robot] = finish / rules.span
        state.place[row, robot] = task
    _count_cost(rules, rows, row)


@subroutine
def _prepare_equipment(rules: MoveRules, rows: EpisodeRows, row: int, task: int) -> None:
    """A drop-off is required from when its load is picked up."""
    handling = rules.data.loads.of[task]
    if handling.is_pickup and not rules.required[handling.partner]:
        rows.tally.required_left[row] += 1
    if handling.is_dropoff and not rules.required[task]:
        rows.tally.required_left[row] -= 1
    if rules.data.batteries.apply:
        charge_for_task(rules, rows, row, task)


@inlined
def _count_cost(rules: MoveRules, rows: EpisodeRows, row: int) -> None:
    """As if the robots went straight home now."""
    data, partial, tally, state = rules.data, rows.partial, rows.tally, rows.state
    makespan, travel = partial.makespan[row], partial.travel[row]
    for robot in range(len(data.available)):
        if tally.way_home[row, robot] or partial.robot_place[row, robot] >= data.batteries.first_charger:
            makespan = max(makespan, partial.robot_free[row, robot] + tally.way_home[row, robot])
            travel += tally.way_home[row, robot]
    weights = data.objective.weights
    tally.cost[row] = _in_own_unit(rules, weights.makespan * makespan + weights.travel * travel + tally.paid[row])
    state.makespan[row, 0] = makespan / rules.span


@subroutine
def _stop(rules: MoveRules, rows: EpisodeRows, row: int) -> None:
    """End the episode, and pay for the tasks that are not placed, and for robots that are home too late."""
    data, partial, tally, state = rules.data, rows.partial, rows.tally, rows.state
    if data.batteries.apply:
        charge_for_home(rules, rows, row)
        _count_cost(rules, rows, row)
    # The members of a team may queue for one slot, which the mask does not foresee.
    is_late = rules.equipped and partial.overdue[row] > 0
    penalty = rules.failure_cost if is_late else 0.0
    for task in range(len(data.site) if partial.placed[row] < len(data.site) else 0):
        if partial.robot[row, data.teams.first_visit[task]] < 0:
            is_on_board = rules.equipped and carrier_of(rules, rows, row, task) != NOBODY
            penalty += rules.failure_cost if is_on_board else rules.drop_cost[task]
            tally.dropped_value[row] += 0.0 if rules.required[task] else data.objective.value[task]
    tally.failed[row] = tally.required_left[row] > 0 or is_late
    for robot in range(len(data.available) if rules.limited else 0):
        back = partial.robot_free[row, robot] + tally.way_home[row, robot]
        if partial.robot_place[row, robot] != home_of(data, robot) and back > data.shift_end[robot]:
            tally.failed[row] = True
            penalty += rules.failure_cost
    tally.cost[row] += _in_own_unit(rules, penalty)
    state.mask[row] = False
    state.mask[row, -1] = True
    state.in_team[row] = False
    state.forming[row, 0] = NO_TASK
    state.done[row, 0] = True


@inlined
def _fits(rules: MoveRules, rows: EpisodeRows, row: int, task: int, robot: int, start: float, length: float) -> bool:
    """Whether the robot can join a task that starts no earlier, and takes no less, without it."""
    latest = rules.latest_finish[task, robot]
    if not rules.limited or latest == -np.inf:
        return latest > -np.inf
    if rules.equipped:
        return fits_equipped(rules, rows, row, task, robot, start, length, False)
    finish = max(start, arrival(rules.data, rows.partial, row, task, robot))
    finish += max(length, rules.data.duration[task, robot])
    for member in rows.tally.team[row, : rows.tally.members[row]]:
        latest = min(latest, rules.latest_finish[task, member])
    return finish <= latest


@subroutine
def _offer_tasks(rules: MoveRules, rows: EpisodeRows, row: int) -> bool:
    if rules.equipped:
        survey(rules, rows, row)
    anything = False
    for task in range(len(rules.data.site)):
        anything |= _offer_task(rules, rows, row, task)
    return anything


@subroutine
def _offer_task(rules: MoveRules, rows: EpisodeRows, row: int, task: int) -> bool:
    """Offer the task to each robot that could begin its team. Returns whether there is one."""
    data, state = rules.data, rows.state
    ready = ready_time(data, rows.partial, row, task)
    if state.left[row, task]:
        state.ready[row, task] = ready / rules.span
    ranked, count = rows.tally.scratch[row, 0], 0
    for robot in range(len(data.available)):
        state.mask[row, robot * state.left.shape[1] + task] = False
        if is_open(rows.partial, row, task) and _fits(rules, rows, row, task, robot, ready, 0.0):
            ranked[count] = robot
            count += 1
    if count < team_size(data.teams, task):
        return False
    if rules.limited and not _can_complete(data.teams, task, ranked[:count], 0, rows.tally.scratch[row]):
        return False
    if rules.equipped and data.loads.of[task].carries:
        return _offer_load(rules, rows, row, task, ranked[:count], ready)
    for robot in ranked[:count]:
        state.mask[row, robot * state.left.shape[1] + task] = True
    return True


@subroutine
def _offer_load(rules: MoveRules, rows: EpisodeRows, row: int, task: int, fitting: IntArray, ready: float) -> bool:
    """Offer the task to those of these robots that can carry its load."""
    anyone = False
    for robot in fitting:
        if fits_equipped(rules, rows, row, task, robot, ready, 0.0, True):
            rows.state.mask[row, robot * rows.state.left.shape[1] + task] = True
            anyone = True
    return anyone


@subroutine
def _offer_members(rules: MoveRules, rows: EpisodeRows, row: int, task: int) -> bool:
    """Offer the task, and no other, to each robot with which its team could be completed."""
    data, tally, state = rules.data, rows.tally, rows.state
    team = tally.team[row, : tally.members[row]]
    start, _ = team_times(data, rows.partial, row, task, team)
    ranked, length = tally.scratch[row, 0], 0.0
    for at, member in enumerate(team):
        ranked[at] = member
        length = max(length, data.duration[task, member])
        state.in_team[row, member] = True
    count = len(team)
    for robot in range(len(data.available)):
        if not state.in_team[row, robot] and _fits(rules, rows, row, task, robot, start, length):
            ranked[count] = robot
            count += 1
    state.forming[row, 0] = task
    state.ready[row, task] = start / rules.span
    state.mask[row] = False
    anyone = False
    for at in range(len(team), count):
        ranked[len(team)], ranked[at] = ranked[at], ranked[len(team)]
        if _can_complete(data.teams, task, ranked[:count], len(team) + 1, tally.scratch[row]):
            state.mask[row, ranked[len(team)] * state.left.shape[1] + task] = True
            anyone = True
    return anyone


@subroutine
def _short_skills(teams: Teams, task: int, team: IntArray, unmet: IntArray) -> int:
    """The bits of the task's skills of which these robots hold too few."""
    skills = begin_team(teams, task, unmet)
    for robot in team:
        count_member(unmet, skills, skills_held(teams, task, robot), 1)
    return still_needed(unmet, skills, 1)[0]


@inlined
def _is_whole(teams: Teams, task: int, team: IntArray, scratch: IntArray) -> bool:
    if takes_any_team(teams, task):
        return not _short_skills(teams, task, team, scratch[2])
    return len(team) == team_size(teams, task)


@subroutine
def _can_complete(teams: Teams, task: int, ranked: IntArray, members: int, scratch: IntArray) -> bool:
    """Whether these robots hold a team with the first `members` of them in it. It would be the first team of all."""
    if not teams.most_held[task]:
        return len(ranked) >= team_size(teams, task)
    if takes_any_team(teams, task):
        adds_a_skill = members == 0 or bool(
            _short_skills(teams, task, ranked[: members - 1], scratch[2])
            & skills_held(teams, task, ranked[members - 1])
        )
        return adds_a_skill and not _short_skills(teams, task, ranked, scratch[2])
    picks = scratch[1]
    return first_team(teams, task, ranked, picks, scratch[2]) and (members == 0 or picks[members - 1] == members - 1)


@kernel
def keep_team_members(teams: Teams, able: BoolArray, scratch: IntArray) -> None:
    """Leave in `able`, which is tasks by robots, only the robots that are in some team with the skills needed."""
    teams = by_reference(teams)
    ranked = scratch[0]
    for task in range(len(able)):
        count = 0
        for robot in range(able.shape[1]):
            if able[task, robot]:
                ranked[count] = robot
                count += 1
        for at in range(count):
            ranked[0], ranked[at] = ranked[at], ranked[0]
            able[task, ranked[0]] = _can_complete(teams, task, ranked[:count], 1, scratch)
