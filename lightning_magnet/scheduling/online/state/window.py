"""The part of a large backlog that one decision plans, so that its time does not grow with the backlog.

This is a rolling horizon. It holds the robots that are free soonest, what the plan has next for them, the tasks that
cannot wait, and those near the robots. The rest of the plan is kept, and comes into the horizon in its turn.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.scheduling.online.state.current_plan import PlannedVisit
from lightning_magnet.scheduling.online.state.jobs import OpenTask, Whereabouts, durations, is_later
from lightning_magnet.scheduling.online.state.part import Part

# A backlog is planned whole at each event up to so many tasks and pairs of those with robots, and always at the fewer.
_SMALL_TASKS, _SMALL_PAIRS, _FEW_TASKS = 300, 24_000, 120
_MOST_PAIRS = 150_000  # up to which a larger backlog is planned whole now and then
_PROGRESS = 0.15  # the share of the backlog that is done between two such plans, so that their cost per task is level
_ROBOTS = 16  # besides the idle ones
_PLANNED, _URGENT, _NEAR, _OLDEST = 40, 16, 24, 2  # tasks of each sort
_CHAIN = 6  # of the tasks that wait for an urgent one, whose deadlines are what makes it so
_NEAR_PER_IDLE_ROBOT = 1.25
_STEPS_AHEAD = 6.0  # usual tasks, beyond the more urgent ones, within which a last start makes a task urgent


def is_large(tasks: int, robots: int) -> bool:
    return tasks > _SMALL_TASKS or (tasks > _FEW_TASKS and tasks * robots > _SMALL_PAIRS)


def has_progressed(tasks: int, finished: int) -> bool:
    """Whether it is time to plan a large backlog whole again, so many finishes after the last time."""
    return finished >= _PROGRESS * tasks


def is_planned_whole(whole: Part, finished: int) -> bool:
    """Whether the backlog is small, or it is time, or most of it is a wave that has just arrived."""
    tasks, robots = len(whole.jobs), len(whole.positions)
    if not is_large(tasks, robots):
        return True
    if tasks * robots > _MOST_PAIRS:
        return False
    return has_progressed(tasks, finished) or 2 * sum(not job.is_seen for job in whole.jobs.values()) > tasks


def window(whole: Part, plan: Sequence[PlannedVisit], now: float) -> Part:
    """`plan` is in the order in which it is to be done."""
    by_free = sorted(whole.positions, key=lambda name: whole.positions[name].free)
    idle = sum(not is_later(at.free, now) for at in whole.positions.values())
    robots = {name: whole.positions[name] for name in by_free[: idle + _ROBOTS]}
    plan = [visit for visit in plan if visit.task in whole.jobs and visit.robot in whole.positions]
    planned = {visit.task for visit in plan}
    own = list(dict.fromkeys(visit.task for visit in plan if visit.robot in robots))
    on_board = [name for name, job in whole.jobs.items() if job.carrier in robots]
    unplanned = [job for name, job in whole.jobs.items() if name not in planned and _is_open(whole, job)]
    later = [whole.jobs[name] for name in own[_PLANNED:] if _is_open(whole, whole.jobs[name])]
    chosen = [*on_board, *own[:_PLANNED]]
    if unplanned or later:
        candidates = Part(whole.state, {job.task.name: job for job in [*unplanned, *later]}, robots)
        trips = _DirectTrips(candidates, len(unplanned), _claims(whole), now)
        for name in islice(trips.urgent(len(whole.positions)), _URGENT):
            chosen += [each for each in whole.state.with_dependents([name])[:_CHAIN] if each in whole.jobs]
        chosen += islice(trips.near(), _NEAR + round(_NEAR_PER_IDLE_ROBOT * idle))
        chosen += islice(trips.oldest(), _OLDEST)
    jobs = _whole_chains(whole, chosen)
    teammates = {visit.robot for visit in plan if visit.task in jobs}
    wanted = teammates.union(robots, _for_teams(whole, jobs, by_free))
    return Part(whole.state, jobs, {name: at for name, at in whole.positions.items() if name in wanted})


def _is_open(whole: Part, job: OpenTask) -> bool:
    return job.carrier is None and not (job.predecessors and any(name in whole.jobs for name in job.predecessors))


def _whole_chains(whole: Part, names: list[str]) -> dict[str, OpenTask]:
    """With both ends of each shipment, and less the tasks that wait for one which is not among them."""
    jobs = {name: whole.jobs[name] for name in names}
    jobs |= {job.partner: whole.jobs[job.partner] for job in jobs.values() if job.partner in whole.jobs}
    while True:
        lacking = [
            name
            for name, job in jobs.items()
            if any(other in whole.jobs and other not in jobs for other in (*job.predecessors, job.partner))
        ]
        if not lacking:
            return jobs
        for name in lacking:
            del jobs[name]


def _for_teams(whole: Part, jobs: dict[str, OpenTask], by_free: list[str]) -> Iterator[str]:
    """The robots that are free soonest among those that each team could have."""
    for job in jobs.values():
        task = job.task
        if task.robots_needed > 1:
            able = [name for name in job.allowed or by_free if name in whole.positions]
            able = [name for name in able if task.duration_on(name) < np.inf]
            yield from able[: task.robots_needed]
            for skill, count in task.needs.items():
                yield from islice((name for name in able if skill in whole.positions[name].robot.skills), count)


class _DirectTrips:
    """What each robot could make of each task by going straight there. The first tasks are the unplanned ones."""

    def __init__(self, part: Part, unplanned: int, claims: dict[str, tuple[float, float]], now: float) -> None:
        jobs, positions = list(part.jobs.values()), list(part.positions.values())
        self._names, self._unplanned, self._now = list(part.jobs), unplanned, now
        duration = part.durations() + _lacking_skills(jobs, positions)
        pace = [1 / at.robot.speed if at.robot.speed else 0.0 for at in positions]
        leg = part.state.site.distances([at.spot for at in positions], [job.spot for job in jobs]).T * pace
        free = np.maximum([at.free for at in positions], now)
        start = np.maximum(free + leg, np.array([job.earliest for job in jobs])[:, None])
        shift_end = [np.inf if at.robot.shift_end is None else at.robot.shift_end for at in positions]
        is_in_time = (start <= np.array([job.lapse for job in jobs])[:, None]) & (start + duration <= shift_end)
        self._time = np.where(is_in_time, start + duration - free, np.inf)  # (tasks, robots) that it would take
        self._least_time = self._time.min(1)
        self._last_start, value = np.array([claims.get(job.task.name) or _own_claim(job) for job in jobs]).T
        greatest = value.max(initial=0.0, where=value < np.inf) or 1.0
        self._value = np.clip(value / greatest, 1e-3, 2.0)
        # One that a plan has left out must not keep others from being looked at.
        self._value[[job.left_out is not None for job in jobs]] *= 1e-6

    def urgent(self, robots: int) -> Iterator[str]:
        """The most valuable first."""
        possible = np.flatnonzero(self._least_time < np.inf)
        if len(possible):
            order = possible[np.argsort(self._last_start[possible], kind="stable")]
            step = np.median(self._least_time[possible])
            order = order[self._last_start[order] - self._now <= step * (_STEPS_AHEAD + np.arange(len(order)) / robots)]
            yield from (self._names[at] for at in order[np.argsort(-self._value[order], kind="stable")])

    def near(self) -> Iterator[str]:
        """Each robot in turn takes the task of most value for its time."""
        cost = np.ascontiguousarray(((self._time + 1e-12) / self._value[:, None])[: self._unplanned].T)
        robots = list(range(len(cost))) if self._unplanned else []
        while robots:
            for robot in list(robots):
                task = int(cost[robot].argmin())
                if cost[robot, task] == np.inf:
                    robots.remove(robot)
                else:
                    cost[:, task] = np.inf
                    yield self._names[task]

    def oldest(self) -> Iterator[str]:
        """Of the required tasks, so that a remote one is not put off for ever."""
        is_required = self._value[: self._unplanned] > 1
        return (self._names[at] for at in np.flatnonzero(is_required & (self._least_time[: self._unplanned] < np.inf)))


def _own_claim(job: OpenTask) -> tuple[float, float]:
    """Its last start and its value."""
    task = job.task
    last_start = job.lapse if task.soft_deadline is None else min(job.lapse, task.soft_deadline - job.shortest)
    return last_start, np.inf if task.value is None else task.value


def _claims(whole: Part) -> dict[str, tuple[float, float]]:
    """The same for the tasks that others wait for, for the sake of those too. Most came before those others."""
    claims: dict[str, tuple[float, float]] = {}
    for job in reversed([job for job in whole.jobs.values() if job.predecessors]):
        last_start, value = claims.get(job.task.name) or _own_claim(job)
        for name, delay in job.predecessors.items():
            if earlier := whole.jobs.get(name):
                own = claims.get(name) or _own_claim(earlier)
                claims[name] = min(own[0], last_start - delay - earlier.shortest), max(own[1], value)
    return claims


def _lacking_skills(jobs: list[OpenTask], positions: list[Whereabouts]) -> FloatArray:
    """(tasks, robots) infinite where a robot that would work alone lacks a skill, and otherwise 0."""
    found = np.zeros((len(jobs), len(positions)))
    skilled = [at for at, job in enumerate(jobs) if job.task.needs and job.task.robots_needed == 1]
    duration = durations([jobs[at].task for at in skilled], [at.robot for at in positions], skilled=True)
    found[skilled] = np.where(duration < np.inf, 0.0, np.inf)
    return found
