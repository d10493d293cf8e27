"""Shuffling the rows, the columns and the files gives the same problem, or the same refusal to read it."""

import json
import random

import pytest

import lightning_magnet as lm
from tests.files.sheets import write_csv

NAMES = ["Weld", "Count", "Charge battery", "Total station", "Load and go", "7", "12", "Paint", "Sand"]
SHIFTS = ["06:00-14:00", "14:00-22:00", "22:00-06:00", "08:00-16:00", "00:00-08:00", "16:00-24:00", "02:00-10:00", ""]


def table(columns):
    return [list(columns), *map(list, zip(*columns.values()))]


def random_schedule(rng):
    tasks = rng.sample(NAMES, rng.randint(2, 6))
    robots = ["Drone", "Rover", "AMR 2"]

    def cells(
        *choices,
    ):
        return rng.choices(choices, k=len(tasks))

    optional = {
        "ID": [f"T{at}" for at in range(len(tasks))],
        "#": list(range(101, 101 + len(tasks))),
        "After": ["", *(rng.choice(["", name, f"{name}+5 min"]) for name in tasks[:-1])],
        "Window": cells("", "09:00-13:00", "15:00-21:30", "23:00-01:00"),
        "Skills": cells("", "Lift", "camera; lift x2"),
        "Value": cells("", 3, 8),
        "Optional": cells("", "yes", "no"),
        "Notes": cells("", "see permit"),
    }
    columns = {"Task": tasks, "Drone": cells("20 min", "1 h", "90 s"), "Rover (h)": cells(1, 2, "-", "30 min")}
    columns |= {"AMR 2 (min)": cells(5, 17, "")} | {key: each for key, each in optional.items() if rng.random() < 0.6}
    fleet = {"Robot": robots, "Shift": rng.choices(SHIFTS, k=3), "Skills": ["lift", "LIFT; camera", ""]}
    return {"tasks": table(columns), "robots": table(fleet)}


def random_job_shop(rng):
    steps = [(job, step) for job in ("J1", "J2", "J3") for step in (10, 20, 30)]
    rows = [[*step, machine, rng.randint(1, 9)] for step in steps for machine in rng.sample("ABC", rng.randint(1, 2))]
    return {"operations": [["Job", rng.choice(["Operation", "Step"]), "Machine", "Duration"], *rows]}


def random_assignment(rng):
    agents, tasks = ["Drone 1", "Rover", "Ann"], rng.sample(NAMES, 4)
    capacities = [rng.choice(["2 h", "90 min"]) for _ in agents]
    sheets = {
        "agents": table({"Agent": agents, "Capacity": capacities}),
        "tasks": table({"Task": tasks, "Reward": [rng.randint(1, 99) for _ in tasks]}),
    }

    def chance():
        return rng.choice(["0.25", "60%", "-", "0.9"])

    if rng.random() < 0.5:
        rows = [[agent, task, chance(), rng.choice(["1 h", "20 min"])] for agent in agents for task in tasks]
        return sheets | {"pairs": [["Agent", "Task", "Probability", "Cost"], *rows]}
    return sheets | {
        "Probability": table({"Agent": agents} | {task: [chance() for _ in agents] for task in tasks}),
        "Cost (min)": table({"Task": tasks} | {agent: [rng.randint(5, 60) for _ in tasks] for agent in agents}),
    }


def shuffled(rng, rows):
    order = rng.sample(range(len(rows[0])), len(rows[0]))
    return [[row[at] for at in order] for row in (rows[0], *rng.sample(rows[1:], len(rows) - 1))]


def by_name(problem):
    """Every fact of a problem, with names in place of positions."""
    if isinstance(problem, lm.AssignmentProblem):
        return {
            (agent, task): (problem.capacity[i], problem.reward[j], problem.probability[i, j], problem.cost[i, j])
            for i, agent in enumerate(problem.agents)
            for j, task in enumerate(problem.tasks)
        }
    fields = problem.to_dict()
    facts = {
        (task, robot): problem.duration[i, j]
        for i, task in enumerate(problem.tasks)
        for j, robot in enumerate(problem.robots)
    }
    del fields["duration"]
    facts["skills"] = dict(zip(problem.robots, fields.pop("skills", ())))
    facts["needs"] = dict(zip(problem.tasks, fields.pop("needs", ())))
    return facts | {
        key: sorted(map(json.dumps, each)) if isinstance(each, list) else each for key, each in fields.items()
    }


def outcome(folder, sheets):
    try:
        return by_name(lm.read([write_csv(folder / f"{name}.csv", rows) for name, rows in sheets]))
    except lm.InputError:
        return None


@pytest.mark.parametrize(("draw", "count"), [(random_schedule, 40), (random_job_shop, 10), (random_assignment, 30)])
def test_the_order_of_rows_columns_and_files_changes_nothing(tmp_path, draw, count):
    read = 0
    for seed in range(count):
        rng = random.Random(seed)
        sheets = list(draw(rng).items())
        expected = outcome(tmp_path, sheets)
        read += expected is not None
        for _ in range(3):
            mixed = [(name, shuffled(rng, rows)) for name, rows in rng.sample(sheets, len(sheets))]
            assert outcome(tmp_path, mixed) == expected, mixed
    assert read > 0.7 * count
