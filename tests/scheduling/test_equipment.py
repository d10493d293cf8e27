"""The keys of loads, batteries and chargers."""

import dataclasses

import pytest

import lightning_magnet as lm
from lightning_magnet.planning.reading import problem_from_dict
from lightning_magnet.scheduling.subset import subset
from tests.scheduling.fleet_oracle import fleet_fields

BASE = {"duration": [1, 1, 1], "location": [[0, 1], [0, 2], [0, 3]], "speed": [1, 1]}
BATTERY = {"robot": 0, "capacity": 10}
SHIPMENT = {"pickup": 0, "dropoff": 1, "load": 1}


@pytest.mark.parametrize("seed", range(25))
def test_a_problem_is_the_same_through_json_replace_and_subset(seed):
    problem = problem_from_dict(fleet_fields(seed))
    form = problem.to_dict()
    assert problem_from_dict(form).to_dict() == form
    assert dataclasses.replace(problem).to_dict() == form
    for key in ("payload", "shipments", "deliveries", "batteries", "chargers", "share_locations", "distance"):
        assert subset(problem).to_dict().get(key) == form.get(key)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"payload": [1]}, "payload must be one number per robot"),
        ({"payload": [1, -1]}, "the payload of robot 1 is -1"),
        ({"shipments": [SHIPMENT | {"dropoff": 0}]}, "both the pickup and the drop-off"),
        ({"shipments": [SHIPMENT, SHIPMENT | {"pickup": 2}]}, r"shipments\[1\]: task 1 is in shipments\[0\] too"),
        ({"shipments": [{"pickup": 0, "dropoff": 1}]}, "'load' is missing"),
        ({"deliveries": [{"task": 0, "load": 1}] * 2}, "lists task 0 more than once"),
        ({"batteries": [BATTERY, BATTERY]}, "robot 0 has two batteries"),
        ({"batteries": [BATTERY | {"charge": 11}]}, "between its reserve of 0 and its capacity of 10"),
        ({"batteries": [BATTERY | {"per_distance": 1}], "speed": None, "robots": ["a"]}, "no speeds"),
        ({"batteries": [BATTERY], "chargers": [{"location": [0, 0]}]}, "no charge_rate"),
        ({"chargers": [{"name": "Dock"}]}, "charger 'Dock' has no location"),
        ({"chargers": [{"location": [0, 0], "slots": 0}]}, "slots is 0"),
        ({"chargers": [{"location": [0, 0, 0]}]}, "has 3 coordinates"),
        ({"chargers": [{"location": [0, 0], "node": "A"}]}, "there are no lanes"),
        ({"team_size": "all"}, 'a whole number or "any"'),
        ({"share_locations": True, "safety_radius": 1}, "Keep one"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(fields, message):
    with pytest.raises(lm.InputError, match=message):
        lm.SchedulingProblem(**(BASE | fields))


def test_in_a_matrix_with_no_homes_the_chargers_follow_the_tasks():
    problem = lm.SchedulingProblem(
        duration=[0, 0],
        speed=[1],
        distance=[[0, 12, 7], [12, 0, 8], [7, 8, 0]],
        batteries=[BATTERY | {"per_distance": 1, "charge_rate": 1}],
        chargers=[{"name": "Dock"}],
    )
    assert lm.solve(problem).objective == pytest.approx(7 + 5 + 8)
