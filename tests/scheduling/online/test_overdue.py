"""A live fleet whose robots overrun, never finish or never arrive."""

import math
import random
from itertools import combinations

import pytest

import lightning_magnet as lm
from lightning_magnet import Move, Robot, Task
from lightning_magnet.scheduling.online.policies.methods import POLICIES

METHODS = [*POLICIES, "learned", "dispatch"]
every_policy = pytest.mark.parametrize("method", METHODS)


def two_tugs(method="auto", **settings):
    return lm.Fleet([Robot("near", speed=1, home=(0, 0)), Robot("far", speed=1, home=(30, 0))], method, **settings)


def wakes(fleet, now):
    """The decisions of a caller that hears of no more events, with their times. They must come to an end."""
    for _ in range(30):
        decision = fleet.decide(now)
        yield now, decision
        if decision.next_time is None:
            return
        assert decision.next_time > now
        now = decision.next_time
    pytest.fail("the fleet wakes its caller for ever")


def first_moves(fleet, now):
    return next(decision for _, decision in wakes(fleet, now) if decision.moves)


def begun(fleet, task, start):
    fleet.add_task(task, 0)
    fleet.decide(0)
    fleet.start_task(task.name, start)
    return fleet


@every_policy
@pytest.mark.parametrize("arrival", [2, 6.5, 60])
@pytest.mark.parametrize("terms", [{"deadline": 180}, {"deadline": 180, "value": 1}, {}])
def test_a_new_task_does_not_wait_for_a_robot_that_never_finishes(method, arrival, terms):
    fleet = begun(two_tugs(method, objective={"travel": 1}), Task("lift", {"near": 5}, location=(1, 0)), 1)
    fleet.add_task(Task("cart", 2, location=(4, 0), **terms), arrival)
    (move,) = first_moves(fleet, arrival).moves
    assert (move.robot, move.task) == ("far", "cart") and move.finish <= 180


@every_policy
@pytest.mark.parametrize("deadline", [33, 60, None])
def test_the_task_of_a_robot_that_never_arrives_goes_to_another_in_time(method, deadline):
    fleet = two_tugs(method)
    fleet.add_task(Task("cart", 2, location=(4, 0), deadline=deadline), 0)
    first = fleet.decide(0)
    taken_over = first_moves(fleet, first.next_time)
    (old,), (new,) = taken_over.recalled, taken_over.moves
    assert (old.robot, new.robot, fleet.stuck) == ("near", "far", ("near",))
    assert new.finish <= (deadline or 44)


@every_policy
def test_no_team_is_sent_to_a_task_that_is_forecast_past_its_deadline(method):
    fleet = begun(lm.Fleet([Robot("A"), Robot("B")], method), Task("weld", {"A": 10}), 0)
    fleet.add_task(Task("lift", 5, team_size=2, deadline=16.6), 10.5)
    decisions = [decision for _, decision in wakes(fleet, 10.5)]
    assert all(move.finish <= 16.6 for decision in decisions for move in decision.moves)
    assert [name for decision in decisions for name in decision.dropped] == ["lift"]


def test_a_late_start_too_keeps_a_team_from_a_task_that_it_would_make_late():
    fleet = two_tugs()
    fleet.add_task(Task("weld", {"near": 40}, location=(1, 0)), 0)
    fleet.decide(0)
    fleet.add_task(Task("lift", 5, location=(2, 0), team_size=2, deadline=48), 0)
    fleet.decide(0)
    fleet.start_task("weld", 3)
    assert not any(decision.moves for _, decision in wakes(fleet, 3))


@every_policy
@pytest.mark.parametrize("objective", [None, {"travel": 1}])
@pytest.mark.parametrize(("routine", "urgent"), [(60, 1), (2, 9)])
def test_a_soft_deadline_counts_unless_it_is_given_no_weight(method, objective, routine, urgent):
    fleet = lm.Fleet([Robot("A", speed=1, home=(0, 0))], method, objective=objective)
    fleet.add_task(Task("routine", routine, location=(1, 0)), 0)
    fleet.add_task(Task("urgent", urgent, location=(2, 0), soft_deadline=urgent + 2), 0)
    assert fleet.decide(0).moves[0].task == "urgent"


def test_a_weight_of_0_on_lateness_is_kept():
    fleet = lm.Fleet([Robot("A", speed=1, home=(0, 0))], objective={"travel": 1, "lateness": 0})
    fleet.add_task(Task("routine", 60, location=(1, 0)), 0)
    fleet.add_task(Task("urgent", 1, location=(2, 0), soft_deadline=3), 0)
    assert fleet.decide(0).moves[0].task == "routine"


@every_policy
@pytest.mark.parametrize("robots", [None, ["A"]])
def test_an_empty_problem_is_an_empty_day(method, robots):
    day = lm.simulate(lm.SchedulingProblem([], robots=robots), method, overrun=0.1, failure_rate=0.1)
    assert (day.status, day.rows, day.tasks_done) == ("feasible", [], 0)


def test_a_robot_that_is_a_little_late_keeps_its_task_and_the_next():
    fleet = two_tugs()
    fleet.add_task(Task("cart", 2, location=(4, 0), deadline=200), 0)
    fleet.add_task(Task("bin", 2, location=(3, 0), release=8, deadline=200), 0)
    fleet.decide(0)
    late = fleet.decide(6)
    assert (late.moves, late.recalled, fleet.stuck) == ((), (), ())
    fleet.start_task("cart", 6)
    fleet.finish_task("cart", 8)
    assert fleet.decide(8).moves == (Move("near", "bin", 8, 9, 11),)


def test_a_robot_that_waits_for_a_stuck_teammate_is_freed_for_other_work():
    fleet = begun(two_tugs(), Task("weld", {"near": 10}, location=(1, 0)), 1)
    fleet.add_task(Task("lift", 5, location=(2, 0), team_size=2), 1)
    assert len(fleet.decide(1).moves) == 2
    fleet.add_task(Task("cart", 2, location=(4, 0), deadline=70), 50)
    decision = fleet.decide(50)
    assert {move.task for move in decision.recalled} == {"lift"}
    assert decision.moves == (Move("far", "cart", 50, 52, 54),)
    fleet.start_task("cart", 52)
    fleet.finish_task("cart", 54)
    fleet.finish_task("weld", 90)
    assert [move.task for move in fleet.decide(90).moves] == ["lift", "lift"] and fleet.stuck == ()


def test_a_robot_that_did_not_arrive_gets_only_what_no_other_can_do_until_it_starts_a_task():
    fleet = two_tugs()
    fleet.add_task(Task("cart", 2, location=(4, 0)), 0)
    fleet.decide(0)
    fleet.decide(20)
    fleet.start_task("cart", 46)
    fleet.finish_task("cart", 48)
    fleet.add_task(Task("either", {"near": 1, "far": 9}, location=(5, 0), deadline=99), 48)
    fleet.add_task(Task("its own", {"near": 1}, location=(6, 0), deadline=99), 48)
    assert {move.task: move.robot for move in fleet.decide(48).moves} == {"either": "far", "its own": "near"}
    fleet.start_task("its own", 50)
    assert fleet.stuck == ()


def test_a_lone_robot_keeps_its_task_until_that_is_hopeless():
    fleet = lm.Fleet([Robot("r", speed=1, home=(0, 0))])
    fleet.add_task(Task("cart", 2, location=(4, 0), deadline=60), 0)
    *_, (now, last) = wakes(fleet, 0)
    assert now == pytest.approx(58) and last.dropped == ("cart",) and len(last.recalled) == 1


def test_a_robot_that_never_arrives_does_not_keep_others_out_of_its_tasks_place():
    fleet = two_tugs()
    fleet.add_task(Task("its own", {"near": 2}, location=(4, 0), place="dock"), 0)
    fleet.decide(0)
    fleet.add_task(Task("cart", 2, location=(5, 0), place="dock", deadline=99), 40)
    move = first_moves(fleet, 40).moves[0]
    assert (move.robot, move.task, move.after) == ("far", "cart", ())


def random_task(name, rng, optional):
    release = rng.uniform(0, 120)
    return Task(
        name,
        rng.uniform(1, 6),
        location=(rng.uniform(0, 30), rng.uniform(0, 5)),
        release=release,
        deadline=release + rng.uniform(10, 120),
        value=rng.choice([None, 1, 50]) if optional else None,
        needs=rng.choice([{}, {}, {"x": 1}]),
        team_size=rng.choice([1, 1, 1, 2]),
    )


class StuckDay:
    """Robots that obey a fleet, until some get stuck for good. The fleet is asked only at events and `next_time`."""

    def __init__(self, method, seed, optional):
        rng = random.Random(seed)
        self.robots = [
            Robot(name, speed=rng.choice([1, 2]), home=(rng.uniform(0, 30), 0), skills=rng.choice([[], ["x"]]))
            for name in "ABCD"[: rng.randint(2, 4)]
        ]
        self.tasks = {str(at): random_task(str(at), rng, optional) for at in range(rng.randint(3, 8))}
        self.breaks = {robot.name: rng.uniform(0, 60) for robot in rng.sample(self.robots, len(self.robots) // 2)}
        self.fleet = lm.Fleet(self.robots, method, seed, objective=rng.choice([None, {"travel": 1}]))
        self.moves = {}  # under way, by task
        self.finishes = {}
        self.rests = {robot.name: [[0.0, math.inf, robot.home]] for robot in self.robots}  # from, until and where
        self.exposed = set()  # the broken robots that have missed an event with no teammate to share the blame
        self.surprises = {}  # by move, when an event was due that a robot missed before it was exposed
        self.dropped = []

    def events(self, now):
        starts = {move.task: move.start for move in self.fleet.under_way if not move.after}
        for name, moves in self.moves.items():
            if (time := self.finishes.get(name, starts.get(name))) is not None:
                broken = [move.robot for move in moves if self.breaks.get(move.robot, math.inf) < time]
                if not self.exposed.issuperset(broken):
                    self.surprises.setdefault(moves[0], time)
                    self.exposed.update(broken if len(moves) == 1 else ())
                if not broken:
                    yield max(now, time), self.finish if name in self.finishes else self.start, name

    def add(self, name, now):
        self.fleet.add_task(self.tasks[name], now)

    def start(self, name, now):
        self.finishes[name] = now + self.tasks[name].duration
        self.fleet.start_task(name, now)

    def finish(self, name, now):
        self.fleet.finish_task(name, now)
        for move in self.moves.pop(name):
            self.rests[move.robot].append([now, math.inf, self.tasks[name].location])

    def decide(self, now):
        decision = self.fleet.decide(now)
        self.dropped += decision.dropped
        for move in decision.recalled:
            self.moves.pop(move.task, None)
            rests, there = self.rests[move.robot], self.tasks[move.task].location
            if move.leave < now:
                speed = next(robot.speed for robot in self.robots if robot.name == move.robot)
                rests.append([max(now, move.leave + math.dist(rests[-1][2], there) / speed), math.inf, there])
            else:
                rests.append([now, math.inf, rests[-1][2]])
        for move in decision.moves:
            assert move.finish <= self.tasks[move.task].deadline + 1e-6
            self.moves.setdefault(move.task, []).append(move)
        for move in self.fleet.under_way:
            self.rests[move.robot][-1][1] = min(now, self.rests[move.robot][-1][1])
        assert decision.next_time is None or decision.next_time > now
        return decision.next_time

    def play(self):
        coming = sorted((task.release, name) for name, task in self.tasks.items())
        now, wake = 0.0, self.decide(0)
        for _ in range(300):
            events = [*self.events(now), *((time, self.add, name) for time, name in coming[:1])]
            now, tell, name = min(events, key=lambda event: event[0], default=(math.inf, None, None))
            if wake is not None and wake < now:
                now = wake
            elif tell is None:
                return
            else:
                coming = coming[1:] if tell == self.add else coming
                tell(name, now)
            wake = self.decide(now)
        pytest.fail("the fleet wakes its caller for ever")

    def chances_lost(self, task):
        """The last departures of the teams of sound robots that could have done it, and stood idle until too late."""
        chances = []
        for robot in (robot for robot in self.robots if robot.name not in self.breaks):
            for since, until, place in self.rests[robot.name]:
                last = task.deadline - task.duration - math.dist(place, task.location) / robot.speed
                if max(since, task.release) < last and until > task.deadline:
                    chances.append((robot, max(since, task.release), last))
        for team in combinations(chances, task.team_size):
            robots, firsts, lasts = zip(*team)
            if max(firsts) < min(lasts) and set(task.needs) <= {skill for each in robots for skill in each.skills}:
                yield min(lasts)


@pytest.mark.parametrize(("seed", "method"), list(enumerate(METHODS * 10)))
def test_no_task_expires_while_an_idle_robot_could_have_done_it(method, seed):
    """The one excuse is a robot that nothing had exposed by the last chance. Prices may refuse an optional task."""
    day = StuckDay(method, seed, optional=method not in ("priced", "learned"))
    day.play()
    assert set(day.tasks) == {*day.dropped, *day.finishes}
    for task in map(day.tasks.get, day.dropped):
        for chance in day.chances_lost(task):
            assert any(chance <= time <= task.deadline for time in day.surprises.values()), task


def play_with_no_shows(fleet, tasks, broken):
    """Robots obey, but the broken ones never arrive. Gives the tasks that were done, and each team that was sent."""
    events = [(task.release, "add", task.name) for task in tasks]
    tasks = {task.name: task for task in tasks}
    started, sent, wake = set(), [], None
    for _ in range(400):
        if not events and wake is None:
            return started, sent
        now, kind, name = min(events + ([] if wake is None else [(wake, "wake", "")]))
        if kind == "add":
            fleet.add_task(tasks[name], now)
        elif kind == "start":
            fleet.start_task(name, now)
            started.add(name)
            events.append((now + tasks[name].duration, "finish", name))
        elif kind == "finish":
            fleet.finish_task(name, now)
        decision = fleet.decide(now)
        wake = decision.next_time
        for task in dict.fromkeys(move.task for move in decision.moves):
            sent.append((task, "".join(sorted(move.robot for move in decision.moves if move.task == task))))
        moves = fleet.under_way
        unable = started | {move.task for move in moves if move.robot in broken or move.after}
        events = [event for event in events if event[1] != "start" and event != (now, kind, name)]
        events += {(move.start, "start", move.task) for move in moves if move.task not in unable}
    pytest.fail("the fleet wakes its caller for ever")


def in_a_row(method, *places):
    return lm.Fleet([Robot(name, speed=1, home=(x, 0)) for name, x in zip("ABCDEFGHIJKL", places)], method)


@every_policy
@pytest.mark.parametrize("broken", "AB")
@pytest.mark.parametrize("deadline", [60, 1000, None])
def test_the_partner_of_a_no_show_does_the_task_with_another_and_then_the_next(method, broken, deadline):
    lift = Task("lift", 5, location=(5, 0), team_size=2, deadline=deadline)
    later = Task("later", 5, location=(15, 0), team_size=2, release=100, deadline=1000)
    fleet = in_a_row(method, 0, 1, 20)
    done, sent = play_with_no_shows(fleet, [lift, later], broken)
    assert done == {"lift", "later"} and fleet.stuck == (broken,)
    assert len(set(sent)) == len(sent) <= 4 and broken not in sent[-1][1]


@every_policy
@pytest.mark.parametrize("broken", "AB")
def test_a_team_that_none_can_replace_gives_up_its_robots_for_other_work(method, broken):
    lift = Task("lift", 5, location=(5, 0), team_size=2)
    cart = Task("cart", 2, location=(9, 0), release=50, deadline=80)
    fleet = in_a_row(method, 0, 1)
    done, _ = play_with_no_shows(fleet, [lift, cart], broken)
    assert done == {"cart"} and {move.task for move in fleet.under_way} == {"lift"}


def test_each_team_is_tried_once_and_the_last_keeps_the_task():
    _, sent = play_with_no_shows(in_a_row("auto", 0, 1, 2, 3), [Task("lift", 5, location=(5, 0), team_size=2)], "ABC")
    assert sorted(team for _, team in sent) == ["AB", "AC", "AD", "BC", "BD", "CD"]


@pytest.mark.parametrize(("size", "broken", "tries"), [(8, "A", 4), (8, "H", 4), (6, "AG", 20), (6, "BH", 20)])
def test_a_large_team_is_found_in_a_few_tries_of_the_hundreds_that_there_are(size, broken, tries):
    lift = Task("lift", 5, location=(0, 0), team_size=size)
    done, sent = play_with_no_shows(in_a_row("auto", *range(12)), [lift], broken)
    assert done == {"lift"} and len(sent) <= tries


@pytest.mark.parametrize(("seed", "method"), list(enumerate(METHODS * 10)))
def test_with_time_to_try_teams_every_task_is_done_that_the_sound_robots_can_do(method, seed):
    """The test above takes a robot that waits for a no-show to be busy. Here no excuse is allowed."""
    rng = random.Random(seed)
    robots = [
        Robot(name, speed=1, home=(rng.uniform(0, 30), 0), skills=rng.choice([[], ["x"], ["y"], ["x", "y"]]))
        for name in "ABCDE"[: rng.randint(2, 5)]
    ]
    broken = {robot.name for robot in rng.sample(robots, rng.randint(1, len(robots) // 2))}
    tasks = [
        Task(
            str(at),
            rng.uniform(1, 6),
            location=(rng.uniform(0, 30), 1),
            release=rng.choice([0, rng.uniform(0, 200)]),
            deadline=rng.choice([None, 5000]) if at else 5000,
            needs=rng.choice([{}, {}, {"x": 1}, {"x": 1, "y": 1}]),
            team_size=rng.choice([1, 2, 2, 3]),
            place=rng.choice([None, None, "dock"]),
        )
        for at in range(rng.randint(1, 4))
    ]
    sound = [robot for robot in robots if robot.name not in broken]
    possible = {
        task.name
        for task in tasks
        for team in combinations(sound, task.team_size)
        if set(task.needs) <= {skill for robot in team for skill in robot.skills}
    }
    done, _ = play_with_no_shows(lm.Fleet(robots, method, seed), tasks, broken)
    assert done == possible


def test_on_lanes_a_task_is_taken_over_in_time_for_the_way_round():
    lanes = [{"from": "dock", "to": "ward", "distance": 4}, {"from": "store", "to": "dock", "distance": 30}]
    fleet = lm.Fleet([Robot("near", speed=1, node="dock"), Robot("far", speed=1, node="store")], lanes=lanes)
    fleet.add_task(Task("cart", 2, node="ward", deadline=50), 0)
    (move,) = first_moves(fleet, fleet.decide(0).next_time).moves
    assert (move.robot, move.start - move.leave) == ("far", 34) and move.finish <= 50
