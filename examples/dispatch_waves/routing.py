"""Requests as a scheduling problem, and its plans as routes."""

import dataclasses

import numpy as np
from days import DEPOT, Integers, Requests, Route, Site, Wave
from features import features
from numpy.typing import NDArray

import lightning_magnet as lm

SPARE_VEHICLES, REQUESTS_PER_VEHICLE = 5, 10


def routing_problem(site: Site, requests: Requests, waves: Integers) -> lm.SchedulingProblem:
    """Each robot is a vehicle that leaves at one of `waves`, and cannot do the requests that are unknown by then."""
    robots = len(waves)
    may_take = (requests.wave[:, None] <= waves) & (waves <= site.last_wave(requests)[:, None])
    places = np.append(requests.place, np.full(robots, DEPOT))
    return lm.SchedulingProblem(
        duration=np.where(may_take, requests.service[:, None], np.inf),
        distance=site.travel[np.ix_(places, places)],
        speed=np.ones(robots),
        return_home=True,
        share_locations=True,
        available=site.departure[waves].astype(float),
        shift_ends=[{"robot": robot, "time": site.closes} for robot in range(robots)],
        releases=entries("time", requests.opens),
        deadlines=entries("time", requests.closes + requests.service),
        payload=np.full(robots, site.capacity),
        deliveries=entries("load", requests.demand),
        objective={"travel": 1},
    )


def wave_problem(wave: Wave, least_vehicles: int) -> lm.SchedulingProblem:
    """The requests that must go are required. The others have a value of 0, to which the network adds their prizes."""
    site, number, waiting = wave
    vehicles = max(least_vehicles + SPARE_VEHICLES, len(waiting.place) // REQUESTS_PER_VEHICLE)
    return dataclasses.replace(
        routing_problem(site, waiting, np.full(vehicles, number)),
        values=[{"task": task, "value": 0} for task in np.flatnonzero(~wave.must_go).tolist()],
        objective={"travel": 1, "dropped": 1},
        task_features=features(wave),
    )


def quick_routes(site: Site, requests: Requests, which: NDArray[np.bool_], wave: int) -> list[Route]:
    """With a vehicle for each request there is always a plan, and it tells how many vehicles are enough."""
    numbers = np.flatnonzero(which)
    problem = routing_problem(site, requests.select(numbers), np.full(len(numbers), wave))
    return [numbers[route].tolist() for route in routes_of(lm.Search(problem).run(3 * len(numbers))).values()]


def entries(key: str, column: np.ndarray) -> list[dict[str, float]]:
    return [{"task": task, key: value} for task, value in enumerate(column.tolist())]


def routes_of(result: lm.Result) -> dict[int, Route]:
    """By robot."""
    routes: dict[int, Route] = {}
    for row in sorted(result.rows, key=lambda row: row["start"]):
        routes.setdefault(row["robot"], []).append(row["task"])
    return routes


def rows_of(problem: lm.SchedulingProblem, routes: dict[int, Route]) -> list[lm.Row]:
    """The plan in which each robot serves its route as early as it can."""
    rows = []
    for robot, route in routes.items():
        time, here = problem.available[robot], problem.shape[0] + robot
        for task in route:
            time = max(time + problem.distance[here, task], problem.release[task])
            rows.append({"task": task, "robot": robot, "start": time})
            time, here = time + problem.duration[task, robot], task
    return rows
