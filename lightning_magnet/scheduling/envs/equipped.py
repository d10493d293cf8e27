"""What loads and batteries add to a move. The first member of a team carries its load, and stops follow a rule."""

import numpy as np

from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.scheduling.data.partial_schedule import (
    NOBODY,
    arrival,
    charge_needed,
    home_of,
    peak_with,
    team_length,
    travel_time,
)
from lightning_magnet.scheduling.envs.episodes import EpisodeRows, MoveRules
from lightning_magnet.scheduling.envs.observation import NO_TASK
from lightning_magnet.scheduling.solvers.charging import find_approaches, last_stop, lasts, place_stops

_EARLY = 1e-6  # time units. A robot that charges for as long as it may must not be late through rounding


@inlined
def carrier_of(rules: MoveRules, rows: EpisodeRows, row: int, dropoff: int) -> int:
    """The robot that has picked up this task's shipment, if any."""
    handling = rules.data.loads.of[dropoff]
    return rows.partial.robot[row, rules.data.teams.first_visit[handling.partner]] if handling.is_dropoff else NOBODY


@subroutine
def survey(rules: MoveRules, rows: EpisodeRows, row: int) -> None:
    """Note what each robot has on board, and its ways to the chargers."""
    data, tally, state = rules.data, rows.tally, rows.state
    for robot in range(len(data.available)):
        on_board, battery = rows.partial.on_board[row, robot], data.batteries.of[robot]
        tally.first_load[row, robot] = NO_TASK
        state.load[row, robot] = on_board.load / rules.usual_load
        state.charge[row, robot] = on_board.charge / battery.capacity if battery.capacity > 0 else 0.0
        if battery.limits:
            find_approaches(data, rows.partial, row, robot, tally.approaches[row, robot])
    for task in range(len(data.site)):
        robot = carrier_of(rules, rows, row, task)
        if robot != NOBODY and state.left[row, task]:
            tally.next_load[row, task] = tally.first_load[row, robot]
            tally.first_load[row, robot] = task


@inlined
def _in_time_for(rules: MoveRules, task: int, robot: int, dropoff: int) -> float:
    """The latest finish of the task after which the robot could still do the drop-off."""
    leg = travel_time(rules.data, robot, task, dropoff) if rules.no_short_cuts else 0.0
    latest = rules.latest_finish[dropoff, robot]
    return latest if latest == -np.inf else latest - rules.data.duration[dropoff, robot] - leg


@subroutine
def _latest_finish(rules: MoveRules, rows: EpisodeRows, row: int, task: int, robot: int, carries: bool) -> float:
    """With time for each load that the robot then has on board. Minus infinity if it cannot carry the task's own."""
    data, handling = rules.data, rules.data.loads.of[task]
    latest = rules.latest_finish[task, robot]
    if carries and handling.carries:
        if peak_with(data, rows.partial, row, task, robot) > data.loads.payload[robot]:
            return -np.inf
        if handling.is_dropoff and carrier_of(rules, rows, row, task) != robot:
            return -np.inf
        if handling.is_pickup:
            latest = min(latest, _in_time_for(rules, task, robot, handling.partner))
    dropoff = rows.tally.first_load[row, robot]
    while dropoff != NO_TASK:
        if dropoff != task:
            latest = min(latest, _in_time_for(rules, task, robot, dropoff))
        dropoff = rows.tally.next_load[row, dropoff]
    return latest


@subroutine
def _soonest_arrival(rules: MoveRules, rows: EpisodeRows, row: int, task: int, robot: int, length: float) -> float:
    """With the charge for so much work, and to get home afterwards. Infinite if there is no way."""
    data, partial, battery = rules.data, rows.partial, rules.data.batteries.of[robot]
    direct = arrival(data, partial, row, task, robot)
    if not battery.limits:
        return direct
    if rules.no_short_cuts:
        home = home_of(data, robot)
        needed = charge_needed(data, robot, partial.robot_place[row, robot], task, length)
        short = needed + charge_needed(data, robot, task, home, 0.0) - partial.on_board[row, robot].charge
        if direct + length + travel_time(data, robot, task, home) + short / battery.rate > data.shift_end[robot]:
            return np.inf
    spare = battery.work_use * length + rules.margins.least[task, robot]
    if lasts(data, partial, row, robot, task, spare):
        return direct
    return last_stop(data, robot, rows.tally.approaches[row, robot], task, spare)[1]


@subroutine
def fits_equipped(
    rules: MoveRules, rows: EpisodeRows, row: int, task: int, robot: int, start: float, length: float, carries: bool
) -> bool:
    """Whether the robot and the members so far have the room, the charge and the time for the task."""
    length = max(length, rules.data.duration[task, robot])
    latest = _latest_finish(rules, rows, row, task, robot, carries)
    if latest == -np.inf:
        return False
    start = max(start, _soonest_arrival(rules, rows, row, task, robot, length))
    for at, member in enumerate(rows.tally.team[row, : rows.tally.members[row]]):
        latest = min(latest, _latest_finish(rules, rows, row, task, member, at == 0))
        start = max(start, _soonest_arrival(rules, rows, row, task, member, length))
    return start < np.inf and start + length <= latest


@subroutine
def charge_for_task(rules: MoveRules, rows: EpisodeRows, row: int, task: int) -> None:
    """Append the team's stops. Each robot keeps enough to reach a charger, or if that makes it late, to get home."""
    data, partial = rules.data, rows.partial
    team = rows.tally.team[row, : rows.tally.members[row]]
    length = team_length(data, task, team)
    latest = np.inf
    for at, robot in enumerate(team):
        latest = min(latest, _latest_finish(rules, rows, row, task, robot, at == 0) - length - _EARLY * data.unit)
    for robot in team:
        work, approaches = data.batteries.of[robot].work_use * length, rows.tally.approaches[row, robot]
        spare = work + rules.margins.wanted[task, robot]
        if lasts(data, partial, row, robot, task, spare):
            continue
        find_approaches(data, partial, row, robot, approaches)  # another member may have taken a slot
        arrive = last_stop(data, robot, approaches, task, spare)[1]
        if arrive == np.inf or arrive > latest:
            spare = work + rules.margins.least[task, robot]
        if not lasts(data, partial, row, robot, task, spare):
            place_stops(data, partial, row, robot, approaches, task, spare, latest)


@subroutine
def charge_for_home(rules: MoveRules, rows: EpisodeRows, row: int) -> None:
    """Append the stops on the robots' ways home, at which they take just enough."""
    data, partial = rules.data, rows.partial
    for robot in range(len(data.available)):
        home, approaches = home_of(data, robot), rows.tally.approaches[row, robot]
        if not lasts(data, partial, row, robot, home, 0.0):
            find_approaches(data, partial, row, robot, approaches)
            if not place_stops(data, partial, row, robot, approaches, home, 0.0, -np.inf):
                partial.overdue[row] = np.inf
            rows.tally.way_home[row, robot] = travel_time(data, robot, partial.robot_place[row, robot], home)
