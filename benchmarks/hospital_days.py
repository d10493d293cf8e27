"""Days of a hospital's transport robots, on which jobs are called in as the day goes. In metres and minutes.

There are three floors, each a corridor of nine stations, and a lift in the middle. A job goes between the ground floor
and a ward. Two in five come around two peaks. 15% are urgent and due in 30 minutes, and the rest in 75.
"""

from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

import lightning_magnet as lm

FLOORS, STATIONS = 3, 9
SPEED = 36.0  # 0.6 m/s
DAY, PEAKS, PEAK_DEVIATION = 480.0, (130.0, 330.0), 25.0
HANDLING = 4.0
NOISE = {"noise": 0.15, "long_overruns": 0.02}


def _lanes() -> lm.Lanes:
    lanes = []
    for floor in range(FLOORS):
        lanes += [(f"Station {floor}.{at}", f"Corridor {floor}.{at}", 25.0) for at in range(STATIONS)]
        lanes += [(f"Corridor {floor}.{at}", f"Corridor {floor}.{at + 1}", 30.0) for at in range(STATIONS - 1)]
    lifts = [f"Corridor {floor}.{STATIONS // 2}" for floor in range(FLOORS)]
    return lm.Lanes([*lanes, *((lower, upper, 2 * SPEED) for lower, upper in pairwise(lifts))])


LANES = _lanes()


class Site(NamedTuple):
    """`urgent` says how those jobs are marked. With `loads`, a job is a shipment, and robots have batteries."""

    urgent: Literal["required", "valued", "soft"] = "required"
    jobs: int = 150
    robots: int = 8
    loads: int = 0  # that a robot carries at once


class Day(NamedTuple):
    problem: lm.SchedulingProblem
    urgent: set[int]  # tasks


def draw(site: Site, rng: np.random.Generator) -> Day:
    jobs = site.jobs
    at_a_peak = np.clip(rng.normal(rng.choice(PEAKS, jobs), PEAK_DEVIATION), 0, DAY)
    release = np.sort(np.where(rng.random(jobs) < 0.4, at_a_peak, rng.uniform(0, DAY, jobs)))
    is_urgent = rng.random(jobs) < 0.15
    ends = []
    for _ in range(jobs):
        pair = f"Station 0.{rng.integers(STATIONS)}", f"Station {rng.integers(1, FLOORS)}.{rng.integers(STATIONS)}"
        ends.append(pair if rng.random() < 0.5 else pair[::-1])
    homes = [f"Station 0.{robot % STATIONS}" for robot in range(site.robots)]
    per_job = 2 if site.loads else 1
    last = per_job * np.arange(1, jobs + 1) - 1
    due = [{"task": task, "time": time} for task, time in zip(last, release + np.where(is_urgent, 30, 75))]
    terms: dict = {"soft_deadlines": due}
    if site.urgent != "soft":
        value = np.repeat(np.where(is_urgent, 10, 1) / per_job, per_job)
        optional = np.flatnonzero(np.repeat(~is_urgent | (site.urgent == "valued"), per_job))
        terms = {"deadlines": due, "values": [{"task": task, "value": value[task]} for task in optional]}
    problem = lm.SchedulingProblem(
        releases=[{"task": per_job * job, "time": time} for job, time in enumerate(release)],
        speed=[SPEED] * site.robots,
        objective={"travel": 1, "lateness": 1},
        time_unit="min",
        **terms,
        **(_as_shipments(site, ends, homes) if site.loads else _as_tasks(ends, homes)),
    )
    return Day(problem, set(last[is_urgent].tolist()))


def _as_tasks(ends: list[tuple[str, str]], homes: list[str]) -> dict:
    """A job is one task, with its drive. A leg runs from the end of one job to the beginning of the next."""
    origins, targets = zip(*ends)
    distance = LANES.between([*targets, *homes], [*origins, *homes])
    return {"duration": [LANES.distance(*pair) / SPEED + HANDLING for pair in ends], "distance": distance}


def _as_shipments(site: Site, ends: list[tuple[str, str]], homes: list[str]) -> dict:
    """A battery lasts for about three hours of work, and fills in 50 minutes. Two chargers have a slot each."""
    battery = {"capacity": 100, "reserve": 10, "per_distance": 0.3 / SPEED, "per_time": 0.2, "charge_rate": 2}
    return {
        "duration": [HANDLING / 2] * (2 * len(ends)),
        "lanes": LANES,
        "task_nodes": [node for pair in ends for node in pair],
        "home_nodes": homes,
        "payload": [site.loads] * site.robots,
        "shipments": [{"pickup": 2 * job, "dropoff": 2 * job + 1, "load": 1} for job in range(len(ends))],
        "batteries": [{"robot": robot, **battery} for robot in range(site.robots)],
        "chargers": [{"name": f"Charger {at}", "node": f"Station 0.{3 + 2 * at}", "slots": 1} for at in range(2)],
    }
