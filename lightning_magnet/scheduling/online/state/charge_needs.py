"""The charge that a robot must have to be sent to a task: for the way there, the work, and the way to a charger.

A robot that returns home must also be able to do that, and a pickup includes its drop-off. At the usual noise the robot
must keep its reserve. It must not run flat even in a long overrun, unless no charge could promise that.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.online.site import Site, Spot
from lightning_magnet.scheduling.online.state.fleet_state import FleetState
from lightning_magnet.scheduling.online.state.jobs import OpenTask, Whereabouts
from lightning_magnet.scheduling.problem import TOLERANCE

_USUAL_DEVIATIONS, _WORST_DEVIATIONS = 2.0, 5.0
_LONG_OVERRUN = 4.0  # times its duration, that a task is allowed for on any site that is not exact
_NEARLY_FULL = 0.95  # of its capacity, past which a robot does not charge for the sake of that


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
    return np.maximum(robot.pack.reserve + usual, np.minimum(worst, _NEARLY_FULL * robot.pack.capacity))


def _demands(
    state: FleetState, jobs: Sequence[OpenTask], positions: Sequence[Whereabouts]
) -> Iterator[tuple[FloatArray, FloatArray]]:
    """For each robot, the expected time of travel and of work that each job takes."""
    site, noise = state.site, state.noise
    ends = [job if job.partner is None or job.is_dropoff else state.jobs[job.partner] for job in jobs]
    end_spots = [end.spot for end in ends]
    carried = np.array([site.distance(job.spot, end.spot) for job, end in zip(jobs, ends)])
    there = site.distances([at.spot for at in positions], [job.spot for job in jobs]) + carried
    to_dock = _to_a_charger(site, end_spots)
    if (to_dock == np.inf).any():  # it keeps the charge to get to one as soon as that can be used again
        to_dock = np.where(to_dock < np.inf, to_dock, _to_a_charger(site.when_open, end_spots))
    homes = site.distances(end_spots, [Spot.of(at.robot) for at in positions]) if site.return_home else None
    is_alike = all(isinstance(each.task.duration, float) for each in (*jobs, *ends))
    work = None
    for at, position in enumerate(positions):
        robot = position.robot
        onward = to_dock if can_charge(state, position) else 0.0
        onward = onward if homes is None else np.maximum(onward, homes[:, at])
        if work is None or not is_alike:
            work = np.array([_work(job, end, robot.name) for job, end in zip(jobs, ends)]) * noise.work.pace
        yield (there[at] + onward) * (0.0 if robot.speed is None else noise.legs.pace / robot.speed), work


def _to_a_charger(site: Site, spots: list[Spot]) -> FloatArray:
    docks = [dock.spot for dock in site.open_docks]
    return np.where(site.joined(spots, docks), site.distances(spots, docks), np.inf).min(1, initial=np.inf)


def levels_needed(
    state: FleetState, jobs: Sequence[OpenTask], positions: Sequence[Whereabouts], duration: FloatArray
) -> FloatArray:
    """(jobs, robots) for robots that have batteries. It is infinite where the `duration` is."""
    levels = np.full(duration.shape, np.inf)
    for at, (travel, work) in enumerate(_demands(state, jobs, positions)):
        able = (duration[:, at] < np.inf) & (work < np.inf)
        levels[able, at] = level_for(state, positions[at], travel[able], work[able])
    return levels


def plain_use(state: FleetState, job: OpenTask, position: Whereabouts) -> float:
    """The charge that a job is expected to take, with no margin."""
    ((travel, work),) = _demands(state, [job], [position])
    return float(position.robot.travel_use * travel[0] + position.robot.pack.per_time * work[0])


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
