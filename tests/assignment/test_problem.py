from dataclasses import FrozenInstanceError, replace

import h5py
import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.assignment.family import ASSIGNMENT
from lightning_magnet.datasets import store
from lightning_magnet.datasets.config import DataConfig
from lightning_magnet.datasets.labelling import label
from lightning_magnet.planning.reading import problem_from_dict
from tests.support import assignment

MISSION = lm.AssignmentProblem(
    [2, 1], [5, 3, 8], [[0.6, 0.2, 0.5], [0, 0.9, 0.4]], agents=["a", "b"], tasks=["x", "y", "z"]
)


def test_the_objective_is_the_expected_reward():
    verdict = lm.check(MISSION, [{"agent": "a", "task": "z", "attempts": 2}, {"agent": "b", "task": "z"}])
    assert verdict.feasible and verdict.objective == approx(8 * (1 - 0.5 * 0.5 * 0.6))


def test_the_checker_names_each_broken_constraint():
    verdict = lm.check(MISSION, [{"agent": "a", "task": "x", "attempts": 3}, {"agent": "b", "task": "x"}])
    assert verdict.violations == ("agent 'b' cannot do task 'x'", "agent 'a' spends 3, but its capacity is 2")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"probability": [[0.5]]}, r"probability must be agents by tasks \(1 x 2\), but is 1 x 1"),
        ({"probability": [[0.5, np.nan]]}, "probability of agent 0 and task 1 is nan"),
        ({"probability": [[0.5, 1.2]]}, "is 1.2, but must lie between 0 and 1"),
        ({"cost": [[-1, 1]]}, "cost of agent 0 and task 0 is -1.0, but must not be negative"),
        ({"cost": [[1, 0]]}, "cost of agent 0 and task 1 is 0 and success is not certain"),
        ({"reward": [1, "2"]}, r"reward\[1\] is '2'"),
        ({"reward": [1, True]}, r"reward\[1\] is True"),
        ({"reward": [1, None]}, r"reward\[1\] is empty"),
        ({"capacity": [np.inf]}, "capacity of agent 0 is inf"),
        ({"capacity": [1e9], "probability": [[1e-9, 0]]}, "past the limit"),
        ({"tasks": ["x", "x"]}, "'x' 2 times"),
        ({"rewards": [1, 2]}, "Did you mean 'reward'"),
        ({"version": 2}, "format version is 2"),
    ],
)
def test_bad_fields_are_refused_by_place_and_cause(change, message):
    with pytest.raises(lm.InputError, match=message):
        problem_from_dict({"capacity": [1], "reward": [1, 2], "probability": [[0.5, 0.5]]} | change)


def test_a_huge_dense_problem_is_refused_before_it_is_built():
    with pytest.raises(lm.InputError, match="past the limit"):
        lm.AssignmentProblem(np.ones(100_000), np.ones(100_000))


@pytest.mark.parametrize(
    "problem", [MISSION, assignment("spatial"), lm.AssignmentProblem(np.ones(12), np.ones(12), np.eye(12) / 2)]
)
def test_dense_and_sparse_json_forms_round_trip(problem):
    again = problem_from_dict(problem.to_dict())
    assert np.array_equal(again.probability, problem.probability) and np.array_equal(again.cost, problem.cost)
    assert again.agents == problem.agents


def test_generators_draw_what_their_kind_says():
    drawn = {kind: assignment(kind, (60, 60)) for kind in ASSIGNMENT.generators}
    assert set(drawn["discrete"].capacity) == {1, 2, 3} and (drawn["discrete"].cost == 1).all()
    assert drawn["low-probability"].probability.max() <= 0.3
    assert np.corrcoef(drawn["correlated"].pairs.cost, drawn["correlated"].pairs.probability)[0, 1] > 0.9
    assert (drawn["spatial"].probability == 0).mean() == approx(0.4, abs=0.03)
    assert assignment(seed=1).to_dict() == assignment(seed=1).to_dict() != assignment(seed=2).to_dict()


def test_the_unit_cost_format_is_read_whole_or_refused(tmp_path):
    path, text = tmp_path / "wta.txt", "2 2 3\n10\n20\n0 0 0.1\n0 1 0.2\n1 0 0.3\n1 1 0.4\n"
    path.write_text(text)
    assert lm.read(path).to_dict() == lm.AssignmentProblem([3, 3], [10, 20], [[0.1, 0.2], [0.3, 0.4]]).to_dict()
    path.write_text(text[:-8])
    with pytest.raises(lm.InputError, match=r"line 6: .* 3 of 4"):
        lm.read(path)


def test_hdf5_objectives_are_recomputed_and_float32_plans_still_fit(tmp_path):
    parts = {"data/V": [4, 8], "data/W": [1], "data/C": [[1 / 3, 1 / 3]], "data/P_success": [[0.5, 0.5]]}
    with h5py.File(tmp_path / "set.h5", "w") as file:
        file["keys"] = [b"7"]
        for name, values in (parts | {"labels/optimal_point": [[1.0000001, 1.9999999]]}).items():
            file[f"{name}/7"] = np.float32(values)
    path = label(ASSIGNMENT, DataConfig(source=str(tmp_path / "set.h5"), root=str(tmp_path)))
    (example,) = store.load(path, ASSIGNMENT)
    assert (example.objective, example.solver, example.status) == (approx(2 + 6), "given", "feasible")


def test_replanning_spends_only_what_is_left_on_open_tasks():
    made = [{"agent": "a", "task": "z", "attempts": 1}]
    failed, succeeded = lm.replan(MISSION, made), lm.replan(MISSION, made, done=["z"], lost=["b"])
    assert failed.objective == approx(8 * 0.5 + 3 * 0.9)
    assert succeeded.rows == [{"agent": "a", "task": "x", "attempts": 1}]
    assert succeeded.to_dict()["kept"] == made and lm.check(MISSION, succeeded).objective == approx(4 + 3)


def test_a_second_replanning_from_a_csv_plan_knows_the_first_attempts(tmp_path):
    lm.save(lm.replan(MISSION, [{"agent": "a", "task": "z"}]), tmp_path / "plan.csv")
    assert lm.replan(MISSION, tmp_path / "plan.csv").rows == []


@pytest.mark.parametrize(
    "change",
    [
        {"capacity": [4, 4]},
        {"reward": [1, 2, 3]},
        {"probability": [[0.1, 0, 0.3], [0.4, 0.5, 0.6]]},
        {"cost": [[3, 2, 1], [1, 1, 1]]},
        {"agents": ["c", "d"]},
        {"tasks": ["u", "v", "w"]},
        {"presence": [0.1, 0.2, 0.3]},
        {"capacity": [1], "probability": [[0.5, 0.5, 0.5]], "cost": [[1, 2, 3]]},
    ],
)
def test_replace_gives_what_the_constructor_gives(change):
    given = {
        "capacity": [2, 1],
        "reward": [5, 3, 8],
        "probability": MISSION.probability,
        "cost": [[2, 3, 4], [1, 5, 6]],
    }
    assert (
        replace(lm.AssignmentProblem(**given), **change).to_dict() == lm.AssignmentProblem(**given | change).to_dict()
    )


def test_replace_validates_again_and_the_original_is_frozen():
    with pytest.raises(lm.InputError, match="capacity of agent 'b'"):
        replace(MISSION, capacity=[1, -1])
    with pytest.raises(lm.InputError, match="had 2 agents and 3 tasks"):
        replace(MISSION, capacity=[1, 1, 1], agents=None)
    with pytest.raises(lm.InputError, match="not both"):
        replace(MISSION, pairs=([0], [0], [0.5], [1]), cost=MISSION.cost)
    with pytest.raises(FrozenInstanceError):
        MISSION.capacity = np.ones(2)


def test_replace_keeps_a_sparse_problem_sparse():
    ones = np.ones(200_000)
    problem = lm.AssignmentProblem(ones, ones, pairs=([0, 7], [3, 1], [0.5, 0.25], [1, 1]))
    assert replace(problem, reward=2 * ones).pairs.probability.tolist() == [0.5, 0.25]
    assert replace(problem, pairs=([5], [6], [0.1], [1])).pairs.task.tolist() == [6]
