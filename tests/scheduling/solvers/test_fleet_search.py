"""The search alone, with no CP-SAT behind it, on loads, batteries and teams of any size."""

import dataclasses

import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import seed_kernels
from lightning_magnet.planning.reading import problem_from_dict
from lightning_magnet.scheduling.constraints.checker import check
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.generators import GENERATORS
from lightning_magnet.scheduling.solvers.ruin_recreate.neighbours import neighbours_of
from lightning_magnet.scheduling.solvers.ruin_recreate.search import RuinAndRecreate, no_schedule
from tests.scheduling.fleet_oracle import best_of_fleet, fleet_fields

pytestmark = pytest.mark.bounds


def searched(problem, steps=10):
    """The checker's verdict on the search's best plan, or None. The search's own account of it must be the same."""
    data = ProblemData.of(problem)
    if data is None or not data.objective.possible.any():
        return None
    seed_kernels(0)
    search = RuinAndRecreate(data, neighbours_of(data, Deadline()), no_schedule(data))
    search.build()
    for step in range(steps):
        search.advance(step / steps, 0.0)
    if search.found[1] == np.inf:
        return None
    verdict = check(problem, search.best().schedule(data))
    assert verdict.violations == ()
    own = approx(data.scale.to_time(search.found[1]), rel=1e-6, abs=1e-6)
    has_choice_of_slots = (np.diff(data.batteries.first_slot) > 1).any()  # the final timing may choose better
    assert verdict.objective == own or (has_choice_of_slots and verdict.objective < own.expected)
    return verdict


def test_every_plan_of_mixed_problems_is_feasible_and_costs_what_the_search_says():
    verdicts = [searched(problem_from_dict(fleet_fields(seed, most_tasks=8)), steps=4) for seed in range(150)]
    assert sum(verdict is not None for verdict in verdicts) > 50


@pytest.mark.parametrize("kind", ["hospital", "drones", "deliveries", "shipments", "coalitions"])
def test_so_it_is_where_only_neighbours_are_tried(kind):
    assert searched(GENERATORS[kind].draw((90, 10), np.random.default_rng(0))) is not None


def test_it_nearly_always_finds_the_optimum_of_enumeration():
    hits = []
    for seed in range(60):
        fields = fleet_fields(seed, most_tasks=3)
        verdict = searched(problem_from_dict(fields))
        if verdict is not None:
            hits.append((verdict.dropped_value or 0, verdict.objective) == approx(best_of_fleet(fields), abs=1e-6))
    assert len(hits) > 25
    assert np.mean(hits) > 0.9


def on_a_line(tasks, chargers, robots=1, **more):
    battery = {"capacity": 10, "per_distance": 1, "charge_rate": 1}
    return lm.SchedulingProblem(
        duration=np.zeros(len(tasks)),
        location=[[x, 0] for x in tasks],
        share_locations=True,
        speed=np.ones(robots),
        home=np.zeros((robots, 2)),
        batteries=[{"robot": robot, **battery} for robot in range(robots)],
        chargers=[{"location": [x, 0], "slots": 1} for x in chargers],
        **more,
    )


def test_a_robot_passes_a_chain_of_chargers_and_takes_only_what_it_needs():
    assert searched(on_a_line([35], [9, 18, 27])).objective == approx(35 + 25)


def test_a_robot_charges_while_it_would_otherwise_wait():
    """It must reach the last task by 31, which leaves no time to charge after the first one's release."""
    windows = {"releases": [{"task": 0, "time": 20}], "deadlines": [{"task": 1, "time": 31}]}
    assert searched(on_a_line([6, 16], [5, 8], **windows)).objective == approx(31)


def test_two_robots_take_turns_at_one_slot():
    problem = dataclasses.replace(on_a_line([14], [7], robots=2), team_size=[2])
    assert searched(problem).objective == approx(7 + 4 + 4 + 7)


@pytest.mark.parametrize(("payload", "travel"), [(2, 11), (1, 27)])
def test_loads_share_a_ride_if_the_payload_allows(payload, travel):
    shipments = [{"pickup": 0, "dropoff": 2, "load": 1}, {"pickup": 1, "dropoff": 3, "load": 1}]
    problem = on_a_line([1, 2, 10, 11], [], payload=payload, shipments=shipments, objective={"travel": 1})
    assert searched(dataclasses.replace(problem, batteries=None)).objective == approx(travel)


def test_a_removal_of_one_end_puts_the_whole_shipment_back():
    problem = GENERATORS["hospital"].draw((12, 2), np.random.default_rng(0))
    trace = lm.Search(problem).repair([[1], [2], [4, 5]])
    assert [len(trace.result(at).rows) for at in range(3)] == [12, 12, 12]
