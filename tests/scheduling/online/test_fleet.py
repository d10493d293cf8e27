"""A live fleet, told of events by hand."""

import pickle

import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet import Move, Robot, Task


def rover(name="r", home=(0, 0), **more):
    return Robot(name, speed=1, home=home, **more)


def fleet_with(*tasks, robots=("r",), **settings):
    fleet = lm.Fleet([rover(robot) if isinstance(robot, str) else robot for robot in robots], **settings)
    for task in tasks:
        fleet.add_task(task, 0)
    return fleet


def done(fleet, name, start, finish):
    fleet.start_task(name, start)
    fleet.finish_task(name, finish)
    return fleet.decide(finish)


def test_a_robot_is_sent_to_one_task_at_a_time_from_where_it_is():
    fleet = fleet_with(Task("far", 1, location=(3, 8)), Task("near", 2, location=(3, 4)))
    assert fleet.decide(0).moves == (Move("r", "near", 0, 5, 7),)
    assert fleet.pending == ("far",) and fleet.decide(1).moves == ()
    assert done(fleet, "near", 5, 9).moves == (Move("r", "far", 9, 13, 14),)


def test_a_robot_leaves_no_sooner_than_it_must():
    fleet = fleet_with(Task("later", 1, location=(3, 4), release=20))
    waiting = fleet.decide(0)
    assert (waiting.moves, waiting.next_time) == ((), 15)
    assert fleet.decide(15).moves == (Move("r", "later", 15, 20, 21),)


def test_a_move_names_the_tasks_that_must_end_first_and_an_overrun_moves_its_forecast():
    first, second = Task("drain", {"r": 2}, location=(1, 0)), Task("weld", 1, location=(0, 9), after={"drain": 3})
    fleet = fleet_with(first, second, robots="rs")
    assert fleet.decide(0).moves[1] == Move("s", "weld", 0, 9, 10, after=("drain",))
    done(fleet, "drain", 1, 8)
    assert fleet.under_way == (Move("s", "weld", 0, 11, 12),)


def test_a_lost_robots_team_is_recalled_and_goes_on_with_a_new_robot():
    fleet = fleet_with(Task("lift", 5, location=(4, 0), team_size=2), robots="rs")
    fleet.decide(0)
    fleet.lose_robot("s", 1)
    decision = fleet.decide(1)
    assert {move.robot for move in decision.recalled} == {"r", "s"} and fleet.pending == ("lift",)
    fleet.add_robot(rover("t", home=(4, 3)), 6)
    assert {(move.robot, move.start) for move in fleet.decide(6).moves} == {("r", 9), ("t", 9)}


def test_cancelling_a_task_frees_its_robot_at_the_end_of_its_leg_and_drops_what_waits_for_it():
    fleet = fleet_with(Task("a", 1, location=(4, 0)), Task("b", 1, location=(5, 0), after={"a": 0}))
    fleet.decide(0)
    fleet.cancel_task("a", 1)
    fleet.add_task(Task("c", 1, location=(4, 3)), 1)
    fleet.add_task(Task("d", 1, location=(4, 5), after={"a": 0}), 1)
    decision = fleet.decide(1)
    assert (decision.dropped, decision.moves, decision.next_time) == (("b", "d"), (), 4)
    assert fleet.decide(4).moves == (Move("r", "c", 4, 7, 8),)


def test_a_required_task_is_given_up_only_when_it_cannot_be_done_and_the_rest_goes_on():
    fleet = fleet_with(Task("hopeless", 1, location=(50, 0), deadline=10), Task("easy", 9, location=(1, 0)))
    assert fleet.decide(0).moves[0].task == "easy"
    assert done(fleet, "easy", 1, 10).dropped == ("hopeless",)


def test_on_a_matrix_a_robot_is_sent_home_in_time_for_the_end_of_its_shift():
    robot = Robot("r", speed=2, node=0, shift_end=20)
    fleet = fleet_with(Task("a", 1, node=1), robots=[robot], distance=[[0, 4], [10, 0]], return_home=True)
    assert fleet.decide(0).moves == (Move("r", "a", 0, 2, 3),)
    assert done(fleet, "a", 2, 3).next_time == 15
    assert fleet.decide(15).moves == (Move("r", None, 15, 20, 20),) and fleet.robots == ()


def test_the_plan_of_the_pending_tasks_can_be_had_while_every_robot_is_busy():
    fleet = fleet_with(Task("a", 5, location=(1, 0)))
    fleet.decide(0)
    fleet.start_task("a", 1)
    fleet.add_task(Task("b", 1, location=(3, 0)), 2)
    assert not fleet.decide(2).replanned
    assert fleet.plan(2) == [{"task": "b", "robot": "r", "start": approx(8), "finish": approx(9)}]
    assert [str(change) for change in fleet.decide(2).changes] == ["task 'b' is added to robot 'r'"]


def at(name, **more):
    return Task(name, **{"duration": 1, "location": (7, 7)} | more)


@pytest.mark.parametrize(
    ("event", "what", "now", "message"),
    [
        ("add_task", at("new"), 1.5, "now is 1.5, but the fleet is at 3 already.* late by 1 at most"),
        ("add_task", at("new"), "09:30", "now is '09:30', but must be a number"),
        ("add_task", {"name": "new"}, 4, "expected an lm.Task"),
        ("add_task", at("pending"), 4, "task 'pending' is there already"),
        ("add_task", at("new", after={"nothing": 0}), 4, "waits for 'nothing', which is neither open nor"),
        ("add_task", at("new", duration={"x": 1}), 4, "unknown robot 'x'"),
        ("add_task", at("new", location=None), 4, "task 'new' has no location"),
        ("add_task", at("new", location=(1, 2, 3)), 4, "has 3 coordinates, but others have 2"),
        ("add_task", at("new", node=1), 4, "the fleet has no distance matrix"),
        ("start_task", "pending", 4, "no robot has been sent to it"),
        ("finish_task", "pending", 4, "no robot has been sent to it"),
        ("fail_task", "pending", 4, "no robot has been sent to it"),
        ("change_task", at("sent", after={"sent": 0}), 4, "cycle of waits"),
        ("cancel_task", "sant", 4, "unknown task 'sant'. Did you mean 'sent'"),
        ("add_robot", rover(home=(1, 1)), 4, "robot 'r' is in the fleet already"),
        ("add_robot", Robot("s"), 4, "only one of robots 's' and 'r' has a speed"),
        ("lose_robot", "s", 4, "unknown robot 's'"),
    ],
)
def test_a_bad_event_is_refused_and_changes_nothing(event, what, now, message):
    fleet = fleet_with(*(at(name, location=(x, 0)) for x, name in enumerate(["ended", "sent", "pending"], 1)))
    fleet.decide(0)
    done(fleet, "ended", 1, 3)
    before = pickle.dumps(fleet)
    with pytest.raises(lm.InputError, match=message):
        getattr(fleet, event)(what, now)
    assert pickle.dumps(fleet) == before


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Task(7, 1), "name is 7, but must be text"),
        (lambda: Task("a", -1), "task 'a': duration is -1"),
        (lambda: Task("a", 1, after=["b"]), "after is .*, but must be like"),
        (lambda: Task("a", 1, location=(1, float("nan"))), "location is nan"),
        (lambda: Robot("r", skills="lift"), "must be a list of names"),
        (lambda: Robot("r", speed=0), "must be more than 0"),
        (lambda: lm.Fleet(distance=[[0, 1]]), "distance must be a square"),
        (lambda: lm.Fleet(method="rules"), "unknown method 'rules'. Did you mean 'rule'"),
        (lambda: lm.Fleet(method="rule", model="runs/mine"), "a model is given"),
    ],
)
def test_a_bad_record_or_setting_is_refused_by_name(make, message):
    with pytest.raises(lm.InputError, match=message):
        make()


def test_a_fleet_holds_no_more_after_many_tasks_than_after_few():
    fleet = fleet_with(method="rule", remember=10)
    sizes = []
    for number in range(100, 400):
        fleet.add_task(at(str(number), after={str(number - 1): 0} if sizes else {}), 20 * number)
        (move,) = fleet.decide(20 * number).moves
        done(fleet, move.task, move.start, move.finish)
        sizes.append(len(pickle.dumps(fleet)))
    assert sizes[-1] <= sizes[205] + 100


def situations_of(fleet_of):
    seen = []
    return seen, fleet_of(lm.Policy(lambda situation: seen.append(situation) or []))


def test_a_wave_of_tasks_at_one_instant_counts_whole_in_the_arrival_rate():
    seen, fleet = situations_of(lambda policy: lm.Fleet([lm.Robot("Rover")], policy))
    fleet.decide(0)
    for number in range(80):
        fleet.add_task(lm.Task(str(number), 1, value=1), now=10)
    fleet.decide(10)
    assert seen[-1].arrival_rate == 8


def test_a_required_task_that_no_robot_can_do_yet_leaves_the_others_required():
    seen, fleet = situations_of(lambda policy: lm.Fleet([lm.Robot("Rover")], policy))
    fleet.add_task(lm.Task("lift", 1, needs={"crane": 1}), now=0)
    fleet.add_task(lm.Task("look", 1), now=0)
    fleet.decide(0)
    assert [(each.gives_up, each.problem.value.tolist()) for each in seen] == [(False, [0, float("inf")])]
    assert fleet.pending == ("lift", "look")


def test_required_tasks_that_do_not_all_fit_leave_time_to_plan_those_that_do():
    fleet = lm.Fleet([lm.Robot("Rover")], time_limit=0.1)
    for name in "ab":
        fleet.add_task(lm.Task(name, 10, deadline=15), now=0)
    assert len(fleet.decide(0).moves) == 1


def test_a_fleet_with_nothing_to_do_wakes_to_report_a_task_that_it_cannot_reach():
    fleet = lm.Fleet([lm.Robot("Rover", speed=1, home=(0, 0))], "rule")
    fleet.add_task(lm.Task("far", 1, location=(30, 0), deadline=10), now=0)
    wake = fleet.decide(0).next_time
    assert wake == pytest.approx(9) and fleet.decide(wake).dropped == ("far",)


@pytest.mark.parametrize("task", [Task("never", {}), Task("never", 1, needs={"lift": 2}, team_size=1)])
def test_a_task_that_no_team_could_ever_do_is_dropped_at_the_next_decision(task):
    fleet = lm.Fleet([Robot("r", skills=["lift"]), Robot("s", skills=["lift"])])
    fleet.add_task(task, 0)
    assert fleet.decide(0).dropped == ("never",) and not fleet.pending
