"""Simulated days: what a policy may know, what the day's plan must keep to, and the figures."""

import json
import math
import random
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.scheduling.generators import GENERATORS
from lightning_magnet.scheduling.online.policies.methods import POLICIES, policy_named
from lightning_magnet.scheduling.online.policies.searching import Pricing, by_shadow_prices
from lightning_magnet.scheduling.online.revision.priced import ShadowPrices
from lightning_magnet.scheduling.plan import legs
from lightning_magnet.scheduling.views.day import Day
from tests.scheduling.oracle import best_of_fields, mixed_fields

METHODS = [*POLICIES, "dispatch", "edf", "learned"]
DAY = GENERATORS["arrivals"].draw((216, 6), np.random.default_rng(0))


def first_tasks(count):
    """Of the usual day, whose tasks are in order of release."""
    lists = {key: getattr(DAY, key)[:count] for key in ("duration", "location", "needs", "releases", "deadlines")}
    return replace(DAY, values=DAY.values[:count], **lists)


def decisions(problem, method, until):
    """All that the policy was shown and all that it answered, before some time."""
    policy, seen = policy_named(method), []

    def recorded(situation):
        plan = policy.plan(situation)
        if situation.now < until:
            seen.append((situation.problem.to_dict(), situation.arrival_rate, list(plan.entries())))
        return plan

    lm.simulate(problem, lm.Policy(recorded, checked=False), overrun=0.2, failure_rate=0.01)
    return seen


@pytest.mark.parametrize("method", METHODS)
def test_no_decision_depends_on_a_task_that_is_not_yet_released(method):
    day, later = first_tasks(24), np.arange(24) >= 18
    changed = replace(
        day,
        duration=np.where(later[:, None], 9, day.duration),
        location=np.where(later[:, None], 5 * day.location, day.location),
        values=day.values[:18],
    )
    seen = [decisions(each, method, until=day.release[18]) for each in (day, changed, first_tasks(18))]
    assert len(seen[0]) > 8 and seen[0] == seen[1] == seen[2]


@pytest.mark.parametrize(("seed", "method"), list(enumerate(METHODS * 16)))
def test_a_day_with_any_features_passes_the_checker_and_no_robot_leaves_before_a_release(seed, method):
    rng = random.Random(seed)
    fields = mixed_fields(seed, most_tasks=7)
    fields["releases"] = [{"task": task, "time": rng.randint(0, 12) / 2} for task in range(len(fields["duration"]))]
    disturbances = rng.choice([{}, {}, {"overrun": 0.5}, {"overrun": 0.2, "failure_rate": 0.1}])
    problem = lm.SchedulingProblem(**fields)
    day = lm.simulate(problem, method, seed, do_what_fits=True, **disturbances)
    assert lm.check(day.problem, day.rows).feasible
    if not disturbances:
        assert lm.check(problem, day.rows).violations == tuple(
            f"task {task} is not scheduled" for task in day.dropped if problem.value[task] == math.inf
        )
    if "failure_rate" not in disturbances:  # a recalled robot may be nearer than its last task
        trips = legs(problem, day.plan)
        to_tasks = trips.due < math.inf
        assert (trips.due[to_tasks] - trips.time[to_tasks] >= problem.release[trips.target[to_tasks]] - 1e-9).all()


@pytest.mark.parametrize("seed", range(40))
def test_where_all_is_known_at_once_a_day_drops_as_little_as_enumeration_finds(seed):
    fields = mixed_fields(seed) | {"releases": []}
    day, best = lm.simulate(lm.SchedulingProblem(**fields), seed=seed), best_of_fields(fields)
    assert (day.status == "unknown") if best is None else (day.dropped_value or 0) == approx(best[0])


def test_the_rule_is_the_one_that_a_few_plain_lines_follow():
    day = first_tasks(40)
    place, free, rows = list(day.home), [0.0] * 6, {}
    now = 0.0
    while now < math.inf:
        offers = []
        for task in (task for task in range(40) if day.release[task] <= now and task not in rows):
            for robot in (robot for robot in range(6) if free[robot] <= now):
                finish = now + math.dist(place[robot], day.location[task]) / day.speed[robot] + day.duration[task, 0]
                if finish <= day.deadline[task] and set(day.needs[task]) <= set(day.skills[robot]):
                    offers.append((day.value[task] / (finish - now), task, robot, finish))
        if offers:
            _, task, robot, free[robot] = max(offers)
            place[robot], rows[task] = day.location[task], (robot, approx(free[robot]))
        else:
            now = min((time for time in [*day.release, *free] if time > now), default=math.inf)
    result = lm.simulate(day, "rule")
    assert {row["task"]: (row["robot"], row["finish"]) for row in result.rows} == rows
    assert result.value_done == approx(day.value[list(rows)].sum()) and result.travel == approx(result.objective)


def test_the_seed_decides_the_day_and_every_method_meets_the_same_disturbances():
    first, again, other = (lm.simulate("arrivals:20x2", seed=seed, overrun=0.3) for seed in (1, 1, 2))
    assert first.rows == again.rows != other.rows
    by_rule = lm.simulate("arrivals:20x2", "rule", 1, overrun=0.3)
    both = np.intersect1d(first.plan.task, by_rule.plan.task)
    assert len(both) and (first.problem.duration[both] == by_rule.problem.duration[both]).all()


@pytest.mark.parametrize("method", ["priced", "learned-prices"])
def test_prices_do_not_depend_on_the_units(method):
    day = first_tasks(20)
    scaled = replace(
        day,
        duration=64 * day.duration,
        speed=day.speed / 64,
        releases=[entry._replace(time=64 * entry.time) for entry in day.releases],
        deadlines=[entry._replace(time=64 * entry.time) for entry in day.deadlines],
        values=[entry._replace(value=entry.value / 8) for entry in day.values],
    )
    first, second = ([(row["task"], row["robot"]) for row in lm.simulate(each, method).rows] for each in (day, scaled))
    assert first == second


def test_shadow_prices_set_what_each_robot_costs_against_the_values():
    def planned(values, robot_time):
        prices = ShadowPrices(np.array(robot_time))
        fleet = lm.Fleet([lm.Robot("r"), lm.Robot("s")], lm.Policy(lambda now: by_shadow_prices(now, prices)))
        for name, value in zip("ab", values):
            fleet.add_task(lm.Task(name, 2, value=value), 0)
        return sorted((row["task"], row["robot"]) for row in fleet.plan(0))

    assert planned([5.0, 1.0], [2.0, 1.0]) == [("a", "s")]
    assert planned([5.0, 9.0], [1.0, 3.0]) == [("a", "r"), ("b", "r")]


def test_prices_drop_less_than_the_rule_on_a_busy_morning():
    day = first_tasks(70)
    assert lm.simulate(day, lm.Policy(Pricing())).dropped_value < lm.simulate(day, "rule").dropped_value


URGENT = lm.SchedulingProblem(
    [10, 1],
    tasks=["long", "urgent"],
    robots=["r"],
    releases=[{"task": "urgent", "time": 1}],
    deadlines=[{"task": "urgent", "time": 5}],
)


def test_a_day_that_misses_a_required_task_is_no_plan():
    assert lm.solve(URGENT).status == "optimal"
    day = lm.simulate(URGENT)
    assert (day.status, day.rows, day.tasks_done) == ("unknown", [], 1)
    assert day.notes == ("required, but not done in time: task 'urgent'",)
    assert lm.simulate(URGENT, do_what_fits=True).dropped == ("urgent",)


def test_an_overrun_past_a_deadline_is_lateness_for_an_optional_task_and_no_plan_for_a_required_one():
    tight = lm.SchedulingProblem([[5]], deadlines=[{"task": 0, "time": 5}])
    assert lm.simulate(tight, overrun=1).plan is None
    day = lm.simulate(replace(tight, values=[{"task": 0, "value": 1}]), overrun=1)
    assert 0 < day.lateness == approx(day.rows[0]["finish"] - 5)
    assert day.notes == ("held up past their deadlines, which count as soft ones: task 0",)


def test_a_failed_robots_task_starts_again_on_another():
    day = lm.simulate(lm.SchedulingProblem([[4, 6]], robots=["r", "s"]), lost={"r": 3})
    assert day.rows == [{"task": 0, "robot": "s", "start": 3, "finish": 9}] and day.notes == ("robot 'r' failed at 3",)


def first_come(problem, options):
    return [{"task": 0, "robot": 0, "start": max(problem.release[0], problem.available[0])}]


WAITING = lm.Policy(lambda situation: situation.plan_of([(0, [0])] if situation.now else []))


@pytest.mark.parametrize(
    ("method", "starts"),
    [(first_come, [0, 10]), (f"{__name__}:first_come", [0, 10]), (WAITING, [1, 11]), (f"{__name__}:WAITING", [1, 11])],
)
def test_your_own_function_or_policy_decides(method, starts):
    assert [row["start"] for row in lm.simulate(replace(URGENT, deadlines=None), method).rows] == starts


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": first_come}, "first_come failed at 10: its plan is infeasible"),
        ({"method": lm.Policy(lambda now: now.plan_of([(0, [3])]))}, "is not in a problem of"),
        ({"method": lm.Policy(lambda now: [{"task": 0, "robot": 0, "start": -1}])}, "the policy's plan at 0: .*before"),
        ({"lost": {"x": 1}}, "lost: unknown robot 'x'"),
        ({"overrun": -1}, "overrun is -1"),
    ],
)
def test_a_bad_plan_or_setting_is_refused(settings, message):
    problem = replace(URGENT, deadlines=None, shift_ends=[{"robot": "r", "time": 10.5}])
    with pytest.raises(lm.InputError, match=message):
        lm.simulate(problem, **settings)


def test_the_command_writes_a_day_that_check_accepts_and_a_page_with_its_figures(tmp_path, magnet):
    problem, plan, page = tmp_path / "day.json", tmp_path / "plan.csv", tmp_path / "day.html"
    problem.write_text(json.dumps(first_tasks(12).to_dict()))
    status, out, _ = magnet("simulate", problem, "--lost", "2=3", "--json", "--output", plan, "--plot", page)
    day = lm.simulate(first_tasks(12), lost={2: 3})
    assert (status, json.loads(out)["schedule"]) == (0, day.rows)
    assert json.loads(out)["figures"]["value_done"] == day.value_done
    assert magnet("check", problem, plan)[0] == 0 and "value done" in page.read_text()


def test_reports_show_no_robot_on_its_way_to_a_task_that_is_not_yet_released():
    day = lm.simulate(first_tasks(12), "rule")
    visits = [visit for route in Day(day.problem, day.plan).visits for visit in route]
    assert visits and all(visit.leave >= DAY.release[visit.task] - 1e-9 for visit in visits)


def test_the_command_fails_on_a_day_that_is_no_plan_and_needs_one_source(tmp_path, magnet):
    (tmp_path / "day.json").write_text(json.dumps(URGENT.to_dict()))
    status, out, err = magnet("simulate", tmp_path / "day.json")
    assert status == 1 and "task 'urgent'" in out and "--do-what-fits" in err
    assert magnet("simulate")[0] == magnet("simulate", tmp_path / "day.json", "--generate", "arrivals")[0] == 2


def test_generated_days_have_the_stated_rate_windows_values_and_skills():
    day = GENERATORS["arrivals"].draw((4000, 6), np.random.default_rng(0))
    window = day.deadline - day.duration[:, 0] - day.release
    assert (day.release.max(), window.min(), window.max()) == approx((120, 6, 20), abs=0.2)
    assert (np.log(day.value).std(), np.mean([need == {"a": 1} for need in day.needs])) == approx((0.8, 0.5), abs=0.03)
    assert ["".join(held) for held in day.skills] == ["a", "ab", "bc", "ac", "abc", "a"]


def arriving(tasks, robots):
    """Each task is a release, a deadline and a value, and takes 5."""
    releases, deadlines, values = (
        [{"task": at, key: task[column]} for at, task in enumerate(tasks)]
        for column, key in enumerate(["time", "time", "value"])
    )
    return lm.SchedulingProblem(np.full((len(tasks), robots), 5), releases=releases, deadlines=deadlines, values=values)


@pytest.mark.parametrize(("method", "most_dropped"), [("auto", 0), ("learned", 0), ("priced", 5)])
@pytest.mark.parametrize("backlog", [30, 90])
def test_urgent_tasks_go_before_a_more_valuable_backlog_that_can_wait(method, most_dropped, backlog):
    tasks = [(10, 50_000, 10)] * backlog + [(time, time + 20, 5) for time in range(12, 52, 2)]
    assert len(lm.simulate(arriving(tasks, 3), method).dropped) <= most_dropped


@pytest.mark.parametrize("method", ["auto", "priced", "learned"])
def test_one_great_task_does_not_price_out_those_that_follow(method):
    tasks = [(1, 30, 1000)] + [(time, time + 15, 1) for time in range(40, 140, 4)]
    assert lm.simulate(arriving(tasks, 2), method).dropped == ()


@pytest.mark.parametrize("method", ["auto", "priced", "steady"])
@pytest.mark.parametrize("shift", [28_800, 1.8e9])
def test_a_later_clock_drops_no_more(method, shift):
    day = replace(first_tasks(30), objective={"makespan": 1})
    later = replace(
        day,
        available=day.available + shift,
        releases=[entry._replace(time=entry.time + shift) for entry in day.releases],
        deadlines=[entry._replace(time=entry.time + shift) for entry in day.deadlines],
    )
    assert lm.simulate(later, method).dropped_value < lm.simulate(day, method).dropped_value + 1


@pytest.mark.parametrize("apart", [0, 0.01])
def test_a_first_burst_alone_is_no_sign_that_more_will_come(apart):
    tasks = [(1 + at * apart, 102, 1 + at % 2 * 9) for at in range(40)]
    assert lm.simulate(arriving(tasks, 2)).dropped == ()
