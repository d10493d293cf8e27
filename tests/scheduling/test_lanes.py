"""Lanes in a problem and in a live fleet."""

import dataclasses
import itertools
import json
import math
import pickle
import random

import numpy as np
import pytest

import lightning_magnet as lm
from lightning_magnet.planning.reading import problem_from_dict
from lightning_magnet.scheduling import lanes as lanes_module

# A one-way ring, with a two-way spur from the dock.
RING = [
    {"from": "Dock", "to": "J", "distance": 1},
    {"from": "J", "to": "A", "distance": 2, "one_way": True},
    {"from": "A", "to": "B", "distance": 3, "one_way": True},
    {"from": "B", "to": "J", "distance": 4, "one_way": True},
]


def on_the_ring(**changes):
    fields = {"tasks": ["B", "A"], "robots": ["R"], "speed": [1], "lanes": RING, "home_nodes": ["Dock"]}
    return lm.SchedulingProblem([5, 5], **fields | changes)


def random_lanes(rng, count=7):
    names = [f"N{at}" for at in range(count)]
    pairs = rng.sample(list(itertools.permutations(names, 2)), 11)
    return [(origin, target, rng.randint(0, 20), rng.random() < 0.4) for origin, target in pairs]


def by_relaxing(lanes):
    """Floyd and Warshall's method."""
    names = sorted({name for lane in lanes for name in lane[:2]})
    far = dict.fromkeys(itertools.product(names, names), math.inf)
    far |= {(target, origin): length for origin, target, length, one_way in lanes if not one_way}
    far |= {(origin, target): length for origin, target, length, _ in lanes}
    far |= {(name, name): 0 for name in names}
    direct = dict(far)
    for via, origin, target in itertools.product(names, repeat=3):
        far[origin, target] = min(far[origin, target], far[origin, via] + far[via, target])
    return names, direct, far


@pytest.mark.parametrize("seed", range(20))
def test_paths_are_the_shortest_in_any_order_of_the_lanes(seed, monkeypatch):
    monkeypatch.setattr(lanes_module, "_REMEMBERED", 20)  # so that rows are forgotten and found again
    rng = random.Random(seed)
    listed = random_lanes(rng)
    names, direct, far = by_relaxing(listed)
    lanes, shuffled = lm.Lanes(listed), lm.Lanes(rng.sample(listed, len(listed)))
    assert lanes.between(names, names).ravel().tolist() == list(far.values())
    assert lanes.to_rows() == shuffled.to_rows() == lm.Lanes(lanes.to_rows()).to_rows()
    for ends in rng.sample(list(far), 8):
        assert lanes.distance(*ends) == far[ends]
        if far[ends] < math.inf:
            assert lanes.path(*ends) == shuffled.path(*ends)
            assert sum(direct[step] for step in itertools.pairwise(lanes.path(*ends))) == far[ends]


def test_a_grid_of_thousands_of_junctions_has_city_block_distances():
    side = 60
    lanes = [(f"{x}.{y}", f"{x + 1}.{y}", 1) for x in range(side - 1) for y in range(side)]
    lanes += [(f"{x}.{y}", f"{x}.{y + 1}", 1) for x in range(side) for y in range(side - 1)]
    at = np.random.default_rng(0).integers(side, size=(30, 2))
    problem = lm.SchedulingProblem([1] * 30, speed=[1], lanes=lanes, task_nodes=[f"{x}.{y}" for x, y in at])
    np.testing.assert_array_equal(problem.distance, np.abs(at[:, None] - at).sum(axis=2))


def test_robots_go_round_a_one_way_ring():
    assert lm.solve(on_the_ring()).objective == 1 + 2 + 5 + 3 + 5
    assert lm.solve(on_the_ring(return_home=True)).objective == 16 + 4 + 1


def test_lanes_outlast_json_pickling_and_changes():
    problem = on_the_ring(nodes=[{"name": "J", "location": [1, 0]}], length_unit="ft")
    stored = problem.to_dict()
    assert "distance" not in stored
    for copy in (problem_from_dict(json.loads(json.dumps(stored))), pickle.loads(pickle.dumps(problem))):
        assert dataclasses.replace(copy).to_dict() == stored
        assert copy.lanes.path("B", "A") == ["B", "J", "A"]
        assert (copy.nodes, copy.length_unit) == ((("J", (1, 0)),), "ft")
    assert dataclasses.replace(problem, lanes=[*RING, ("B", "A", 1, True)]).distance[0, 1] == 1


def test_a_problem_without_lanes_stores_nothing_of_them():
    problem = lm.SchedulingProblem([1], location=[[0, 1]], speed=[2], length_unit="m")
    assert problem.to_dict() == {"version": 1, "duration": [1], "location": [[0, 1]], "speed": [2]}


def test_a_replan_without_a_robot_and_a_simulated_day_keep_the_lanes():
    both = on_the_ring(robots=["R", "S"], speed=[1, 1], home_nodes=["Dock", "Dock"])
    plan = [
        {"task": "A", "robot": "S", "start": 3, "finish": 8},
        {"task": "B", "robot": "S", "start": 11, "finish": 16},
    ]
    replanned = lm.replan(on_the_ring(), plan, now=9)
    assert replanned.objective == 9 + 1 + 2 + 3 + 5
    day = lm.simulate(both, "rule", overrun=0.1)
    assert replanned.problem.lanes.to_rows() == day.problem.lanes.to_rows() == both.lanes.to_rows()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"places": ["B", "Attic"]}, "no lane reaches task 'A': unknown node 'Attic'"),
        ({"home_nodes": ["Dok"]}, "no lane reaches the home of robot 'R': .* Did you mean 'Dock'"),
        ({"home_nodes": None, "home": [[0, 0]]}, "no lane reaches the home of robot 'R'"),
        ({"lanes": RING[:3]}, r"no way leads from 'B' \(task 'B'\) to 'A'"),
        ({"lanes": [RING[0] | {"one_way": True}, *RING[1:]], "return_home": True}, "to 'Dock' .the home of robot 'R'"),
        ({"lanes": [*RING, ("dock", "A", 1)]}, "both 'Dock' and 'dock'"),
        ({"lanes": [*RING, ("A", "B", 9)]}, r"lanes\[4\]: the lane from 'A' to 'B' is given in two ways"),
        ({"lanes": [{"from": "A", "to": "B"}]}, "'distance' is missing"),
        ({"lanes": [("A", "B", -1)]}, "must not be negative"),
        ({"lanes": None}, "home_nodes is given, but there are no lanes"),
        ({"nodes": [{"name": "Dok"}]}, "Did you mean 'Dock'"),
        ({"distance": np.ones((3, 3))}, "both distance and lanes"),
    ],
)
def test_what_does_not_fit_the_lanes_is_refused_by_name(changes, message):
    with pytest.raises(lm.InputError, match=message):
        on_the_ring(**changes)


def test_a_home_that_no_robot_returns_to_needs_no_way_back():
    assert on_the_ring(lanes=[RING[0] | {"one_way": True}, *RING[1:]]).distance[2].tolist() == [6, 3, 0]


def test_a_fleet_follows_the_lanes_and_refuses_what_is_off_them():
    fleet = lm.Fleet([lm.Robot("R", speed=0.5, node="Dock")], lanes=[*RING, ("A", "Pit", 1, True)])
    for task, message in [
        (lm.Task("t", 1, node="Attic"), "no lane reaches task 't'"),
        (lm.Task("t", 1, node="Pit"), r"no way leads from 'Pit' \(task 't'\) to 'Dock'"),
        (lm.Task("t", 1, location=(0, 0)), "has coordinates and no node"),
        (lm.Task("t", 1), "has no node or place"),
    ]:
        with pytest.raises(lm.InputError, match=message):
            fleet.add_task(task, now=0)
    fleet.add_task(lm.Task("first", 5, place="B"), now=0)
    assert fleet.decide(now=0).moves[0].start == (1 + 2 + 3) / 0.5
    fleet.start_task("first", now=12)
    fleet.finish_task("first", now=17)
    fleet.add_task(lm.Task("second", 5, node="A"), now=17)
    assert fleet.decide(now=17).moves[0].start == 17 + (4 + 2) / 0.5
