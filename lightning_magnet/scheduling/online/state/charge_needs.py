"""The charge that a robot must have to be sent to a task: for the way there, the work, and the way to a charger.

A robot that returns home must also be able to do that, and a pickup includes its drop-off. At the usual noise the robot
must keep its reserve. It must not run flat even in a long overrun, unless no charge could promise that.
"""

from collections.abc import Sequence

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.online.site import Spot
from lightning_magnet.scheduling.online.state.fleet_state import FleetState
from lightning_magnet.scheduling.online.state.jobs import OpenTask, Whereabouts
from lightning_magnet.scheduling.problem import TOLERANCE

_USUAL_DEVIATIONS, _WORST_DEVIATIONS = 2.0, 5.0
_LONG_OVERRUN = 4.0  # times its duration, that a task is allowed for on any site that is not exact


def rounding(position: Whereabouts) -> float:
    return TOLERANCE * position.robot.pack.capacity / 4


def can_charge(state: FleetState, position: Whereabouts) -> bool:
    return bool(state.site.docks and position.robot.pack.charge_rate)


def level_for(state: FleetState, position: Whereabouts, travel: FloatArray, work: FloatArray) -> FloatArray:
    """The charge for so much expected travel and work."""
    robot, (legs, tasks) = position.robot, state.noise
    on_legs, at_work = robot.travel_use * travel, robot.pack.per_time * work
    usual = on_legs * (1 + _USUAL_DEVIATIONS * legs.deviation) + at_work * (1 + _USUAL_DEVIATIONS * tasks.deviation)
    overrun = max(tasks.longest, _LONG_OVERRUN) if state.noise.is_seen else 1.0
    worst = on_legs * np.exp(_WORST_DEVIATIONS * legs.deviation) + at_work * overrun
    return np.maximum(robot.pack.reserve + usual, np.minimum(worst, robot.pack.capacity))


def levels_needed(
    state: FleetState, jobs: Sequence[OpenTask], positions: Sequence[Whereabouts], duration: FloatArray
) -> FloatArray:
    """(jobs, robots) for robots that have batteries. It is infinite where the `duration` is."""
    site = state.site
    ends = [job if job.partner is None or job.is_dropoff else state.jobs[job.partner] for job in jobs]
    end_spots = [end.spot for end in ends]
    carried = np.array([site.distance(job.spot, end.spot) for job, end in zip(jobs, ends)])
    there = site.distances([at.spot for at in positions], [job.spot for job in jobs]) + carried
    docks = [dock.spot for dock in site.docks]
    to_docks = np.where(site.joined(end_spots, docks), site.distances(end_spots, docks), np.inf)
    to_dock = np.nan_to_num(to_docks.min(1, initial=np.inf), posinf=0.0)
    levels = np.full(duration.shape, np.inf)
    for at, position in enumerate(positions):
        robot, able = position.robot, duration[:, at] < np.inf
        onward = to_dock if can_charge(state, position) else np.zeros(len(jobs))
        if site.return_home:
            onward = np.maximum(onward, site.distances(end_spots, [Spot.of(robot)])[:, 0])
        pace = 0.0 if robot.speed is None else state.noise.legs.pace / robot.speed
        work = np.array([_work(job, end, robot.name) for job, end in zip(jobs, ends)]) * state.noise.work.pace
        able &= work < np.inf
        levels[able, at] = level_for(state, position, (there[at] + onward)[able] * pace, work[able])
    return levels


def _work(job: OpenTask, end: OpenTask, robot: str) -> float:
    """A team stays for as long as its slowest robot, whichever that may be."""
    duration = job.task.duration
    if job.task.robots_needed > 1 and not isinstance(duration, float | int):
        return max(duration.values(), default=0.0)
    return job.task.duration_on(robot) + (0.0 if end is job else end.task.duration_on(robot))


def within_range(
    state: FleetState, jobs: Sequence[OpenTask], positions: Sequence[Whereabouts], duration: FloatArray
) -> FloatArray:
    """The durations, made infinite where a robot has too little charge. A drop-off is judged with its pickup."""
    limited = [at for at, position in enumerate(positions) if position.robot.battery is not None]
    judged = [at for at, job in enumerate(jobs if limited else ()) if job.carrier or not job.is_dropoff]
    if not judged:
        return duration
    cells = np.ix_(judged, limited)
    robots = [positions[at] for at in limited]
    levels = levels_needed(state, [jobs[at] for at in judged], robots, duration[cells])
    duration[cells] = np.where(levels <= [at.charge + rounding(at) for at in robots], duration[cells], np.inf)
    return duration
