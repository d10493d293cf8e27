"""What robots' reports, pauses and closed lanes do to where a live fleet takes its robots to be."""

import math
from collections.abc import Iterable
from itertools import pairwise

from lightning_magnet.scheduling.online.site import Spot
from lightning_magnet.scheduling.online.state import checks
from lightning_magnet.scheduling.online.state.charge_needs import plain_use, rounding
from lightning_magnet.scheduling.online.state.fleet_state import FleetState
from lightning_magnet.scheduling.online.state.jobs import OpenTask, is_later
from lightning_magnet.scheduling.problem import TOLERANCE

# A robot whose reports show no progress must still become overdue. So progress excuses only so many times its time.
_SLOWEST = 5.0
_MATERIAL_CHARGE = 0.02  # of its capacity, by which a report must differ for the plan to be made anew


def is_latest(heard: dict[str, float], topic: str, time: float) -> bool:
    """Whether nothing later has been heard on a topic. If so, this is noted."""
    if time < heard.get(topic, -math.inf):
        return False
    heard[topic] = time
    return True


def take(
    state: FleetState, name: str, time: float, now: float, spot: Spot | None, charge: float | None, finish: float | None
) -> bool:
    """A robot's report of how it stood at that time. Returns whether the plan must be made anew."""
    heard = state.heard[name]
    if time < max(heard["joined"], heard.get("task", -math.inf)):
        return False
    is_news = False
    is_repeat = time == heard.get("position") and spot == state.positions[name].spot
    if spot is not None and not is_repeat and is_latest(heard, "position", time):
        is_news |= _take_position(state, name, time, now, spot)
    if charge is not None and is_latest(heard, "charge", time):
        is_news |= _take_charge(state, name, time, now, charge)
    is_repeat = (time, finish) == (heard.get("finish"), heard.get("expected"))
    if finish is not None and not is_repeat and is_latest(heard, "finish", time):
        heard["expected"] = finish
        is_news |= _take_finish(state, name, now, finish)
    return is_news


def _first_job(state: FleetState, name: str, now: float) -> OpenTask | None:
    move = state.forecast(now).first.get(name)
    return None if move is None else state.under_way[str(move.task)]


def _take_position(state: FleetState, name: str, time: float, now: float, spot: Spot) -> bool:
    position, job = state.positions[name], _first_job(state, name, now)
    may_be_on_its_way = time <= position.free + state.leg(position.robot, spot, position.spot)
    if str(spot.node) in position.behind and may_be_on_its_way and name not in state.doubted:
        return False  # it is ending a leg from which it was recalled
    if job is None:
        has_moved = bool(state.site.distance(position.spot, spot)) or position.spot[:2] == (None, None)
        free = max(position.robot.available, min(position.free, time)) if has_moved else position.free
        state.place(position._replace(spot=spot, free=free, behind=()))
        return has_moved
    if job.started is not None:  # it is at its task
        return False
    robot, leave = position.robot, max(position.free, job.sent)
    old_leg, new_leg = (state.leg(robot, each, job.spot) for each in (position.spot, spot))
    free = time
    if spot.node is not None and spot.on_lanes == position.spot.on_lanes:  # it is somewhere on the lane from there
        next_spot, _ = state.site.along(spot, job.spot, math.ulp(0.0))
        free = max(min(leave, time), time - state.leg(robot, spot, next_spot))
    travel = min(max(0.0, free - leave), state.leg(robot, position.spot, spot))
    state.place(position.after(spot, free, travel)._replace(is_reported=True))
    excused = job.excused.get(name, leave + old_leg) + (_SLOWEST - 1) * (old_leg - new_leg)
    job.excused[name] = min(max(excused, job.sent), free + new_leg)
    if job.stuck and job.excused[name] == free + new_leg:
        job.stuck = False
        return True
    return False


def _take_charge(state: FleetState, name: str, time: float, now: float, charge: float) -> bool:
    """A position has the charge from before the robot's first move, so that is corrected."""
    position, job = state.positions[name], _first_job(state, name, now)
    pack, error = position.robot.pack, charge - state.charge(name, time)
    if abs(error) <= TOLERANCE * pack.capacity / 100:
        return False
    if job is not None and job.charger is not None and job.started is not None:  # it may be taken to be full
        state.place(position._replace(charge=charge - pack.charge_rate * max(0.0, time - job.started - job.paused_for)))
    else:
        state.place(position._replace(charge=position.charge + error))
    return abs(error) > _MATERIAL_CHARGE * pack.capacity


def _take_finish(state: FleetState, name: str, now: float, finish: float) -> bool:
    position, job = state.positions[name], _first_job(state, name, now)
    if job is None:
        state.place(position._replace(free=max(finish, position.robot.available)))
        return is_later(max(finish, position.free), now) and finish != position.free
    assumed = state.forecast(now).finish[job.task.name]
    job.expected = finish
    was_stuck, job.stuck = job.stuck, job.stuck and not is_later(finish, now)
    state.changed()
    return was_stuck != job.stuck or is_later(assumed, finish)  # a later finish is seen when the fleet next decides


def still_suits(state: FleetState, job: OpenTask, changed: OpenTask, now: float) -> bool:
    """Whether the moves to a job hold for the task that takes its place."""
    start = next(move.start for move in state.forecast(now).moves if move.task == job.task.name)
    task = changed.task
    same_waits = job.is_dropoff or changed.predecessors == job.predecessors
    if changed.spot != job.spot or not same_waits or not checks.can_do(state, task, job.team):
        return False
    finish = start + max(map(task.duration_on, job.team)) * state.noise.work.pace
    is_in_time = task.deadline is None or job.carrier is not None or not is_later(finish, task.deadline)
    is_longer = any(task.duration_on(robot) > job.task.duration_on(robot) for robot in job.team)
    may_run_flat = is_longer and any(state.positions[robot].robot.battery for robot in job.team)
    is_as_near = task.safety_radius <= job.task.safety_radius
    return is_in_time and is_as_near and not may_run_flat and not is_later(changed.earliest, start)


def locate(state: FleetState, names: Iterable[str], now: float) -> None:
    """Take these robots, if they are on a leg, to stop at the first spot where they can."""
    first = state.forecast(now).first
    for name in names:
        move = first.get(name)
        if move is not None and state.under_way[str(move.task)].started is None:
            state.place(state.positions[name]._replace(is_reported=True))


def resume(state: FleetState, name: str, now: float) -> None:
    since = state.paused.pop(name)
    job = _first_job(state, name, now)
    if job is None:
        position = state.positions[name]
        rest = position.free - since if position.free > max(since, position.robot.available) else 0.0
        state.place(position._replace(free=max(position.free, now + rest)))  # it had a leg to end
    elif others := [robot for robot in job.team if robot in state.paused]:
        state.paused[others[0]] = min(since, state.paused[others[0]])
    else:
        job.paused_for += now - since
        job.expected = None if job.expected is None else job.expected + now - since
        state.changed()


def before_a_lane_changes(state: FleetState, closing: tuple[str, str] | None, now: float) -> list[str]:
    """Take each travelling robot to be at its next node, as its leg may be measured otherwise from now on.

    Returns the jobs whose paths have the closing lane ahead, or that come after such a one on a route.
    """
    ahead = state.forecast(now)
    blocked: dict[str, None] = {}
    turned: set[str] = set()
    places = []
    for move in ahead.moves:
        job, path = state.under_way[str(move.task)], move.path
        if job.started is not None:
            continue
        position = state.positions[move.robot]
        if move is ahead.first[move.robot]:
            there = state.along(move, now, now) if move.leave < now else position
            path = path[path.index(there.spot.on_lanes) :] if there.spot.on_lanes in path else path
            places.append(there._replace(free=min(there.free, move.start), is_reported=position.is_reported))
        if move.robot in turned or (closing and any(tuple(sorted(lane)) == closing for lane in pairwise(path))):
            blocked[job.task.name] = None
            turned.add(move.robot)
    for position in places:
        state.place(position._replace(is_reported=position.is_reported or position.robot.name in turned))
    for job in state.under_way.values():
        job.way = None
    return list(blocked)


def beyond_its_charge(state: FleetState, name: str, now: float) -> list[str]:
    """The task that the robot is going to, if that would now take more than half of its reserve."""
    position, job = state.positions[name], _first_job(state, name, now)
    if job is None or job.started is not None or job.charger is not None:
        return []
    left = position.charge - plain_use(state, job, position)
    return [job.task.name] if left < position.robot.pack.reserve / 2 - rounding(position) else []


def cut_off(state: FleetState, name: str, now: float) -> list[str]:
    """The robot's unstarted jobs, if a closed lane lies ahead on its path from where it says that it is."""
    moves = [move for move in state.forecast(now).moves if move.robot == name]
    if not moves or state.under_way[str(moves[0].task)].started is not None:
        return []
    path, node = moves[0].path, state.positions[name].spot.on_lanes
    ahead = path[path.index(node) :] if node in path else ()
    is_blocked = any(tuple(sorted(lane)) in state.site.closed for lane in pairwise(ahead))
    is_joined = state.site.joined([state.positions[name].spot], [state.under_way[str(moves[0].task)].spot]).all()
    return [str(move.task) for move in moves] if is_blocked or not is_joined else []
