"""Loads, batteries and teams of any size: the checker, the proofs and the bounds against an enumeration."""

import math
import random
from dataclasses import replace
from functools import cache
from itertools import islice, pairwise

import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.constraints.ways import Slots
from lightning_magnet.scheduling.data.partial_schedule import NOBODY
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.bounds.lower_bounds import least_dropped, least_travel, lower_bound
from lightning_magnet.scheduling.solvers.bounds.overload import overload
from lightning_magnet.scheduling.solvers.bounds.robots import Why, least_robots
from lightning_magnet.scheduling.solvers.cp_sat import queries as cp_sat
from lightning_magnet.scheduling.solvers.ruin_recreate.search import no_schedule
from tests.scheduling.fleet_oracle import best_of_fleet, can_be_carried, fleet_fields, queue_fields
from tests.scheduling.oracle import by_dropped_value, leg_time, rows

# Two take seconds to enumerate. The last ones have a battery with no charger, and a team's member that carries nothing.
SEEDS = [seed for seed in range(120) if seed not in (29, 40)] + [827, 833]


@cache
def enumerated(draw, seed):
    fields = draw(seed)
    return lm.SchedulingProblem(**fields), best_of_fleet(fields)


def battery(robot, capacity, **more):
    return {"robot": robot, "capacity": capacity, "charge_rate": 1, **more}


def stops(*entries):
    return [dict(zip(("robot", "charger", "start", "finish"), entry)) for entry in entries]


def assert_proved(problem, method, best):
    result = lm.solve(problem, method, time_limit=None)
    assert result.status == ("infeasible" if best is None else "optimal")
    if best is None:
        assert result.conflict
    else:
        assert (result.dropped_value or 0, result.objective, result.bound) == approx((*best, best[1]), 2e-6, 1e-7)


# The checker.


def bare(fields):
    """With no limits of time, and no conflicts."""
    limits = "deadlines", "releases", "available", "shift_ends", "waits", "places", "safety_radius"
    return {key: value for key, value in fields.items() if key not in limits} | {"share_locations": True}


def test_the_checker_accepts_just_the_loads_that_can_be_carried():
    verdicts = []
    for seed in range(40):
        fields = bare(fleet_fields(seed, ["loads", "any teams"] if seed % 2 else ["loads"]))
        problem = lm.SchedulingProblem(**fields)
        choices = [steps for _, some in by_dropped_value(fields) for steps in some]
        for steps in random.Random(seed).sample(choices, min(15, len(choices))):
            plan = rows(*((task, robot, 1000 * (1 + at)) for at, (task, team) in enumerate(steps) for robot in team))
            verdicts.append(lm.check(problem, plan).feasible)
            assert verdicts[-1] == can_be_carried(fields, steps)
    assert 0.2 < np.mean(verdicts) < 0.8


def least_spare_charge(fields, battery, halts):
    """`halts` has each place of a route with the time spent there."""
    robot, tasks = battery["robot"], len(fields["duration"])
    home = tasks + robot, 0
    charge = least = battery["charge"]
    for (origin, _), (target, stay) in pairwise([home, *halts, home] if fields.get("return_home") else [home, *halts]):
        time = leg_time(fields, robot, origin, target)
        charge -= time * battery["per_time"] + (time and time * fields["speed"][robot] * battery["per_distance"])
        charge -= stay * battery["per_time"] * (target < tasks)
        least = min(least, charge)
        charge = min(battery["capacity"], charge + stay * battery["charge_rate"] * (target >= tasks))
    return least - battery["reserve"]


def test_the_checker_accepts_just_the_routes_that_keep_their_reserves():
    verdicts = []
    for seed in range(60):
        rng = random.Random(seed)
        fields = bare(fleet_fields(seed, ["batteries"]))
        problem = lm.SchedulingProblem(**fields)
        for steps in islice(next(by_dropped_value(fields))[1], 4):
            plan, halts = [], {each["robot"]: [] for each in fields["batteries"]}
            for at, (task, team) in enumerate(steps, 1):
                for robot in set(team) & set(halts):
                    for charger in range(len(problem.chargers)):
                        if rng.random() < 0.6:
                            start, length = 10_000 * at + 1000 * charger + 100 * robot, rng.uniform(0, 20)
                            plan += stops((robot, charger, start, start + length))
                            halts[robot].append((sum(problem.shape) + charger, length))
                    halts[robot].append((task, max(fields["duration"][task][member] for member in team)))
                plan += rows(*((task, robot, 10_000 * at + 5000) for robot in team))
            verdicts.append(lm.check(problem, plan).feasible)
            spare = [least_spare_charge(fields, each, halts[each["robot"]]) for each in fields["batteries"]]
            assert verdicts[-1] == (min(spare) > -1e-9)
    assert 0.2 < np.mean(verdicts) < 0.8


@pytest.mark.parametrize("slots", [1, 2])
def test_the_checker_counts_the_robots_at_a_charger_at_every_moment(slots):
    problem = lm.SchedulingProblem(
        [[1] * 3], batteries=[battery(at, 5) for at in range(3)], chargers=[{"slots": slots}]
    )
    rng = random.Random(slots)
    for _ in range(40):
        spans = [sorted(rng.choices(range(5), k=2)) for _ in range(3)]
        plan = rows((0, 0, 9)) + stops(*((robot, 0, *span) for robot, span in enumerate(spans)))
        most = max(sum(start <= moment < finish for start, finish in spans) for moment in range(5))
        assert lm.check(problem, plan).feasible == (most <= slots)


# Proofs.


@pytest.mark.parametrize(("method", "seeds"), [("cp-sat", SEEDS[:70]), ("exact", SEEDS[70:]), ("auto", SEEDS[:40])])
def test_the_proved_optimum_is_that_of_enumeration(method, seeds):
    for seed in seeds:
        problem, best = enumerated(fleet_fields, seed)
        assert_proved(problem, method, best)


@pytest.mark.parametrize("method", ["cp-sat", "exact"])
def test_robots_that_queue_for_a_slot_are_proved_too(method):
    for seed in range(1, 14):
        problem, best = enumerated(queue_fields, seed)
        assert_proved(problem, method, best)


def assert_not_cut_off(problem, best):
    """A model that is too strict can still lead to the best plan, so its own bound is held against the optimum."""
    data = ProblemData.of(problem)
    optimum = best[1] / float(data.scale.to_time(1.0))
    worse = replace(
        no_schedule(data),
        objective=2 * optimum + data.objective.usual_cost(10 * data.unit),
        robot=np.full(data.visit_count.sum(), NOBODY),
    )
    for slots in set(cp_sat.views_of_slots(data)) - {Slots.KEPT}:
        asked = {"dropped_value": best[0] + 1e-8, "least": 0.0, "known": worse, "tolerance": 1e-6 * worse.objective}
        assert cp_sat.minimise(data, lm.Options(), **asked, effort=None, slots=slots).bound <= optimum + 1e-7


def test_no_model_that_gives_a_bound_cuts_off_the_optimum():
    for draw, seeds in ((fleet_fields, SEEDS), (queue_fields, range(1, 14))):
        for problem, best in (enumerated(draw, seed) for seed in seeds):
            if best is not None:
                assert_not_cut_off(problem, best)


def test_three_robots_take_turns_at_two_slots():
    batteries = [battery(robot, 2, charge=0, per_time=2) for robot in range(3)]
    problem = lm.SchedulingProblem(np.where(np.eye(3), 1, np.inf), batteries=batteries, chargers=[{"slots": 2}])
    assert_proved(problem, "exact", (0, 3 * 2 / 2 + 1))


def test_a_robot_gives_up_its_slot_to_one_that_is_in_a_hurry():
    problem = lm.SchedulingProblem(
        [[6, None], [None, 1]],
        available=[{"robot": 1, "time": 2}],
        deadlines=[{"task": 1, "time": 4}],
        batteries=[battery(robot, 6, charge=0, per_time=1) for robot in range(2)],
        chargers=[{"slots": 1}],
    )
    result = lm.solve(problem, "exact", time_limit=None)
    assert (result.status, result.objective) == ("optimal", approx(13))
    assert [stop["robot"] for stop in result.charging] == [0, 1, 0]


@pytest.mark.parametrize("start", [0, 1.8e9])
@pytest.mark.parametrize("rate", [1e-2, 1, 1e7])
def test_a_leg_may_pass_any_number_of_chargers_at_any_rate(rate, start):
    problem = lm.SchedulingProblem(
        [1],
        location=[[45, 0]],
        home=[[0, 0]],
        speed=[1],
        return_home=True,
        available=[{"robot": 0, "time": start}],
        batteries=[battery(0, 10, per_distance=1, charge_rate=rate)],
        chargers=[{"location": [x, 0]} for x in (30, 10, 40, 20)],
    )
    result = lm.solve(problem, "cp-sat", time_limit=None)
    assert (result.status, result.objective - start) == ("optimal", approx(91 + 80 / rate, abs=1e-5))
    assert [stop["charger"] for stop in result.charging] == [1, 3, 0, 2, 2, 0, 3, 1]


# Bounds.


def test_no_bound_passes_the_optimum_and_no_feasible_problem_is_overloaded():
    for problem, best in (enumerated(fleet_fields, seed) for seed in SEEDS):
        if best is not None:
            data = ProblemData.of(problem)
            assert overload(problem, data, Deadline()) == ()
            assert least_dropped(data) <= best[0] + 1e-9
            assert data.scale.to_time(lower_bound(problem, data, data.required, Deadline())) <= best[1] + 1e-7


def robots_needed(problem):
    data = ProblemData.of(problem)
    return least_robots(data, data.required, least_travel(data, data.required, Deadline()))


def alike(seed):
    """Three tasks or two shipments for three robots that are alike, on a matrix that has short cuts."""
    rng = random.Random(seed)
    tasks = rng.choice([3, 4])
    places = [*range(tasks), tasks, tasks, tasks]
    distance = np.random.default_rng(seed).choice([1, 2, 7], (tasks + 1, tasks + 1))[np.ix_(places, places)]
    return {
        "duration": [[rng.randint(0, 2)] * 3 for _ in range(tasks)],
        "location": [[task, 0] for task in range(tasks)],
        "speed": [1] * 3,
        "distance": distance.tolist(),
        "return_home": True,
        "releases": [{"task": task, "time": rng.randint(0, 6)} for task in range(tasks)],
        "deadlines": [{"task": task, "time": rng.randint(8, 13)} for task in range(tasks)],
        "shipments": [{"pickup": at, "dropoff": at + 1, "load": 2} for at in (0, 2) if tasks == 4],
        "deliveries": [{"task": task, "load": 2} for task in range(tasks) if rng.random() < 0.3],
        "payload": [rng.choice([3, 4])] * 3,
        "batteries": [battery(robot, 13, reserve=0, charge=13, per_time=1, per_distance=0) for robot in range(3)]
        * (seed % 2),
        "chargers": [],
        "objective": {"robots": 1},
    }


def test_the_bound_on_robots_is_true_and_mostly_met():
    met = []
    for seed in range(60):
        problem, best = enumerated(alike, seed)
        if best is not None:
            assert robots_needed(problem).robots <= best[1]
            met += [robots_needed(problem).robots == best[1]] * (best[1] > 1)
    assert len(met) >= 10
    assert np.mean(met) >= 0.7


def star(count, **more):
    """Tasks at a distance of 10 around the home of eight robots."""
    angles = np.linspace(0, 2 * math.pi, count, endpoint=False)
    location = 10 * np.column_stack([np.cos(angles), np.sin(angles)])
    fleet = {"speed": [1] * 8, "home": [[0, 0]] * 8, "return_home": True, "objective": {"robots": 1}}
    return lm.SchedulingProblem([1] * count, location=location, **fleet | more)


def deliveries(count, load):
    return [{"task": task, "load": load} for task in range(count)]


@pytest.mark.parametrize(
    ("problem", "robots", "why"),
    [
        (star(10, payload=10, deliveries=deliveries(10, 3)), 3, Why.PAYLOAD),
        (star(5, payload=10, deliveries=deliveries(5, 6)), 5, Why.APART),
        (star(6, deadlines=[{"task": task, "time": 20} for task in range(6)]), 6, Why.APART),
        (star(6, batteries=[battery(robot, 29, per_distance=1) for robot in range(8)]), 6, Why.APART),
        (star(20, batteries=[battery(robot, 4.5, per_time=1) for robot in range(8)], speed=[1e6] * 8), 5, Why.CHARGE),
    ],
)
def test_the_bound_on_robots_counts_loads_windows_and_charge(problem, robots, why):
    assert robots_needed(problem)[:2] == (robots, why)


def test_a_result_says_how_many_robots_are_needed():
    result = lm.solve(star(6, payload=10, deliveries=deliveries(6, 5)))
    since = "since fewer cannot carry all the deliveries from home"
    assert result.notes == (f"at least 3 robots are needed, {since}. This plan uses 3",)


# Conflicts.

MAST = lm.SchedulingProblem(
    [1, 1],
    tasks=["Mast 1", "Mast 9"],
    robots=["Drone 2"],
    location=[[3, 0], [30, 0]],
    home=[[0, 0]],
    speed=[1],
    return_home=True,
    batteries=[battery(0, 25, per_distance=1)],
    chargers=[{"location": [10, 0]}],
)


@pytest.mark.parametrize("on_lanes", [False, True])
def test_a_task_out_of_reach_is_named_with_its_robot(on_lanes):
    lanes = [
        {"from": a, "to": b, "distance": d}
        for a, b, d in [("Drone 2", "Mast 1", 3), ("Mast 1", "Dock", 7), ("Dock", "Mast 9", 20)]
    ]
    problem = replace(MAST, lanes=lanes, home=None, location=None, chargers=[{"name": "Dock"}]) if on_lanes else MAST
    assert lm.solve(problem).conflict[0] == (
        "robot 'Drone 2' cannot reach task 'Mast 9' and get back on one charge: that takes 40, and it has 25"
    )
    result = lm.solve(problem, do_what_fits=True)
    assert (result.dropped, least_dropped(ProblemData.of(result.problem))) == (("Mast 9",), 1)


def test_a_load_that_is_too_heavy_is_named_with_the_largest_payload():
    shipments = [{"pickup": "a", "dropoff": "b", "load": 40}]
    problem = lm.SchedulingProblem([1, 1], tasks=list("ab"), payload=[20, 30], shipments=shipments)
    assert lm.solve(problem).conflict == (
        "no robot can carry the load of 40 from task 'a' to task 'b': the largest payload is 30",
    )


def test_too_many_deliveries_are_weighed_without_a_search():
    assert lm.solve(star(300, payload=10, deliveries=deliveries(300, 1))).conflict == (
        "the 300 deliveries are on board from home and add up to 300, but the payloads of the 8 robots add up to 80",
    )


def test_a_conflict_names_the_slots_and_only_the_batteries_that_matter():
    problem = lm.SchedulingProblem(
        np.where(np.eye(3), 4, np.inf),
        deadlines=[{"task": task, "time": 9} for task in range(3)],
        batteries=[battery(robot, 4, charge=charge, per_time=1) for robot, charge in enumerate([0, 1, 4])],
        chargers=[{"name": "Dock", "slots": 1}],
    )
    assert set(lm.solve(problem, "exact").conflict) == {
        "charger 'Dock' takes one robot at a time",
        "robot 0 starts with a charge of 0 and charges at a rate of 1, up to 4",
        "robot 1 starts with a charge of 1 and charges at a rate of 1, up to 4",
        "task 0 must finish by 9",
        "task 1 must finish by 9",
    }
