"""Drawing the problems of fleets that carry loads or need charging. Every draw has a feasible plan."""

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.generator import Shape
from lightning_magnet.scheduling.problem import SchedulingProblem

_CORRIDOR = 40  # metres between two stations of a hospital
_CART_SPEED = 50  # metres a minute
_CHARGES_A_SHIFT = 3  # that a cart's share of the jobs would take, if it carried them one at a time
_FLIGHT = 25  # minutes on one pack
_SERVICE = 10  # at each stop of a route


def hospital(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """In metres, minutes and percent. Task 2k is a pickup and 2k + 1 its drop-off. An odd last task has no load.

    No limit on time is hard, each cart starts at a dock, and a full battery lasts for any job between two docks.
    """
    tasks, robots = shape
    jobs = tasks // 2
    side = int(np.clip(round(np.sqrt(robots)) + 3, 4, 12))
    stations = [f"Station {number + 1}" for number in range(side * side)]
    grid = np.arange(side * side).reshape(side, side)
    # Every row is a corridor. The outer columns join them, and so do some of the others.
    joined = rng.random((side - 1, side)) < 0.4
    joined[:, [0, -1]] = True
    ends = [*zip(grid[:, :-1].flat, grid[:, 1:].flat), *zip(grid[:-1][joined], grid[1:][joined])]
    longest = 2 * (side - 1) * _CORRIDOR / _CART_SPEED

    # Half of the jobs begin at the pharmacy, the kitchen or the stores.
    station = rng.integers(grid.size, size=tasks)
    stores = rng.choice(grid.size, 3, replace=False)
    station[::2] = np.where(rng.random(tasks) < 0.5, rng.choice(stores, tasks), station)[::2]
    station[1::2] = (station[: 2 * jobs : 2] + rng.integers(1, grid.size, jobs)) % grid.size
    duration = rng.integers(1, 4, tasks)
    work = (duration.sum() + tasks * 0.4 * longest) / robots
    release = np.rint(rng.uniform(0, work, jobs))
    due = release + np.rint(longest) + rng.choice([15, 30, 60], jobs)

    endurance = max(work / _CHARGES_A_SHIFT, 3 * longest + 2 * duration.max(initial=0))
    use = 90 / endurance  # a minute, while it drives
    docks = rng.choice(grid.size, min(side, 1 + robots // 4), replace=False)
    return SchedulingProblem(
        duration=duration,
        speed=np.full(robots, _CART_SPEED),
        lanes=[{"from": stations[one], "to": stations[other], "distance": _CORRIDOR} for one, other in ends],
        nodes=[
            {"name": name, "location": [_CORRIDOR * (at % side), _CORRIDOR * (at // side)]}
            for at, name in enumerate(stations)
        ],
        task_nodes=[stations[at] for at in station],
        home_nodes=[stations[docks[robot % len(docks)]] for robot in range(robots)],
        return_home=True,
        releases=[{"task": 2 * job, "time": time} for job, time in enumerate(release)],
        soft_deadlines=[{"task": 2 * job + 1, "time": time} for job, time in enumerate(due)],
        payload=np.where(np.arange(robots) % 2, 60, 100),
        shipments=[
            {"pickup": 2 * job, "dropoff": 2 * job + 1, "load": load}
            for job, load in enumerate(rng.choice([5, 20, 40, 80], jobs, p=[0.3, 0.3, 0.3, 0.1]))
        ],
        batteries=[
            {
                "robot": robot,
                "capacity": 100,
                "charge": int(rng.integers(30, 81)),
                "reserve": 10,
                "per_distance": 0.6 * use / _CART_SPEED,
                "per_time": 0.4 * use,
                "charge_rate": 4 * use,
            }
            for robot in range(robots)
        ],
        chargers=[
            {"name": f"Dock {number + 1}", "node": stations[at], "slots": -(-robots // (4 * len(docks)))}
            for number, at in enumerate(docks)
        ],
        objective={"travel": 1, "lateness": 1},
        time_unit="min",
        length_unit="m",
    )


def drones(shape: Shape, rng: np.random.Generator) -> SchedulingProblem:
    """In metres and minutes, and the charge in minutes of flight. One pack lasts for any mast and the way back."""
    tasks, robots = shape
    pack = {"capacity": _FLIGHT, "reserve": 3, "per_time": 1, "charge_rate": _FLIGHT / 2}
    return SchedulingProblem(
        duration=rng.integers(2, 7, tasks),
        location=np.rint(rng.uniform(-2500, 2500, (tasks, 2))),
        speed=rng.choice([480, 600, 720], robots),
        home=np.zeros((robots, 2)),
        return_home=True,
        batteries=[{"robot": robot, **pack} for robot in range(robots)],
        chargers=[{"name": "Swap station", "location": [0, 0], "slots": 1 + robots // 8}],
        time_unit="min",
    )


def routing(shape: Shape, rng: np.random.Generator, in_pairs: bool) -> SchedulingProblem:
    """The windows, the payload and the day are drawn around the routes of one plan, which leaves robots to spare."""
    tasks, robots = shape
    location = np.rint(rng.uniform(-50, 50, (tasks, 2)))
    if rng.random() < 0.5:
        centres = rng.uniform(-40, 40, (1 + tasks // 10, 2))
        location = np.rint(rng.choice(centres, tasks) + rng.normal(0, 4, (tasks, 2)))
    by_angle = np.argsort(np.arctan2(*location.T))
    count = max(1, min(tasks, round(robots * rng.uniform(0.12, 0.6))))
    load = rng.integers(1, 41, tasks)
    start = np.zeros(tasks)
    pairs: list[list[int]] = []
    day = payload = 0.0
    for sector in np.array_split(by_angle, count):
        route = _wander(location, sector, rng)
        legs = np.linalg.norm(np.diff(location[route], axis=0, prepend=0, append=0), axis=1)
        start[route] = np.cumsum(legs[:-1] + _SERVICE) - _SERVICE
        day = max(day, np.ceil(legs.sum() + _SERVICE * len(route)))
        change = np.zeros(len(route))
        if in_pairs:
            for pickup, dropoff in np.sort(rng.permutation(len(route))[len(route) % 2 :].reshape(-1, 2)):
                pairs.append(route[[pickup, dropoff]].tolist())
                change[[pickup, dropoff]] = load[route[pickup]], -load[route[pickup]]
        payload = max(payload, np.cumsum(change).max(initial=0) if in_pairs else load[route].sum())
    width = day * rng.choice([0.05, 0.15, 0.4]) * rng.uniform(0.5, 1.5, tasks)
    opens = start - width * rng.random(tasks)
    timed = np.flatnonzero(rng.random(tasks) < rng.choice([0.5, 0.75, 1.0])).tolist()
    return SchedulingProblem(
        duration=np.full(tasks, _SERVICE),
        location=location,
        share_locations=True,
        releases=[{"task": task, "time": max(0, np.floor(opens[task]))} for task in timed],
        deadlines=[{"task": task, "time": np.ceil(opens[task] + width[task]) + _SERVICE} for task in timed],
        speed=np.ones(robots),
        home=np.zeros((robots, 2)),
        return_home=True,
        shift_ends=[{"robot": robot, "time": day} for robot in range(robots)],
        payload=payload,
        shipments=[{"pickup": pickup, "dropoff": dropoff, "load": load[pickup]} for pickup, dropoff in pairs],
        deliveries=[] if in_pairs else [{"task": task, "load": each} for task, each in enumerate(load)],
        objective={"travel": 1, "robots": robots * day if in_pairs else 0},
    )


def _wander(location: FloatArray, tasks: IntArray, rng: np.random.Generator) -> IntArray:
    """The tasks in an order in which each is near the one before, though not always the nearest."""
    route = tasks.copy()
    here = np.zeros(2)
    for done in range(len(route)):
        way = np.linalg.norm(location[route[done:]] - here, axis=1)
        chosen = done + int(np.argmin(way * rng.uniform(1, 3, len(way))))
        route[[done, chosen]] = route[[chosen, done]]
        here = location[route[done]]
    return route
