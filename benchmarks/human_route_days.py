"""A company's days and its planners' routes (Mandi and others, 2021), as problems with plans.

The data is `data.zip` in github.com/JayMan91/CP2021-Data-Driven-VRP, converted to a folder of three files:

- `distance.csv` has the kilometres between the 74 places, with no heading. Place 0 is the depot.
- `days.jsonl` has a day on each line, with the fields of `PlannedDay`. The paper reads `routes` from `arcs`.
- `score.py` has the paper's two measures, `arc_difference(planned, human)` and `route_difference(planned, human)`.
  The benchmark runs this file.
"""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lightning_magnet as lm

DEPOT = 0


class PlannedDay(NamedTuple):
    day: int
    weekday: int
    test: bool
    vehicles: int
    capacity: int
    stops: list[int]
    demands: list[int]
    routes: list[list[int]]  # some of which are over the capacity, or share a stop
    arcs: list[list[int]]

    @property
    def places(self) -> list[int]:
        return [*self.stops, DEPOT]


class Records(NamedTuple):
    days: list[PlannedDay]
    distance: np.ndarray


@cache
def records_in(folder: str) -> Records:
    lines = map(json.loads, (Path(folder) / "days.jsonl").read_text().splitlines())
    days = [PlannedDay(*(line[name] for name in PlannedDay._fields)) for line in lines]
    return Records(days, np.loadtxt(Path(folder) / "distance.csv", delimiter=","))


def problem_of(day: PlannedDay, distance: np.ndarray) -> lm.SchedulingProblem:
    """Its one feature is its number, by which a network finds the days before it."""
    places = day.stops + [DEPOT] * day.vehicles
    return lm.SchedulingProblem(
        duration=np.ones((len(day.stops), day.vehicles)),
        speed=[1] * day.vehicles,
        distance=distance[np.ix_(places, places)],
        return_home=True,
        payload=[day.capacity] * day.vehicles,
        deliveries=[{"task": task, "load": load} for task, load in enumerate(day.demands)],
        objective={"travel": 1},
        task_features=[[day.day]] * len(day.stops),
    )


def example_of(day: PlannedDay, distance: np.ndarray) -> lm.Example:
    """Only the order of the planners' stops is known, so the times are made up."""
    problem = problem_of(day, distance)
    rows = [
        {"task": day.stops.index(stop), "robot": vehicle, "start": turn}
        for vehicle, route in enumerate(day.routes)
        for turn, stop in enumerate(route)
    ]
    return lm.Example(problem, lm.SCHEDULING.formats.read_plan(problem, rows), index=day.day)


def routes_of(day: PlannedDay, result: lm.Result) -> list[list[int]]:
    routes = [[day.stops[row["task"]] for row in result.rows if row["robot"] == each] for each in range(day.vehicles)]
    if not all(routes):
        raise RuntimeError(f"on day {day.day}, the search found no plan that gives every vehicle a route.")
    return routes


def legs_among(places: Sequence[int], routes: list[list[int]]) -> np.ndarray:
    """(places, places) 1 for each leg of these routes, if they passed by every stop that is not among the places."""
    number = {place: at for at, place in enumerate(places)}
    legs = np.zeros((len(places), len(places)), np.float32)
    for route in routes:
        path = [number[place] for place in (DEPOT, *route, DEPOT) if place in number]
        legs[path[:-1], path[1:]] = 1
    np.fill_diagonal(legs, 0)
    return legs
