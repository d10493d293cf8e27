"""The labels: a plan for a whole day, made as if all of its requests were known in the morning."""

import dataclasses
import hashlib
import json
from pathlib import Path

import numpy as np
from days import Day, Route, Trip, read_day
from routing import routes_of, routing_problem, rows_of

import lightning_magnet as lm

TEMPERATURES = np.geomspace(1.0, 0.03, 25)
REQUESTS_PER_VEHICLE = 18  # of the day, for each vehicle of each wave
# With any weight on robots the search takes out whole routes, which can then form again at another wave.
OBJECTIVE = {"travel": 1, "robots": 0.001}


def plan_in_hindsight(day: Day, iterations: int) -> list[Trip]:
    """Each route leaves as late as it can, since a policy would learn nothing from one that left early for no gain."""
    site, requests = day
    rng = np.random.default_rng(0)
    vehicles = 4 + len(requests.place) // REQUESTS_PER_VEHICLE
    waves = np.tile(np.arange(len(site.departure)), vehicles)
    problem = dataclasses.replace(routing_problem(site, requests, waves), objective=OBJECTIVE)
    search = lm.Search(problem)
    for temperature in TEMPERATURES:
        search.run(iterations // len(TEMPERATURES), temperature)
        if not len(search.left_out):
            search.go_to(rows_of(problem, at_other_waves(day, routes_of(search.current), waves, rng)))
    return [Trip(site.last_wave_of_route(requests, route), route) for route in routes_of(search.best).values()]


def at_other_waves(day: Day, routes: dict[int, Route], waves: np.ndarray, rng: np.random.Generator) -> dict[int, Route]:
    """Hand each route to any vehicle that could drive it. The search itself moves only a few requests at a time."""
    moved = dict(routes)
    for robot, route in routes.items():
        del moved[robot]
        first, last = day.requests.wave[route].max(), day.site.last_wave_of_route(day.requests, route)
        able = np.flatnonzero((first <= waves) & (waves <= last))
        moved[int(rng.choice(np.setdiff1d(able, list(moved))))] = route
    return moved


def cached_plan(path: Path, iterations: int, cache: Path) -> list[Trip]:
    file = cache / f"{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}-{iterations}.json"
    if not file.exists():
        plan = plan_in_hindsight(read_day(path), iterations)
        cache.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(plan))
    return [Trip(*trip) for trip in json.loads(file.read_text())]
