"""A problem that is written back reads as the same problem."""

import itertools
import random
from contextlib import suppress

import numpy as np
import openpyxl
import pytest

import lightning_magnet as lm
from tests.files.sheets import CASES
from tests.support import ROOT

TASK_NAMES = ["Seal", "Total", "=1+1", "007", "1.10", "Charge battery", "A + B", "Zoë, north", "10:30", "Count", "2"]
ROBOT_NAMES = ["Drone", "Ann", "Value", "Arm (left)", "@home", "R 2", "Notes", "7"]
SPOTS = ["Dock", "Ward 1", "Lift", "-5", "J"]


def meaning(problem):
    """What solvers and the checker see, taken from the problem's own accessors and not from the writer."""
    if isinstance(problem, lm.AssignmentProblem):
        stored = problem.to_dict()
        stored["pairs"] = [column.tolist() for column in problem.pairs]
        return stored | {"agents": problem.agent_names.labels(), "tasks": problem.task_names.labels()}
    tasks, robots = problem.shape
    stops = np.arange(tasks + robots)
    arrays = ("duration", "release", "deadline", "soft_deadline", "value", "available", "shift_end", "robots_needed")
    return {name: getattr(problem, name).tolist() for name in (*arrays, "radius", "has_home")} | {
        "names": (problem.task_names.labels(), problem.robot_names.labels()),
        "legs": problem.travel_time(np.arange(robots)[:, None, None], stops[:, None], stops).tolist(),
        "near": problem.near(stops[:tasks, None], stops[:tasks]).tolist(),
        "location": np.nan_to_num(problem.points[:tasks], nan=-1).tolist(),
        "places": list(problem.places or [None] * tasks),
        "waits": sorted(problem.waits),
        "needs": [dict(problem.needs_of(task)) for task in range(tasks)],
        "skills": list(problem.skills or [()] * robots),
        "lanes": problem.lanes and (list(problem.lanes), problem.task_nodes, problem.home_nodes),
        "nodes": [node for node in problem.nodes or () if node.location],
        "settings": (problem.objective, problem.return_home, problem.time_unit, problem.time_origin),
    }


def number(rng, most=100):
    return rng.choice([rng.randint(1, most), round(rng.uniform(1, most), 2), rng.uniform(1, most)])


def random_site(rng, tasks, robots):
    def points(count):
        return [[number(rng) - 50 for _ in range(axes)] for _ in range(count)]

    axes = rng.choice([2, 3])
    kind = rng.choice(["none", "lines", "matrix", "lanes"])
    has_homes = rng.random() < 0.7
    site = {"places": rng.choice([None, [rng.choice([None, *SPOTS]) for _ in range(tasks)]])}
    if kind == "lines" or rng.random() < 0.5:
        site["location"] = points(tasks)
        site["safety_radius"] = rng.choice([0, 20, [rng.choice([0, 30]) for _ in range(tasks)]])
        if kind != "lines" and tasks > 1:
            site["location"][0] = None
    if kind != "none":
        site["speed"] = rng.choice([[1] * robots, [number(rng) for _ in range(robots)]])
        site["return_home"] = has_homes and rng.random() < 0.5
    if kind == "lines" and has_homes:
        site["home"] = points(robots)
    if kind == "matrix":
        size = tasks + robots * has_homes
        site["distance"] = [[rng.choice([0, *[number(rng)] * 9]) for _ in range(size)] for _ in range(size)]
    if kind == "lanes":
        ring = itertools.pairwise([*SPOTS, SPOTS[0]])
        site["lanes"] = [(*ends, rng.choice([0, number(rng)]), rng.random() < 0.5) for ends in ring]
        site["lanes"].append(("J", "Store", 3))
        site["nodes"] = [{"name": name, "location": points(1)[0]} for name in rng.sample(SPOTS, rng.randint(0, 5))]
        site["task_nodes"] = [
            rng.choice([place, None]) or rng.choice(SPOTS) for place in site["places"] or [None] * tasks
        ]
        site["home_nodes"] = [rng.choice(SPOTS) if has_homes else None for _ in range(robots)]
    return site


def random_schedule(rng):
    def entries(what, count, key="time"):
        chosen = rng.sample(range(count), rng.choice([0, rng.randint(0, count)]))
        return [{what: at, key: rng.choice([0, 60, 1330, number(rng, 3000)])} for at in chosen]

    tasks, robots = rng.randint(1, 6), rng.randint(1, 3)
    by_robot = [[rng.choice([None, 0, *[number(rng)] * 3]) for _ in range(robots - 1)] + [5] for _ in range(tasks)]
    unit = rng.choice([None, "s", "min", "h"])
    skills = [rng.sample(["lift", "thermal camera"], rng.randint(0, 2)) for _ in range(robots)]
    held = sorted({skill for each in skills for skill in each})
    is_named = rng.random() < 0.8
    pairs = list(itertools.combinations(range(tasks), 2))
    return lm.SchedulingProblem(
        rng.choice([by_robot, [number(rng) for _ in range(tasks)]]),
        tasks=rng.sample(TASK_NAMES, tasks) if is_named else None,
        robots=rng.sample(ROBOT_NAMES, robots) if is_named else None,
        deadlines=entries("task", tasks),
        releases=entries("task", tasks),
        soft_deadlines=entries("task", tasks),
        values=entries("task", tasks, "value"),
        available=entries("robot", robots),
        shift_ends=entries("robot", robots),
        waits=[{"task": b, "after": a, "delay": rng.choice([0, number(rng)])} for a, b in pairs if rng.random() < 0.3],
        skills=skills,
        needs=[{skill: rng.randint(1, 2) for skill in held if rng.random() < 0.3} for _ in range(tasks)],
        team_size=[rng.choice([None, None, 2]) for _ in range(tasks)],
        objective=rng.choice([None, {"travel": 0.1}, {"makespan": 2, "lateness": number(rng)}]),
        time_unit=unit,
        time_origin=unit and rng.choice([None, "08:00:00", "22:30:00", "2027-03-01T06:00:00"]),
        length_unit=rng.choice([None, "ft"]),
        **random_site(rng, tasks, robots),
    )


def random_assignment(rng):
    agents, tasks = rng.randint(1, 4), rng.randint(1, 5)
    is_named = rng.random() < 0.8
    return lm.AssignmentProblem(
        capacity=[number(rng) for _ in range(agents)],
        reward=[number(rng) for _ in range(tasks)],
        probability=[[rng.choice([0, 0, 1, rng.random()]) for _ in range(tasks)] for _ in range(agents)],
        cost=[[number(rng) for _ in range(tasks)] for _ in range(agents)],
        agents=rng.sample(ROBOT_NAMES, agents) if is_named else None,
        tasks=rng.sample(TASK_NAMES[2:], tasks) if is_named else None,
        presence=rng.choice([None, [rng.random() / tasks for _ in range(tasks)]]),
    )


def written_back(problem, folder):
    lm.save(problem, folder / "understood.xlsx")
    return lm.read(folder / "understood.xlsx")


@pytest.mark.parametrize("seed", range(32))
def test_a_problem_of_any_features_reads_back_exactly(tmp_path, seed):
    rng = random.Random(seed)
    problem = random_schedule(rng) if seed % 8 else random_assignment(rng)
    assert meaning(written_back(problem, tmp_path)) == meaning(problem)


def test_the_examples_and_the_cases_read_back_exactly(tmp_path):
    sources = [*(ROOT / "examples").glob("*.xlsx"), *CASES.glob("workbooks/*"), *CASES.glob("travel/*")]
    problems = [lm.read([ROOT / "examples" / f"plant-inspection{end}.csv" for end in ("", "-robots")])]
    for source in sorted(sources):
        with suppress(lm.InputError):  # some cases are there to be refused
            problems.append(lm.read(source))
    assert len(problems) > 10
    for problem in problems:
        again = written_back(problem, tmp_path)
        assert meaning(again) == meaning(problem)
        assert getattr(again, "length_unit", None) == getattr(problem, "length_unit", None)


def test_the_workbook_has_plain_headings_clock_times_and_no_formulas(tmp_path):
    problem = lm.SchedulingProblem(
        [5],
        tasks=["=SUM(A1:A9)"],
        robots=["Rover"],
        places=["Ward"],
        deadlines=[{"task": 0, "time": 90}],
        speed=[30],
        lanes=[("Dock", "Ward", 25)],
        home_nodes=["Dock"],
        time_unit="min",
        time_origin="08:00:00",
        length_unit="ft",
    )
    lm.save(problem, tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    text = {sheet.title: [",".join(map(str, row)) for row in sheet.values] for sheet in book}
    assert text["Tasks"] == ["Task,Duration (min),Deadline,Location", "=SUM(A1:A9),5,09:30:00,Ward"]
    assert text["Robots"] == ["Robot,Speed (ft/min),Home", "Rover,30,Dock"]
    assert text["Lanes"] == ["From,To,Distance (ft)", "Dock,Ward,25"]
    assert book["Tasks"]["A2"].data_type == "s"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"duration": [[1], [None]]}, "task 1 has no duration on any robot"),
        ({"tasks": ["a", "b "]}, "'b ' under 'Task' would be read as 'b'"),
        ({"tasks": ["a", "b\x07"]}, "control characters"),
        ({"skills": [["a; b"], []]}, "the skill 'a; b'"),
        ({"location": [[0, 0], [1, 1]], "speed": [1, 1], "home": [[0, 0], None]}, "robot 1 has no home"),
        ({"time_unit": "h", "time_origin": "08:00:00+01:00"}, "has a time zone"),
    ],
)
def test_what_a_workbook_cannot_hold_is_refused_by_name_and_json_holds_it(tmp_path, fields, message):
    problem = lm.SchedulingProblem(**{"duration": [[1, 1], [2, 2]]} | fields)
    (tmp_path / "a.xlsx").write_text("old")
    with pytest.raises(lm.InputError, match=f"a workbook cannot hold this problem.*{message}"):
        lm.save(problem, tmp_path / "a.xlsx")
    assert (tmp_path / "a.xlsx").read_text() == "old"
    lm.save(problem, tmp_path / "a.json")
    assert lm.read(tmp_path / "a.json").to_dict() == problem.to_dict()


def test_the_command_prints_or_writes_and_spares_its_input(tmp_path, magnet):
    (tmp_path / "a.csv").write_text("Task,Ann,Floor\nSeal,5,2\n")
    options = ["--robots", "Ann", "--ignore", "Floor", "--time-unit", "min"]
    status, out, err = magnet("read", tmp_path / "a.csv", *options)
    assert status == 0 and "Duration (min)" in out and "Seal" in out and "Passed over: column 'Floor'" in err
    book = tmp_path / "a.xlsx"
    assert magnet("read", tmp_path / "a.csv", *options, "--output", book)[0] == 0
    assert lm.read(book).to_dict()["duration"] == [[5]]
    for output, message in [(book, "would overwrite the input"), (tmp_path / "b.csv", "file ending '.csv'")]:
        status, _, err = magnet("read", book, "--output", output)
        assert status == 2 and message in err
