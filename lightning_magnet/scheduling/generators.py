"""The seeded generators of scheduling problems. Some of their draws are infeasible; labelling replaces those."""

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.generator import Generator, Shape
from lightning_magnet.scheduling import fleets
from lightning_magnet.scheduling.arrivals import diverse_day, usual_day, varied_day
from lightning_magnet.scheduling.problem import SchedulingProblem

_CONSTRAINED = 0.25  # the share of tasks with a deadline, and the waits per task
_LIKE_ROBOTS_PLACES = 5
_TEAM_SPEED = 0.2  # in the unit square, in both published team settings
_MOST_IN_A_TEAM = 5
_COALITION_SKILLS = 5
_PLANT_SKILLS = ("camera", "gas", "lift")


def _within_limits(shape: Shape) -> Shape:
    limits.require_at_most(shape[0], limits.SCHEDULING_TASKS, "tasks")
    limits.require_at_most(shape[1], limits.SCHEDULING_ROBOTS, "robots")
    return shape


def standard(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    tasks, robots = _within_limits(shape)
    mean = rng.integers(1, 11, (tasks, 1))
    spread = rng.integers(1, 4, (tasks, 1))
    duration = rng.integers(np.maximum(mean - spread, 1), np.minimum(mean + spread, 10) + 1, shape)
    side = 2 if robots < 4 else 3 if robots < 8 else round(np.sqrt(2.5 * robots))
    location = rng.integers(1, side + 1, (tasks, 2))
    waits = _draw_waits(tasks, rng)
    earliest_finish = _earliest_finishes(duration.min(1), waits)
    while earliest_finish is None:
        waits = _draw_waits(tasks, rng)
        earliest_finish = _earliest_finishes(duration.min(1), waits)
    # A deadline that the task's own chain of waits rules out is drawn again from the times that are left.
    # Dropping the whole problem instead would leave almost none of a thousand tasks.
    latest = max(1, round(10 * tasks / robots))
    deadlines = [
        {"task": int(task), "time": int(rng.integers(earliest_finish[task], latest + 1))}
        for task in np.flatnonzero((rng.random(tasks) < _CONSTRAINED) & (earliest_finish <= latest))
    ]
    return SchedulingProblem(duration, location, 1, deadlines, waits)


def _draw_waits(tasks: int, rng: np.random.Generator) -> list[dict[str, int]]:
    pairs = tasks * (tasks - 1)
    if not pairs:
        return []
    chosen = rng.choice(pairs, rng.binomial(pairs, _CONSTRAINED / (tasks - 1)), replace=False)
    return [
        {"task": task, "after": other + (other >= task), "delay": int(rng.integers(1, 11))}
        for task, other in (divmod(int(pair), tasks - 1) for pair in chosen)
    ]


def _earliest_finishes(shortest: np.ndarray, waits: list[dict[str, int]]) -> np.ndarray | None:
    """None if the waits form a cycle."""
    finish = shortest.copy()
    for _ in range(len(waits) + 1):
        before = finish.copy()
        for wait in waits:
            finish[wait["task"]] = max(
                finish[wait["task"]], finish[wait["after"]] + wait["delay"] + shortest[wait["task"]]
            )
        if (finish == before).all():
            return finish
    return None


def like_robots(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """The setting of RoboGNN, ScheduleNet's predecessor: like robots, and tasks that exclude others at their place."""
    tasks, robots = _within_limits(shape)
    duration = np.repeat(rng.integers(1, 11, (tasks, 1)), robots, axis=1)
    location = np.column_stack([rng.integers(_LIKE_ROBOTS_PLACES, size=tasks), np.zeros(tasks)])
    deadlines = [
        {"task": int(task), "time": int(rng.integers(1, 3 * tasks + 1))}
        for task in np.flatnonzero(rng.random(tasks) < _CONSTRAINED)
    ]
    waits = [
        {"task": int(task), "after": int(rng.integers(task)), "delay": int(rng.integers(1, 11))}
        for task in np.flatnonzero(rng.random(tasks) < _CONSTRAINED)
        if task
    ]
    return SchedulingProblem(duration, location, 0, deadlines, waits)


def skilled_teams(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """HeteroMRTA's setting: each robot has one of five skills, and each task needs some of them, a robot for each."""
    tasks, robots = _within_limits(shape)
    kinds = min(_MOST_IN_A_TEAM, robots)
    kind = np.arange(robots) * kinds // robots
    subsets = rng.integers(1, 2**kinds, tasks).tolist()
    needs = [{f"skill {bit}": 1 for bit in range(kinds) if subset >> bit & 1} for subset in subsets]
    return SchedulingProblem(
        duration=rng.uniform(0, 5, tasks),
        location=rng.random((tasks, 2)),
        speed=np.full(robots, _TEAM_SPEED),
        home=rng.random((kinds, 2))[kind],
        return_home=True,
        skills=[[f"skill {own}"] for own in kind],
        needs=needs,
        team_size=[len(needed) for needed in needs],
    )


def teams(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """DCMRTA's setting: like robots from one home, and tasks that each need one to five of them."""
    tasks, robots = _within_limits(shape)
    return SchedulingProblem(
        duration=rng.uniform(0, 5, tasks),
        location=rng.random((tasks, 2)),
        speed=np.full(robots, _TEAM_SPEED),
        home=np.tile(rng.random(2), (robots, 1)),
        return_home=True,
        team_size=rng.integers(1, min(_MOST_IN_A_TEAM, robots) + 1, tasks),
    )


def plant(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """Every feature at once, in metres and minutes. The shift leaves little room for the optional tasks."""
    tasks, robots = _within_limits(shape)
    side = 40 * np.sqrt(tasks)
    # The first two robots can do anything, so that every task has a team.
    holds = (rng.random((robots, len(_PLANT_SKILLS))) < 0.6) | (np.arange(robots) < 2)[:, None]
    size = np.minimum(1 + (rng.random(tasks) < 0.2), robots)
    needed = rng.integers(-1, len(_PLANT_SKILLS), tasks)
    duration = np.rint(rng.uniform(5, 25, (tasks, 1)) * rng.uniform(0.8, 1.25, shape))
    shift = round(17 * size.sum() / robots + side / 40 + 25)

    def some_tasks(share: float) -> list[int]:
        return np.flatnonzero(rng.random(tasks) < share).tolist()

    def times(share: float, earliest: float, latest: float) -> list[dict[str, int]]:
        return [{"task": task, "time": round(shift * rng.uniform(earliest, latest))} for task in some_tasks(share)]

    return SchedulingProblem(
        duration=duration,
        location=np.rint(side * rng.random((tasks, 2))),
        safety_radius=rng.choice([5, 20], tasks, p=[0.8, 0.2]),
        deadlines=times(0.15, 0.6, 1.0),
        waits=[
            {"task": task, "after": int(rng.integers(task)), "delay": int(rng.integers(11))}
            for task in some_tasks(0.2)
            if task
        ],
        releases=times(0.15, 0.0, 0.3),
        speed=rng.choice([20, 40, 80], robots),
        home=np.rint(side * rng.random((3, 2)))[rng.integers(3, size=robots)],
        return_home=True,
        skills=[[skill for skill, held in zip(_PLANT_SKILLS, row) if held] for row in holds],
        needs=[{_PLANT_SKILLS[skill]: 1} if skill >= 0 else {} for skill in needed],
        team_size=size,
        shift_ends=[{"robot": robot, "time": round(shift * (0.6 if robot % 4 == 3 else 1))} for robot in range(robots)],
        soft_deadlines=times(0.2, 0.15, 0.7),
        values=[{"task": task, "value": int(rng.integers(1, 10))} for task in some_tasks(0.25)],
        objective={"makespan": 1, "travel": 0.1, "lateness": 2},
        time_unit="min",
    )


def time_windows(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """Vehicle routing with time windows and no capacities: one home, and the least travel."""
    tasks, robots = _within_limits(shape)
    day = 1000
    service = 10
    location = np.rint(100 * rng.random((tasks, 2)))
    home = np.array([50.0, 50.0])
    way = np.ceil(np.linalg.norm(location - home, axis=1))
    middle = rng.uniform(way, day - way - service)
    half = rng.uniform(15, 90, tasks)
    return SchedulingProblem(
        duration=np.full(tasks, service),
        location=location + rng.random((tasks, 2)) / 100,  # no two at one spot, where they could not overlap
        releases=[{"task": task, "time": max(0, round(time))} for task, time in enumerate(middle - half)],
        deadlines=[{"task": task, "time": round(time) + service} for task, time in enumerate(middle + half)],
        speed=np.ones(robots),
        home=np.tile(home, (robots, 1)),
        return_home=True,
        shift_ends=[{"robot": robot, "time": day + 1} for robot in range(robots)],
        objective={"travel": 1},
    )


def tours(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """The min-max multiple salesman problem: like robots, one home, and tasks that take no time."""
    tasks, robots = _within_limits(shape)
    home = np.tile(rng.random(2), (robots, 1))
    return SchedulingProblem(
        np.zeros(tasks), rng.random((tasks, 2)), speed=np.ones(robots), home=home, return_home=True
    )


def coalitions(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """HeteroMRTA's larger setting: each kind of robot has several of five skills, and any covering team will do."""
    tasks, robots = _within_limits(shape)
    kinds = min(robots, 5 if robots < 100 else 10)
    kind = np.arange(robots) * kinds // robots
    holds = rng.random((kinds, _COALITION_SKILLS)) < 0.5
    while not (holds.any(0).all() and holds.any(1).all()):
        holds = rng.random((kinds, _COALITION_SKILLS)) < 0.5
    # A need is 0, 1 or 2 of each skill, and these are the digits of a number that is not 0.
    digits = rng.integers(1, 3**_COALITION_SKILLS, (tasks, 1)) // 3 ** np.arange(_COALITION_SKILLS) % 3
    needed = np.minimum(digits, holds[kind].sum(0))
    return SchedulingProblem(
        duration=rng.uniform(0, 5, tasks),
        location=rng.random((tasks, 2)),
        speed=np.full(robots, _TEAM_SPEED),
        home=rng.random((kinds, 2))[kind],
        return_home=True,
        skills=[[f"skill {skill}" for skill in np.flatnonzero(holds[own])] for own in kind],
        needs=[{f"skill {skill}": count for skill, count in enumerate(row) if count} for row in needed.tolist()],
        team_size="any",
    )


def hospital(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """Transport jobs of two tasks each on lanes, with payloads, batteries, and docks that have few slots."""
    return fleets.hospital(_within_limits(shape), rng)


def drones(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """Masts to inspect, by drones that come back to one station to swap their packs."""
    return fleets.drones(_within_limits(shape), rng)


def deliveries(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """Vehicle routing with time windows and payloads: one home, and the least travel."""
    return fleets.routing(_within_limits(shape), rng, in_pairs=False)


def shipments(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """Li and Lim's kind: pickups and drop-offs with time windows. The fewest robots, and then the least travel."""
    return fleets.routing(_within_limits(shape), rng, in_pairs=True)


def _chains(tasks: int, length: int) -> list[dict[str, int]]:
    return [{"task": task, "after": task - 1} for task in range(tasks) if task % length]


def job_shop(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """Taillard's kind: each job visits every machine once, in its own order, for 1 to 99. The last may be short."""
    tasks, machines = _within_limits(shape)
    jobs = -(-tasks // machines)
    machine = rng.permuted(np.tile(np.arange(machines), (jobs, 1)), axis=1).ravel()[:tasks]
    duration = np.full(shape, np.inf)
    duration[np.arange(tasks), machine] = rng.integers(1, 100, tasks)
    return SchedulingProblem(duration, waits=_chains(tasks, machines))


def flexible_job_shop(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """Brandimarte's kind: jobs of 5 to 15 operations, each with a choice of machines that take 1 to 20."""
    tasks, machines = _within_limits(shape)
    choices = rng.integers(1, min(machines, int(rng.integers(2, 7))) + 1, (tasks, 1))
    able = rng.permuted(np.arange(machines) < choices, axis=1)
    duration = np.where(able, rng.integers(1, 21, shape), np.inf)
    return SchedulingProblem(duration, waits=_chains(tasks, int(rng.integers(5, 16))))


def arrivals(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """A day on which optional tasks keep arriving, more than the robots can do."""
    return usual_day(_within_limits(shape), rng)


def varied_arrivals(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """The same, with the speeds, skills, hot spots, windows, durations and values drawn anew for each day."""
    return varied_day(_within_limits(shape), rng)


def diverse_arrivals(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """Those, and on some days very uneven values, durations that differ by robot, or a safety radius."""
    return diverse_day(_within_limits(shape), rng)


def varied_shop(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """Flexible job shops that differ in how many machines can do an operation, in bottlenecks, and in durations."""
    tasks, machines = _within_limits(shape)
    most_choices = min(machines, int(rng.integers(2, 8)))
    choices = rng.integers(1, most_choices + 1, (tasks, 1))
    choices[rng.random(tasks) < rng.choice([0.0, 0.0, 0.4, 0.8])] = 1
    popularity = rng.uniform(0, 1) * rng.standard_normal(machines)
    able = np.argsort(-popularity - rng.gumbel(size=shape), axis=1).argsort(axis=1) < choices
    longest = int(rng.choice([6, 10, 20, 99]))
    duration = rng.integers(1 + rng.choice([0, 0, longest // 4, longest // 2]), longest + 1, shape)
    if rng.random() < 0.3:  # the machines are equally quick
        duration = duration[:, :1]
    return SchedulingProblem(np.where(able, duration, np.inf), waits=_chains(tasks, int(rng.integers(4, 16))))


GENERATORS = {
    "standard": Generator(standard, (17, 5)),
    "like-robots": Generator(like_robots, (17, 5)),
    "skilled-teams": Generator(skilled_teams, (20, 15)),
    "teams": Generator(teams, (50, 20)),
    "plant": Generator(plant, (40, 6)),
    "time-windows": Generator(time_windows, (100, 25)),
    "tours": Generator(tours, (50, 5)),
    "job-shop": Generator(job_shop, (100, 10)),
    "flexible-job-shop": Generator(flexible_job_shop, (60, 6)),
    "varied-shop": Generator(varied_shop, (100, 8)),
    "arrivals": Generator(arrivals, (216, 6)),
    "varied-arrivals": Generator(varied_arrivals, (216, 6)),
    "diverse-arrivals": Generator(diverse_arrivals, (216, 6)),
    "coalitions": Generator(coalitions, (50, 25)),
    "hospital": Generator(hospital, (80, 4)),
    "drones": Generator(drones, (40, 4)),
    "deliveries": Generator(deliveries, (100, 25)),
    "shipments": Generator(shipments, (100, 25)),
}
