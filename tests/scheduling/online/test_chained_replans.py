"""A re-plan knows where earlier ones left the robots, whatever the plan is kept in."""

import json
import math
import random
from dataclasses import replace

import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.reports.plans.saving import report_tables
from tests.planning.test_carryover import FORMS, kept_as

LINE = lm.SchedulingProblem(
    [10, 10], location=[[100, 0], [-100, 0]], speed=[1], home=[[0, 0]], tasks=["East", "West"], robots=["R"]
)
PLAN = [{"task": "East", "robot": "R", "start": 100}, {"task": "West", "robot": "R", "start": 310}]


@pytest.fixture(params=FORMS)
def kept(request, tmp_path):
    return lambda result: kept_as(request.param, result, tmp_path)


def starts(result):
    return {row["task"]: row["start"] for row in result.rows}


class Robot:
    """A robot that follows each plan in turn at its top speed. On roads, it ends a leg before it turns."""

    def __init__(self, name, home, speed, available, on_roads):
        self.name, self.home, self.speed, self.on_roads = name, home, speed, on_roads
        self.point, self.bound_for, self.time = home, home, available

    def go(self, target, until):
        """Whether it is there by then."""
        for end in [self.bound_for, target] if self.on_roads else [target]:
            reach, leg = max(0.0, until - self.time) * self.speed, math.dist(self.point, end)
            if reach > 0:
                self.bound_for = end
            if leg > reach + 1e-9:
                self.point = tuple(here + (there - here) * reach / leg for here, there in zip(self.point, end))
                self.time = max(self.time, until)
                return False
            self.point, self.time = end, self.time + leg / self.speed
        self.time = max(self.time, until)
        return True

    def follow(self, rows, places, since, until, goes_home, late_by=0.0):
        for row in rows:
            if row["robot"] == self.name and row["start"] >= since:
                if row["start"] >= until:
                    self.go(places[row["task"]], until)
                    return
                assert self.go(places[row["task"]], row["start"] + late_by), f"{self.name} cannot be there for {row}"
                self.time = row["finish"]
        self.go(self.home if goes_home else self.bound_for if self.on_roads else self.point, until)


@pytest.mark.parametrize("seed", range(24))
def test_robots_can_follow_any_chain_of_replans(seed, tmp_path):
    rng = random.Random(seed)
    places = {f"t{task}": (rng.uniform(-50, 50), rng.uniform(-50, 50)) for task in range(7)}
    on_roads, goes_home, on_the_clock = seed % 3 == 0, seed % 2 == 0, seed % 4 == 1
    robots = [
        Robot(name, (rng.uniform(-50, 50), 0.0), rng.uniform(0.5, 2), rng.choice([0, 0, 20]), on_roads) for name in "rs"
    ]
    points = [*places.values(), *(robot.home for robot in robots)]
    problem = lm.SchedulingProblem(
        [rng.uniform(1, 8) for _ in places],
        tasks=list(places),
        robots=list("rs"),
        location=list(places.values()),
        home=[robot.home for robot in robots],
        speed=[robot.speed for robot in robots],
        available=[{"robot": robot.name, "time": robot.time} for robot in robots],
        distance=[[math.dist(one, other) for other in points] for one in points] if on_roads else None,
        team_size=[2, *[1] * 6],
        return_home=goes_home,
        **({"time_unit": "min", "time_origin": "08:00"} if on_the_clock else {}),
    )
    late_by = 2 / 60 if on_the_clock else 1e-6  # a table cuts clock times to seconds
    result, now, lost = lm.solve(problem, "dispatch", do_what_fits=True), 0, set()
    for _ in range(7):
        since, now = now, now + rng.randrange(1, 25)
        for robot in robots:
            if robot.name in lost:
                assert all(row["start"] < since for row in result.rows if row["robot"] == robot.name)
                robot.time = max(robot.time, now)
            else:
                robot.follow(result.rows, places, since, now, goes_home, late_by)
        name = rng.choice("rs")
        pending = [row["task"] for row in result.rows if row["start"] >= now]
        events = rng.choice([{}, {"cancel": pending[:1]}, *[{"back" if name in lost else "lost": name}] * 2])
        lost ^= {name} if events.keys() & {"back", "lost"} else set()
        old = result
        result = lm.replan(problem, kept_as(rng.choice(FORMS), old, tmp_path), now, do_what_fits=True, **events)
        for row in old.rows:
            if row["start"] < now and starts(result).get(row["task"], now) >= now:  # broken off by the loss
                next(robot for robot in robots if robot.name == row["robot"]).time = now
        for robot in robots:
            if robot.name not in lost and robot.time <= now and not on_roads:
                assert result.plan.turn.robots.points["rs".index(robot.name)][:2] == approx(robot.point, abs=0.1)
    for robot in robots:
        if robot.name not in lost:
            robot.follow(result.rows, places, now, 1e9, goes_home, late_by)


def test_a_robot_that_turned_goes_on_from_where_it_turned(kept):
    result = lm.replan(LINE, PLAN, 90, cancel="East")
    for now in (90, 91, 200):
        result = lm.replan(LINE, kept(result), now)
        assert starts(result) == {"West": approx(280)}
    assert len(result.carryover.replanned.detours) == 1


def test_a_robot_stands_still_while_it_is_lost_and_that_is_no_waiting(kept):
    result = lm.replan(LINE, PLAN, 50, lost="R", cancel="West", do_what_fits=True)
    for now, back in [(55, ()), (60, "R"), (61, ()), (500, ())]:
        result = lm.replan(LINE, kept(result), now, back=back, do_what_fits=True)
        assert starts(result) == ({} if now < 60 else {"East": approx(110)})
        table = next(table for table in report_tables(result) if table.title == "Robots")
        row = dict(zip(table.headings, table.rows[0]))
        assert (row["Travel"], row["Wait"], row.get("Lost")) == ((50, 0, 50) if now < 60 else (100, 0, None))


def test_an_idle_or_new_robot_sets_out_only_when_it_is_given_a_task(kept):
    result = lm.replan(LINE, [], 40, cancel="West")
    assert starts(lm.replan(LINE, kept(result), 41)) == {"East": approx(140)}


def test_the_time_to_come_back_from_a_deleted_task_is_given_once(kept):
    west = lm.SchedulingProblem([10], location=[[-100, 0]], speed=[1], home=[[0, 0]], tasks=["West"], robots=["R"])
    for result in (PLAN, lm.replan(LINE, PLAN, 90, cancel="East")):
        for now in (90, 91, 200):
            result = lm.replan(west, result if result is PLAN else kept(result), now)
            assert starts(result) == {"West": approx(280)}


def test_detours_follow_a_change_of_the_unit_and_of_time_zero(kept):
    result = lm.replan(replace(LINE, time_unit="min", time_origin="08:00"), PLAN, 90, cancel="East")
    available = [{"robot": "R", "time": 1}]
    hours = replace(LINE, duration=[1 / 6] * 2, speed=[60], available=available, time_unit="h", time_origin="07:00")
    assert starts(lm.replan(hours, kept(result), "10:00")) == {"West": approx(1 + 280 / 60)}


def test_a_time_before_the_last_replan_is_refused(kept):
    problem = replace(LINE, time_unit="min", time_origin="08:00")
    with pytest.raises(lm.InputError, match="now is 08:10, but this plan was re-planned at 08:50"):
        lm.replan(problem, kept(lm.replan(problem, PLAN, "08:50")), "08:10")


def test_a_plan_with_no_record_of_detours_has_a_lost_robot_at_its_last_task():
    result = lm.replan(LINE, {"schedule": PLAN[:1], "lost": ["R"]}, 150, back="R")
    assert starts(result)["West"] == approx(350)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("trip", "tirp", "unknown kind of detour"), ("at 90", "90", "must state one time"), ("|0.0|", "|x|", "since")],
)
def test_a_damaged_record_is_refused_by_name(old, new, message, tmp_path):
    result, path = lm.replan(LINE, PLAN, 90, cancel="East"), tmp_path / "plan.csv"
    lm.save(result, path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(lm.InputError, match=f"replanned_at and robot_detours: .*{message}"):
        lm.replan(LINE, path, 91)
    with pytest.raises(lm.InputError, match="replanned: this must hold 'now'"):
        lm.replan(LINE, json.loads(json.dumps(result.to_dict())) | {"replanned": 90}, 91)


def test_a_conflict_names_the_lost_robots_that_alone_could_do_a_task():
    problem = lm.SchedulingProblem([[5, 5, None, None], [5] * 4], tasks=["roof", "gate"], robots=list("rstu"))
    conflict = lm.replan(problem, [], 0, lost=["r", "s", "t"]).conflict
    assert conflict == ("no robot can do task 'roof'", "robot 'r' is lost", "robot 's' is lost")
