"""What a simulated day records beside its plan: trips, failures and the causes of drops."""

import random
from itertools import pairwise

import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.scheduling.history import Activity, Cause, Drop, Ending, RobotFailure, Trip
from tests.scheduling.oracle import mixed_fields


def times(**by_task):
    return [{"task": task, "time": time} for task, time in by_task.items()]


def on_a_line(durations, places, homes, **more):
    """Robots of speed 1, and tasks that are named a, b and so on."""
    return lm.SchedulingProblem(
        durations,
        tasks=list("abc"[: len(places)]),
        location=[[x, 0] for x in places],
        home=[[x, 0] for x in homes],
        speed=[1] * len(homes),
        **more,
    )


def history_of(problem, method="auto", **disturbances):
    return lm.simulate(problem, method, do_what_fits=True, **disturbances).history


@pytest.mark.parametrize(
    "failure",
    [
        RobotFailure(0, 1, Activity.IDLE, None, None, 1),
        RobotFailure(0, 3, Activity.TRAVELLING, None, 0, 0.25),
        RobotFailure(0, 7, Activity.WORKING, 0, 0, 1),
        RobotFailure(0, 12, Activity.IDLE, 0, 0, 1),
    ],
)
def test_a_failure_says_where_the_robot_was_and_it_goes_no_further(failure):
    problem = on_a_line([[5], [1]], [4, 9], [0], releases=times(a=2, b=20), return_home=True)
    history = history_of(problem, lost={0: failure.time})
    assert history.failures == (failure,)
    assert all(trip.end <= failure.time and trip.task == 0 for trip in history.trips[0])
    assert history.drops[1] == Drop(Cause.ROBOTS_LOST, (0,))


def test_a_recalled_robot_ends_its_leg_and_the_next_trip_begins_there():
    problem = on_a_line([[2, 2], [1, 1]], [4, 7], [0, 3], team_size=[2, 1], releases=times(b=10), return_home=True)
    history = history_of(problem, "rule", lost={1: 2})
    assert history.trips[0] == (
        Trip(0, None, 0, 0, 4, None, 4, Ending.RECALLED),
        Trip(0, 0, 1, 10, 13, 13, 14, Ending.DONE),
        Trip(0, 1, None, 14, 21, None, 21, Ending.DONE),
    )
    assert history.failures == (RobotFailure(1, 2, Activity.WAITING, 0, 0, 1),)


@pytest.mark.parametrize(
    ("problem", "settings", "drop"),
    [
        (on_a_line([[1]], [1], [0], needs=[{"lift": 1}]), {}, Drop(Cause.NO_TEAM)),
        (
            on_a_line([[1]], [9], [0], releases=times(a=5), deadlines=times(a=12)),
            {},
            Drop(Cause.OUT_OF_REACH, soonest=15),
        ),
        (on_a_line([[1]], [9], [0], shift_ends=[{"robot": 0, "time": 5}]), {}, Drop(Cause.SHIFTS)),
        (on_a_line([[5, 5]], [1], [0, 50], deadlines=times(a=20)), {"lost": {0: 3}}, Drop(Cause.ROBOTS_LOST, (0,))),
        (on_a_line([[5, 5]], [1], [0, 3], deadlines=times(a=8)), {"lost": {0: 5}}, Drop(Cause.INTERRUPTED, (0,))),
        (on_a_line([[1], [9]], [1, 2], [0], releases=times(a=1), deadlines=times(a=6)), {}, Drop(Cause.BUSY, (0,))),
        (
            on_a_line([[1]], [1], [0], deadlines=times(a=6)),
            {"method": lm.Policy(lambda _: [])},
            Drop(Cause.PASSED_OVER, (0,)),
        ),
        (
            on_a_line([[1], [1]], [1, 9], [0], deadlines=times(b=2), waits=[{"task": "a", "after": "b", "delay": 0}]),
            {},
            Drop(Cause.PREDECESSOR, predecessor=1),
        ),
    ],
)
def test_a_drop_has_its_true_cause(problem, settings, drop):
    assert history_of(problem, **settings).drops[0] == drop


@pytest.mark.parametrize("seed", range(60))
def test_the_trips_join_up_and_those_that_were_done_are_the_plan(seed):
    rng = random.Random(seed)
    fields = mixed_fields(seed, most_tasks=7)
    fields["releases"] = [{"task": task, "time": rng.randint(0, 12) / 2} for task in range(len(fields["duration"]))]
    problem = lm.SchedulingProblem(**fields)
    day = lm.simulate(problem, rng.choice(["rule", "auto"]), seed, overrun=0.2, failure_rate=0.1, do_what_fits=True)
    history = day.plan.history
    trips = [trip for each in history.trips for trip in each if trip.task is not None]
    done = [(trip.task, trip.robot, trip.start, trip.end) for trip in trips if trip.ending is Ending.DONE]
    assert sorted(done) == sorted(day.plan.entries())
    assert sorted(history.drops) == sorted(map(problem.task_names.index, day.dropped))
    for trip in trips:
        origin = problem.shape[0] + trip.robot if trip.origin is None else trip.origin
        assert trip.leave >= problem.release[trip.task]
        assert trip.arrive - trip.leave == approx(float(problem.travel_time(trip.robot, origin, trip.task)))
    for first, second in (pair for each in history.trips for pair in pairwise(each)):
        assert first.task == second.origin and first.end <= second.leave + 1e-9
    for failure in history.failures:
        assert all(trip.end <= failure.time for trip in history.trips[failure.robot])
