import json
import os
import signal

import pytest

import lightning_magnet as lm
from lightning_magnet.assignment.family import ASSIGNMENT
from lightning_magnet.datasets import store
from lightning_magnet.datasets.config import DataConfig
from lightning_magnet.datasets.labelling import label
from lightning_magnet.datasets.splits import load_splits
from lightning_magnet.scheduling.family import SCHEDULING
from tests.support import assignment, experiment, finish, interrupt, start, wait_until


@pytest.fixture
def data(tmp_path):
    return DataConfig(size=10, problems=["continuous:2-4x3", "spatial:3x5"], root=str(tmp_path / "data"), workers=1)


def test_labels_record_their_solver_status_bound_and_time(data):
    examples = store.load(label(ASSIGNMENT, data), ASSIGNMENT)
    assert [example.kind for example in examples] == ["continuous", "spatial"] * 5
    for example in examples:
        assert example.solver in ("highs", "mosek") and example.status == "optimal" and example.seconds > 0
        assert example.objective == pytest.approx(ASSIGNMENT.rules.check(example.problem, example.plan).objective)
        assert example.objective <= example.bound <= example.objective * 1.0001


def test_a_label_cut_short_is_an_incumbent(data):
    (example,) = store.load(
        label(ASSIGNMENT, data.changed(size=1, problems=["correlated"], time_limit=0.01)), ASSIGNMENT
    )
    assert (example.status, example.reference[1]) == ("feasible", "incumbent")


def test_the_cache_key_is_what_determines_the_labels(data):
    path = label(ASSIGNMENT, data)
    assert label(ASSIGNMENT, data.changed(batch_size=2, workers=2, split=[0.8, 0.1, 0.1])) == path
    changes = [
        {"seed": 1},
        {"size": 3},
        {"solver": "search", "time_limit": "default"},
        {"time_limit": 9.0},
        {"problems": ["discrete:2x2"]},
    ]
    assert len({path, *(label(ASSIGNMENT, data.changed(**change)) for change in changes)}) == 6


def test_splits_are_seeded_disjoint_and_60_20_20(data):
    splits = [[example.index for example in part] for part in load_splits(ASSIGNMENT, data)[:3]]
    assert list(map(len, splits)) == [6, 2, 2] and sorted(index for part in splits for index in part) == list(range(10))
    assert splits == [[example.index for example in part] for part in load_splits(ASSIGNMENT, data)[:3]]


def test_generated_scheduling_datasets_hold_only_feasible_problems(data):
    examples = store.load(label(SCHEDULING, data.changed(size=40, problems=["standard:12x6"])), SCHEDULING)
    assert [example.status for example in examples] == ["optimal"] * 40


def test_own_problems_keep_their_plans_and_the_rest_are_solved(tmp_path, data):
    folder = tmp_path / "mine"
    folder.mkdir()
    for name, seed in (("a", 0), ("b", 1)):
        (folder / f"{name}.json").write_text(json.dumps(assignment(shape=(3, 3), seed=seed).to_dict()))
    lm.save(lm.solve(lm.read(folder / "a.json"), "quiz"), folder / "a.plan.csv")
    line = {"capacity": [1], "reward": [2], "assignment": [{"agent": 0, "task": 0}]}
    (folder / "c.jsonl").write_text(json.dumps(line) + "\n\n")
    data = data.changed(source=str(folder), solver="highs")
    assert [example.solver for example in store.load(label(ASSIGNMENT, data), ASSIGNMENT)] == [
        "given",
        "highs",
        "given",
    ]
    (folder / "c.jsonl").write_text(json.dumps(line | {"capacity": [0.5]}))
    with pytest.raises(lm.InputError, match=r"c\.jsonl: line 1: the plan is infeasible"):
        label(ASSIGNMENT, data)


def test_a_killed_labelling_leaves_no_process_and_loses_no_label(tmp_path):
    words = [
        "label",
        experiment("magnet-gcn"),
        f"data.root={tmp_path}",
        "data.size=30",
        "data.solver=search",
        "data.time_limit=0.1",
    ]
    process = start(*words, "data.workers=2", env=os.environ | {"OMP_NUM_THREADS": "2"})
    wait_until(lambda: any(path.read_text().count("\n") >= 4 for path in tmp_path.glob("*/labels.jsonl")), process)
    assert interrupt(process, signal.SIGKILL)
    (journal,) = tmp_path.glob("*/labels.jsonl")
    finished = [json.loads(line) for line in journal.read_text().split("\n")[:-1]]
    with journal.open("a") as file:
        file.write('{"index": 29, "kind": "cut of')
    examples = store.load(type(tmp_path)(finish(start(*words))[0].strip()), ASSIGNMENT)
    assert [example.index for example in examples] == list(range(30)) and len(finished) < 30
    assert all(examples[record["index"]].seconds == record["seconds"] for record in finished)
