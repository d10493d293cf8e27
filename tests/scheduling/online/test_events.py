"""Events as fleets really send them: reports, failures, changes, pauses and closed lanes, late and twice."""

import json
import logging

import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet import Move, Robot, Task
from tests.scheduling.online.test_fleet import done, fleet_with, rover

RING = [("A", "B", 10), ("B", "C", 10), ("C", "D", 10), ("A", "E", 25), ("E", "D", 25), ("D", "F", 5)]


def on_the_ring(*tasks, **settings):
    return fleet_with(*tasks, robots=[Robot("r", speed=1, node="A")], lanes=RING, **settings)


def texts(decision, kind):
    return [reason.text for reason in decision.reasons if reason.kind == kind]


def test_a_late_event_counts_at_its_own_time_and_a_start_may_come_after_its_finish():
    fleet = fleet_with(Task("a", 5, location=(3, 4)), Task("b", 1, location=(3, 4), after={"a": 10}))
    fleet.decide(0)
    fleet.decide(12)
    fleet.finish_task("a", 10)
    fleet.start_task("a", 8)
    assert fleet.decide(11).next_time == 20 and fleet.now == 12


def test_a_repeat_does_not_touch_a_later_task_or_robot_of_the_same_name():
    patrol = Task("patrol", 2, location=(0, 0))
    fleet = fleet_with(patrol)
    fleet.decide(0)
    done(fleet, "patrol", 0, 2)
    fleet.add_task(patrol, 0)
    assert not fleet.pending
    fleet.add_task(patrol, 2)
    fleet.decide(2)
    fleet.finish_task("patrol", 2)
    fleet.lose_robot("r", 3)
    fleet.add_robot(rover(), 4)
    fleet.lose_robot("r", 3)
    assert fleet.decide(4).moves == (Move("r", "patrol", 4, 4, 6),)


@pytest.mark.parametrize("is_located", [False, True])
def test_an_empty_robot_is_diverted_to_an_urgent_task_only_if_its_position_is_known(is_located):
    fleet = fleet_with(Task("routine", 1, location=(100, 0), deadline=500))
    fleet.decide(0)
    if is_located:
        fleet.update_robot("r", 10, position=(10, 0))
    fleet.add_task(Task("urgent", 1, location=(12, 5), deadline=20), 12)
    decision = fleet.decide(12)
    assert [move.task for move in decision.recalled] == ["routine"] * is_located
    assert decision.moves == (Move("r", "urgent", 12, approx(17), approx(18)),) * is_located


def test_a_located_robot_that_is_best_left_on_its_way_hears_nothing():
    fleet = fleet_with(Task("near", 1, location=(10, 0)))
    fleet.decide(0)
    fleet.update_robot("r", 5, position=(4, 0))
    fleet.add_task(Task("far", 1, location=(50, 0)), 5)
    decision = fleet.decide(5)
    assert decision.replanned and not (decision.moves or decision.recalled)
    assert [(move.task, move.start) for move in fleet.under_way] == [("near", 11)]


@pytest.mark.parametrize(("speed", "is_stuck"), [(0.4, False), (0.0, True)])
def test_reports_excuse_a_slow_robot_but_not_one_that_stands_still(speed, is_stuck):
    fleet = fleet_with(Task("cart", 1, location=(4, 0), deadline=34), robots=[rover(), rover("s", (30, 0))])
    fleet.decide(0)
    for now in range(1, 10):
        fleet.update_robot("r", now, position=(speed * now, 0))
        fleet.decide(now)
    assert fleet.stuck == ("r",) * is_stuck


def test_an_expected_finish_moves_the_forecast_and_an_older_report_does_not_undo_it():
    fleet = fleet_with(Task("weld", 5, location=(0, 0)), robots=[rover(), rover("s", (20, 0))])
    fleet.decide(0)
    fleet.start_task("weld", 0)
    fleet.update_robot("r", 3, finish=60)
    fleet.update_robot("r", 2, finish=4)
    fleet.add_task(Task("cart", 1, location=(1, 0)), 3)
    assert [move.robot for move in fleet.decide(3).moves] == ["s"] and fleet.under_way[0].finish == 60


def test_a_failed_task_is_tried_again_and_can_be_pinned_to_another_robot():
    fleet = fleet_with(Task("grip", 2, location=(3, 4)), robots=[rover(), rover("s", (3, 14))])
    fleet.decide(0)
    fleet.start_task("grip", 5)
    fleet.fail_task("grip", 6)
    assert fleet.decide(6).moves == (Move("r", "grip", 6, 6, 8),)
    fleet.fail_task("grip", 6)
    fleet.pin_task("grip", "s", 6)
    decision = fleet.decide(6)
    assert [move.robot for move in decision.recalled] == ["r"] and decision.moves == (Move("s", "grip", 6, 16, 18),)


@pytest.mark.parametrize(("changes", "is_recalled"), [({"deadline": 50}, False), ({"location": (0, 9)}, True)])
def test_a_changed_task_keeps_its_robot_if_the_move_still_suits_it(changes, is_recalled):
    fleet = fleet_with(Task("a", 2, location=(3, 4)))
    fleet.decide(0)
    fleet.change_task(Task("a", 3, **{"location": (3, 4)} | changes), 1)
    assert bool(fleet.decide(1).recalled) == is_recalled
    assert [move.finish for move in fleet.under_way] == [8] * (not is_recalled)


def test_a_task_that_was_done_by_hand_frees_its_robot_and_lets_what_waits_for_it_go():
    fleet = fleet_with(Task("a", 9, location=(4, 0)), Task("b", 1, location=(4, 3), after={"a": 0}))
    fleet.decide(0)
    fleet.finish_task("a", 4, by_hand=True)
    decision = fleet.decide(4)
    assert decision.moves == (Move("r", "b", 4, 7, 8),) and "done by hand" in texts(decision, "recall")[0]


def test_a_paused_robot_keeps_its_started_task_is_never_overdue_and_teaches_no_noise():
    fleet = fleet_with(Task("a", 10, location=(0, 0)), Task("b", 1, location=(5, 0), deadline=500))
    fleet.decide(0)
    fleet.start_task("a", 0)
    fleet.pause(4)
    assert texts(fleet.decide(100), "wait") == ["robot 'r' waits: it is paused"] and not fleet.stuck
    fleet.resume(104)
    fleet.pause(100)
    assert fleet.under_way[0].finish == 110
    fleet.finish_task("a", 110)
    assert fleet.decide(110).moves == (Move("r", "b", 110, 115, 116),) and not fleet.noise.is_seen


def test_a_robot_that_is_paused_on_its_way_stops_there_and_one_that_joins_a_paused_fleet_waits_too():
    fleet = fleet_with(Task("a", 1, location=(10, 0)))
    fleet.decide(0)
    fleet.pause(4)
    fleet.add_robot(rover("s", (50, 0)), 5)
    assert not fleet.decide(5).moves
    fleet.resume(20)
    assert fleet.decide(20).moves == (Move("r", "a", 20, 26, 27),)


def test_a_move_carries_its_path_and_a_closed_lane_turns_the_robot_at_its_next_node():
    fleet = on_the_ring(Task("a", 1, node="D"))
    assert fleet.decide(0).moves[0].path == ("A", "B", "C", "D")
    fleet.close_lane("D", "C", 4)
    assert fleet.decide(4).next_time == 10
    (move,) = fleet.decide(10).moves
    assert (move.path, move.start) == (("B", "A", "E", "D"), 70)


def test_a_lane_that_closes_behind_a_robot_leaves_it_alone_unless_it_then_says_that_it_is_still_before_it():
    fleet = on_the_ring(Task("a", 1, node="D"))
    fleet.decide(0)
    fleet.close_lane("A", "B", 12)
    assert not fleet.decide(12).recalled and fleet.under_way[0].start == 30
    fleet.update_robot("r", 13, node="A")
    assert fleet.decide(13).moves[0].path == ("A", "E", "D")


def test_a_task_that_is_cut_off_waits_for_its_lane_and_says_so():
    fleet = on_the_ring(Task("a", 1, node="F"))
    fleet.close_lane("D", "F", 0)
    assert not fleet.decide(0).moves and "closed lanes cut it off" in fleet.why("a")
    fleet.open_lane("F", "D", 9)
    assert fleet.decide(9).moves[0].start == 44


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (Task("t", 9, location=(0, 0), deadline=5), "it takes too long for its deadline of 5"),
        (Task("t", 1, location=(50, 0), deadline=5), "no robot could be there in time"),
        (Task("t", 1, location=(0, 0), deadline=5, needs={"arm": 1}), "have the skill 'arm'"),
    ],
)
def test_a_drop_says_why_in_the_decision_in_the_log_and_when_asked(task, cause, caplog):
    caplog.set_level(logging.INFO, "lightning_magnet.fleet")
    fleet = fleet_with(task)
    (text,) = texts(fleet.decide(0), "drop") + texts(fleet.decide(6), "drop")
    assert cause in text and text in caplog.text and cause in fleet.why("t")


def test_a_wait_says_why():
    decision = fleet_with(Task("later", 1, location=(3, 4), release=20)).decide(0)
    assert texts(decision, "wait") == [
        "robot 'r' need not leave until 15: task 'later' starts at 20, which is its earliest start"
    ]


def idling(situation):
    return []


def test_loading_runs_no_code_and_refuses_a_damaged_or_later_file_by_name(tmp_path):
    path = tmp_path / "fleet.json"
    fleet_with(Task("a", 1, location=(1, 0)), method=lm.Policy(idling)).save(path)
    with pytest.raises(lm.InputError, match="a method of your own, 'idling'"):
        lm.Fleet.load(path)
    assert lm.Fleet.load(path, "rule").decide(0).moves[0].task == "a"
    saved = json.loads(path.read_text()) | {"choice": ["rule", True, False]}
    for changes, message in [
        ({"choice": ["os:abort", True, False]}, "a method of your own"),
        ({"version": 2}, "Upgrade"),
        ({"format": "x"}, "not a lightning-magnet fleet"),
        ({"jobs": [{}]}, "damaged at jobs.0.task"),
        ({"under_way": ["a"]}, "names 'a'"),
    ]:
        path.write_text(json.dumps(saved | changes))
        with pytest.raises(lm.InputError, match=message):
            lm.Fleet.load(path)


def test_a_finish_that_crosses_a_recall_counts_for_the_robot_that_sent_it():
    fleet = fleet_with(robots=[rover(), rover("s", (9, 0))])
    fleet.add_shipment(Task("fetch", 5, location=(0, 0)), Task("bring", 1, location=(4, 0)), 1, now=0)
    fleet.decide(0)
    fleet.pause(7, "r")
    assert [(move.robot, move.task) for move in fleet.decide(7).moves] == [("s", "fetch")]
    fleet.start_task("fetch", 3)
    fleet.finish_task("fetch", 8)
    fleet.resume(8, "r")
    decision = fleet.decide(8)
    assert [(move.robot, move.task) for move in (*decision.recalled, *decision.moves)] == [
        ("s", "fetch"),
        ("r", "bring"),
    ]


def with_two_orders():
    fleet = fleet_with(Task("a", {"r": 5}, location=(0, 0)), robots=[rover(), rover("s", (40, 0))])
    fleet.decide(0)
    fleet.add_task(Task("lift", 1, location=(0, 1), team_size=2), 1)
    assert {move.after for move in fleet.decide(1).moves} == {("a",)}
    return fleet


def test_messages_that_overtake_the_finish_of_the_robots_earlier_task_wait_for_it():
    fleet = with_two_orders()
    fleet.start_task("lift", 41)
    fleet.finish_task("lift", 42)
    assert len(fleet.under_way) == 3
    fleet.finish_task("a", 40)
    assert not fleet.under_way and fleet.why("lift") == "task 'lift' was done"


def test_orders_that_were_to_follow_a_failed_task_are_recalled_with_it():
    fleet = with_two_orders()
    fleet.fail_task("a", 3)
    assert {move.task for move in fleet.decide(3).recalled} == {"a", "lift"}


def test_a_recalled_robot_that_reports_the_node_behind_it_is_still_taken_to_end_its_lane():
    fleet = on_the_ring(Task("a", 1, node="D"))
    fleet.decide(0)
    fleet.update_robot("r", 13, node="B")
    fleet.cancel_task("a", 15)
    fleet.update_robot("r", 16, node="B")
    fleet.add_task(Task("b", 1, node="A"), 16)
    assert fleet.decide(fleet.decide(16).next_time).moves[0].path == ("C", "B", "A")


def test_a_finish_that_keeps_sliding_does_not_excuse_a_robot_for_ever():
    fleet = fleet_with(Task("cart", 1, location=(4, 0), deadline=90), robots=[rover(), rover("s", (30, 0))])
    assert fleet.decide(0).moves[0].robot == "r"
    for now in range(30):
        fleet.update_robot("r", now, finish=now + 5)
        fleet.decide(now)
    assert [move.robot for move in fleet.under_way] == ["s"]


def test_the_end_of_a_fleets_pause_leaves_a_robot_that_was_paused_by_name():
    fleet = fleet_with(Task("a", 1, location=(1, 0)))
    fleet.pause(0, "r")
    fleet.pause(1)
    fleet.resume(2)
    assert not fleet.decide(2).moves


def test_a_time_in_milliseconds_among_seconds_is_refused():
    fleet = fleet_with()
    fleet.decide(1.8e9)
    with pytest.raises(lm.InputError, match="one unit of time"):
        fleet.update_robot("r", 1.8e12, position=(1, 1))


def diverted_from_a_pickup():
    """Robot "r" is all but there when it is diverted, and the far robot is sent in its place."""
    fleet = fleet_with(robots=[rover(payload=1), rover("s", (400, 0), payload=1)])
    fleet.add_shipment(Task("fetch", 2, location=(100, 0)), Task("bring", 2, location=(0, 9)), 1, now=0)
    fleet.decide(0)
    fleet.update_robot("r", 99, position=(99, 0))
    hot = Task("hot", 2, location=(99, 20), deadline=125), Task("hot end", 2, location=(99, 400))
    fleet.add_shipment(*hot, 1, now=99)
    fleet.pin_task("fetch", "s", 99)
    assert {move.robot: move.task for move in fleet.decide(99).moves} == {"r": "hot", "s": "fetch"}
    return fleet


@pytest.mark.parametrize("sender", [None, "r"])
def test_a_load_is_on_the_robot_that_could_have_fetched_it_which_then_fetches_no_more_than_it_can_carry(sender):
    fleet = diverted_from_a_pickup()
    fleet.start_task("fetch", 100, robot=sender)
    fleet.finish_task("fetch", 102, robot=sender)
    assert {move.task for move in fleet.decide(102).recalled} == {"fetch", "hot"} and not fleet.noise.is_seen
    assert all(move.robot == "r" for move in fleet.under_way if move.task == "bring")


def test_a_start_that_crossed_a_recall_does_not_take_the_next_teams_finish_and_a_stranger_is_refused():
    fleet = diverted_from_a_pickup()
    fleet.start_task("fetch", 100)
    with pytest.raises(lm.InputError, match="robot 's' was not sent to task 'hot'"):
        fleet.finish_task("hot", 100, robot="s")
    fleet.finish_task("fetch", 401)
    assert ("s", "bring") in [(move.robot, move.task) for move in fleet.decide(401).moves]


def test_a_finish_that_was_kept_for_later_counts_when_the_earlier_task_fails():
    fleet = with_two_orders()
    fleet.finish_task("lift", 42)
    fleet.fail_task("a", 40)
    assert [move.task for move in fleet.decide(42).moves] == ["a"] and fleet.why("lift") == "task 'lift' was done"


def test_an_event_that_changes_nothing_still_outranks_an_older_one():
    task = Task("a", 9, location=(1, 0))
    fleet = fleet_with(task, robots=[rover(), rover("s", (9, 0))])
    fleet.add_robot(rover(), 7), fleet.pin_task("a", None, 7), fleet.change_task(task, 7)
    fleet.lose_robot("r", 5), fleet.pin_task("a", "s", 5), fleet.change_task(Task("a", 9, location=(9, 0)), 5)
    assert fleet.decide(7).moves == (Move("r", "a", 7, 8, 17),)


def test_asking_for_the_plan_does_not_prevent_a_diversion():
    fleet = fleet_with(Task("routine", 1, location=(100, 0)))
    fleet.decide(0)
    fleet.update_robot("r", 10, position=(10, 0))
    fleet.add_task(Task("urgent", 1, location=(10, 5), deadline=20), 10)
    fleet.plan(10)
    assert [move.task for move in fleet.decide(10).moves] == ["urgent"]


def test_the_finish_of_a_pickup_that_was_dropped_is_refused_with_what_to_do():
    fleet = fleet_with()
    fleet.add_shipment(Task("fetch", 5, location=(1, 0), deadline=7), Task("bring", 1, location=(9, 0)), 1, now=0)
    fleet.decide(0)
    assert fleet.decide(8).dropped == ("fetch", "bring")
    with pytest.raises(lm.InputError, match="add the drop-off as a task and pin it"):
        fleet.finish_task("fetch", 6)
