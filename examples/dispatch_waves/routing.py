"""Requests as a scheduling problem, and its plans as routes."""

import dataclasses

import numpy as np
from days import DEPOT, Integers, Requests, Route, Site, Wave

import lightning_magnet as lm

SPARE_VEHICLES, REQUESTS_PER_VEHICLE = 6, 11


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


def wave_problem(wave: Wave, prizes: np.ndarray, least_vehicles: int = 0) -> lm.SchedulingProblem:
    """The requests that must go are required. Any other is served now if that costs less than its prize."""
    site, number, waiting = wave
    vehicles = min(len(waiting.place), SPARE_VEHICLES + len(waiting.place) // REQUESTS_PER_VEHICLE)
    problem = routing_problem(site, waiting, np.full(max(vehicles, least_vehicles), number))
    values = [entry for entry, must_go in zip(entries("value", prizes), wave.must_go) if not must_go]
    return dataclasses.replace(problem, values=values, objective={"travel": 1, "dropped": 1})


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
