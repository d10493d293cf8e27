"""The labels: a plan for a whole day, made as if all of its requests were known in the morning."""

import dataclasses
import hashlib
import json
from pathlib import Path

import numpy as np
from days import Day, Route, Trip, read_day
from routing import quick_routes, routes_of, routing_problem, rows_of

import lightning_magnet as lm

TEMPERATURES = np.geomspace(2.0, 0.07, 40)
SPARE_VEHICLES = 2  # at each wave. Many more would make the search take out too little of each route
# With any weight on robots the search takes out whole routes, which can then form again at another wave.
OBJECTIVE = {"travel": 1, "robots": 0.001}


def plan_in_hindsight(day: Day, iterations: int) -> list[Trip]:
    """Each route leaves as late as it can, since a policy would learn nothing from one that left early for no gain."""
    site, requests = day
    rng = np.random.default_rng(0)
    last_wave = site.last_wave(requests)
    routes = [
        route for wave in np.unique(last_wave) for route in quick_routes(site, requests, last_wave == wave, int(wave))
    ]
    for stage, temperature in enumerate(TEMPERATURES):
        # The search moves only a few requests at a time. So between its stages, whole routes move to other waves.
        waves = [any_wave(day, route, rng) for route in routes]
        spare = np.repeat(np.arange(len(site.departure)), SPARE_VEHICLES)
        problem = dataclasses.replace(routing_problem(site, requests, np.append(waves, spare)), objective=OBJECTIVE)
        search = lm.Search(problem, stage, start=rows_of(problem, dict(enumerate(routes))))
        search.run(iterations // len(TEMPERATURES), temperature)
        routes = list(routes_of(search.current).values())
    return [Trip(site.last_wave_of_route(requests, route), route) for route in routes_of(search.best).values()]


def any_wave(day: Day, route: Route, rng: np.random.Generator) -> int:
    """One at which the route could leave."""
    first, last = day.requests.wave[route].max(), day.site.last_wave_of_route(day.requests, route)
    return int(rng.integers(first, last + 1))


def cached_plan(path: Path, iterations: int, cache: Path) -> list[Trip]:
    file = cache / f"{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}-{iterations}.json"
    if not file.exists():
        plan = plan_in_hindsight(read_day(path), iterations)
        cache.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(plan))
    return [Trip(*trip) for trip in json.loads(file.read_text())]
