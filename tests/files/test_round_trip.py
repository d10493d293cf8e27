"""Random problems, written as people would write them, are read back as they were."""

import datetime
import random

import numpy as np
import pytest
from scipy.sparse.csgraph import floyd_warshall

import lightning_magnet as lm
from tests.files.sheets import write_csv, write_workbook

MINUTES = {"s": 1 / 60, "min": 1, "h": 60}
METRES = {"m": 1, "km": 1000, "ft": 0.3048}
METRES_A_MINUTE = {"m/s": 60, "km/h": 1000 / 60, "m/min": 1, "mph": 1609.344 / 60}
SKILLS = ["camera", "lift", "gas"]
DATES = ["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M", "%Y-%m-%dT%H:%M:%S", None]
TIMES = ["%H:%M", "%I:%M %p", "%H:%M:%S", None]


def some(rng, count, draw, share=0.5):
    return [draw() if rng.random() < share else None for _ in range(count)]


def random_shift(rng):
    """A problem's figures in minutes and metres."""
    tasks, robots = rng.randint(2, 7), rng.randint(2, 4)
    axes = rng.choice([2, 3])
    return {
        "tasks": [f"Job {at}" for at in range(tasks)],
        "robots": ["Alice", "Bob", "Zoë", "Quad-1"][:robots],
        "duration": [[rng.randint(1, 200) for _ in range(robots)] for _ in range(tasks)],
        "one_duration": rng.random() < 0.5,
        "location": [[rng.randint(-500, 500) for _ in range(axes)] for _ in range(tasks)],
        "home": [[rng.randint(-500, 500) for _ in range(axes)] for _ in range(robots)],
        "speed": [rng.randint(10, 200) for _ in range(robots)],
        "distance": rng.choice(
            [None, [[rng.randint(1, 900) for _ in range(tasks + robots)] for _ in range(tasks + robots)]]
        ),
        "radius": [rng.randint(1, 40) for _ in range(tasks)],
        "skills": [SKILLS, *(rng.sample(SKILLS, rng.randint(0, 2)) for _ in range(robots - 1))],
        "needs": [{skill: rng.randint(1, 2) for skill in rng.sample(SKILLS, rng.randint(0, 2))} for _ in range(tasks)],
        "team_size": some(rng, tasks, lambda: 2, 0.3),
        "available": [0, *(rng.randint(0, 120) for _ in range(robots - 1))],
        "shift_end": [rng.randint(400, 600) for _ in range(robots)],
        "release": some(rng, tasks, lambda: rng.randint(1, 200)),
        "deadline": some(rng, tasks, lambda: rng.randint(201, 500)),
        "soft_deadline": some(rng, tasks, lambda: rng.randint(201, 500), 0.2),
        "value": some(rng, tasks, lambda: rng.randint(1, 9), 0.3),
        "waits": [
            (task, rng.randrange(task), rng.choice([0, 5, 90])) for task in range(1, tasks) if rng.random() < 0.5
        ],
        "return_home": rng.random() < 0.5,
        "objective": {"makespan": rng.randint(0, 2), "travel": rng.randint(1, 9) / 10, "lateness": rng.randint(0, 5)},
    }


class Writer:
    """One person's habits."""

    def __init__(self, rng, in_workbook):
        self.rng = rng
        self.in_workbook = in_workbook
        self.separator = rng.choice(",;\t")
        self.time = rng.choice(list(MINUTES))
        self.length = rng.choice(list(METRES))
        self.origin = datetime.datetime(2027, 3, 14, rng.randrange(24), rng.choice([0, 30]))
        self.patterns = rng.choice([DATES, TIMES, None])
        self.pattern = self.patterns and rng.choice(self.patterns[: None if in_workbook else -1])
        self.case = rng.choice([str, str.upper, str.lower, lambda text: text.replace(" ", "_")])

    def number(self, value):
        if value is None or self.in_workbook:
            return value
        text = f"{value:.14f}".rstrip("0") + "0" * 4
        return text if self.separator == "," else text.replace(".", ",")

    def column(self, name, values, units, unit=None):
        """A heading and its cells, with the unit in the one or in each of the others."""
        unit = unit or self.rng.choice(list(units))
        numbers = [None if value is None else value / units[unit] for value in values]
        if self.rng.random() < 0.75:
            return self.rng.choice(["{} ({})", "{} [{}]"]).format(name, unit), [*map(self.number, numbers)]
        return name, [None if value is None else f"{value:.14f} {unit}" for value in numbers]

    def instants(self, name, minutes):
        if self.patterns is None:
            return self.column(name, minutes, MINUTES)
        moments = [None if each is None else self.origin + datetime.timedelta(minutes=each) for each in minutes]
        if self.pattern is None:
            return name, [moment and (moment if self.patterns is DATES else moment.time()) for moment in moments]
        return name, [moment and moment.strftime(self.pattern) for moment in moments]

    def points(self, prefix, points, unit=None):
        return [self.column(f"{prefix}{axis}", values, METRES, unit) for axis, values in zip("XYZ", zip(*points))]

    def sheet(self, columns, keep_order=False):
        first, *rest = columns
        if not keep_order:
            self.rng.shuffle(rest)
        columns = [first, *rest]
        header = [name if keep_order else self.case(name) if name[-1] not in ")]" else name for name, _ in columns]
        rows = [list(row) for row in zip(*(cells for _, cells in columns))]
        rows.insert(self.rng.randint(0, len(rows)), [])
        return [*self.rng.choice([[], [["Week of the 14th"], []]]), header, *rows]

    def write(self, folder, sheets):
        names = self.rng.sample(list(sheets), len(sheets))
        if self.in_workbook:
            return write_workbook(folder / "a.xlsx", {f"Sheet{at}": sheets[name] for at, name in enumerate(names)})
        return [write_csv(folder / f"{name}.csv", sheets[name], self.separator) for name in names]


def shift_sheets(shift, writer):
    tasks, robots = shift["tasks"], shift["robots"]
    names = ["Duration"] if shift["one_duration"] else robots
    durations = [
        writer.column(name, cells, MINUTES, writer.time) for name, cells in zip(names, zip(*shift["duration"]))
    ]
    needs = ["; ".join(f"{skill} x{count}" for skill, count in each.items()) for each in shift["needs"]]
    task_columns = [
        ("Task", tasks),
        *durations,
        *writer.points("", shift["location"], writer.length),
        writer.column("Safety radius", shift["radius"], METRES),
        ("Required skills", needs),
        ("Robots needed", shift["team_size"]),
        writer.instants("Earliest start", shift["release"]),
        writer.instants("Due by", shift["deadline"]),
        writer.instants("Soft deadline", shift["soft_deadline"]),
        ("Value", shift["value"]),
    ]
    robot_columns = [
        ("Robot", robots),
        writer.column("Speed", shift["speed"], METRES_A_MINUTE),
        *writer.points("Home ", shift["home"]),
        ("Skills", [", ".join(each) for each in shift["skills"]]),
        writer.instants("Shift start", shift["available"]),
        writer.instants("Shift end", shift["shift_end"]),
    ]
    settings = {f"{term} weight": writer.number(weight) for term, weight in shift["objective"].items()}
    settings["Return home"] = "Yes" if shift["return_home"] else "No"
    sheets = {"settings": writer.sheet([("Setting", list(settings)), ("Value", list(settings.values()))])}
    if shift["waits"] and writer.rng.random() < 0.5:
        later, earlier, delays = zip(*shift["waits"])
        columns = [("Predecessor", [tasks[at] for at in earlier]), ("Successor", [tasks[at] for at in later])]
        sheets["order"] = writer.sheet([*columns, writer.column("Lag", delays, MINUTES)])
    else:
        lists = {task: f"{tasks[after]}+{delay} min" for task, after, delay in shift["waits"]}
        task_columns.append(("Depends on", [lists.get(task) for task in range(len(tasks))]))
    if shift["distance"]:
        stops = [*tasks, *robots]
        if writer.rng.random() < 0.5:
            columns = [("From (m)", stops), *zip(stops, zip(*shift["distance"]))]
            sheets["ways"] = writer.sheet(columns, keep_order=True)
        else:
            ends = [("From", [a for a in stops for _ in stops]), ("To", stops * len(stops))]
            sheets["ways"] = writer.sheet(
                [*ends, writer.column("Distance", np.ravel(shift["distance"]).tolist(), METRES)]
            )
            shift["distance"] = floyd_warshall(np.array(shift["distance"])).tolist()  # a list is of lanes
    return sheets | {"work": writer.sheet(task_columns), "crew": writer.sheet(robot_columns)}


@pytest.mark.parametrize("seed", range(60))
def test_a_schedule_in_any_units_and_layout_reads_back(tmp_path, seed):
    rng = random.Random(seed)
    shift = random_shift(rng)
    writer = Writer(rng, in_workbook=seed % 2 == 0)
    problem = lm.read(writer.write(tmp_path, shift_sheets(shift, writer)))
    minutes, metres = MINUTES[writer.time], METRES[writer.length]

    def same(found, expected, scale, absent=np.inf):
        expected = np.nan_to_num(np.array(expected, np.float64), nan=absent)
        np.testing.assert_allclose(found * scale, np.broadcast_to(expected, found.shape), rtol=1e-9, atol=1e-9)

    assert (list(problem.tasks), list(problem.robots)) == (shift["tasks"], shift["robots"])
    assert problem.time_unit == writer.time
    if writer.patterns is not None:
        assert problem.time_origin == (writer.origin if writer.patterns is DATES else writer.origin.time()).isoformat()
    same(problem.duration, np.array(shift["duration"])[:, : 1 if shift["one_duration"] else None], minutes)
    for name in ("deadline", "soft_deadline", "shift_end", "available"):
        same(getattr(problem, name), shift[name], minutes)
    same(problem.release, shift["release"], minutes, absent=0)
    for name in ("location", "home", "radius"):
        same(getattr(problem, name), shift[name], metres)
    same(problem.speed, shift["speed"], metres / minutes)
    same(problem.value, shift["value"], 1)
    if shift["distance"]:
        same(problem.distance, shift["distance"] * (1 - np.eye(len(shift["distance"]))), metres)
    assert [(task, after, round(delay * minutes, 6)) for task, after, delay in problem.waits] == shift["waits"]
    assert [list(held) for held in problem.skills] == shift["skills"]
    assert [dict(problem.needs_of(task)) for task in range(problem.shape[0])] == shift["needs"]
    assert list(problem.team_size or [None] * problem.shape[0]) == shift["team_size"]
    assert (problem.return_home, problem.objective.stated()) == (shift["return_home"], shift["objective"])


@pytest.mark.parametrize("seed", range(30))
def test_an_assignment_as_pairs_or_matrices_reads_back(tmp_path, seed):
    rng = random.Random(seed)
    writer = Writer(rng, in_workbook=seed % 2 == 0)
    agents, tasks = ["Alice", "Drone 2", "Zoë"], ["North", "C2", "Río", "007"]
    probability = np.array([[rng.randint(1, 99) / 100 for _ in tasks] for _ in agents])
    cost = np.array([[rng.randint(1, 60) for _ in tasks] for _ in agents], np.float64)
    capacity, reward = [rng.randint(60, 200) for _ in agents], [rng.randint(1, 9) for _ in tasks]
    chances = rng.choice([writer.number, lambda chance: f"{chance:.0%}"])
    sheets = {
        "fleet": writer.sheet([("Agent", agents), writer.column("Capacity", capacity, MINUTES, writer.time)]),
        "cells": writer.sheet([("Task", tasks), ("Reward", reward)]),
    }
    if seed % 3 == 0:
        pairs = [("Agent", [agent for agent in agents for _ in tasks]), ("Task", tasks * len(agents))]
        figures = [("Probability", [*map(chances, probability.ravel())]), writer.column("Cost", cost.ravel(), MINUTES)]
        sheets["pairs"] = writer.sheet([*pairs, *figures])
    else:
        for corner, matrix, cell in (
            (rng.choice([None, "Probability"]), probability, chances),
            ("Cost (min)", cost, int),
        ):
            down, across, values = rng.choice([(agents, tasks, matrix.T), (tasks, agents, matrix)])
            columns = [(corner, down), *((name, [*map(cell, column)]) for name, column in zip(across, values))]
            sheets[f"matrix {len(sheets)}"] = writer.sheet(columns, keep_order=True)
    problem = lm.read(writer.write(tmp_path, sheets))
    assert (list(problem.agents), list(problem.tasks), problem.reward.tolist()) == (agents, tasks, reward)
    np.testing.assert_allclose(problem.probability, probability)
    np.testing.assert_allclose(problem.capacity * MINUTES[writer.time], capacity)
    np.testing.assert_allclose(problem.cost * MINUTES[writer.time], cost)
