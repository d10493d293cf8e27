"""The environment of a day on which tasks arrive."""

import dataclasses
import pickle
import warnings
from itertools import islice

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import lightning_magnet as lm
from lightning_magnet.datasets.recipes import Recipe
from lightning_magnet.scheduling.subset import subset
from tests.scheduling.oracle import best_of_fields, mixed_fields, with_term

DISTURBED = {"overrun": 0.3, "failure_rate": 0.004}
MOST_ENDINGS = 20


def drawn(kind, seed=0):
    return Recipe.parse(lm.SCHEDULING, kind).draw(seed)


def by_the_observation(seen):
    """A legal action that any change to the observation is likely to change. It seldom waits."""
    legal = np.flatnonzero(seen["mask"])
    number = int(sum(np.abs(field.astype(float)).sum() for field in seen.values()) * 1000)
    return legal[-1] if number % 7 == 0 else legal[number % max(1, len(legal) - 1)]


def first_legal(seen):
    return seen["mask"].argmax()


def played(env, act=by_the_observation, seed=0):
    """Each observation with the reward that led to it, and the last info."""
    seen, _ = env.reset(seed=seed)
    history, over = [(seen, 0.0)], False
    while not over:
        assert seen["mask"].tolist() == env.action_masks().tolist()
        seen, reward, over, truncated, info = env.step(act(seen))
        assert not truncated
        history.append((seen, reward))
    return history, info


def endings(env):
    """Of every sequence of legal actions."""
    untried = [[]]
    while untried:
        actions = untried.pop()
        env.reset(seed=0)
        steps = [env.step(action) for action in actions]
        while not (steps and steps[-1][2]):
            first, *others = np.flatnonzero(env.action_masks())
            untried += [[*actions, other] for other in others]
            actions.append(first)
            steps.append(env.step(first))
        yield steps[-1][4]


def same(first, second):
    return first[1] == second[1] and all(np.array_equal(first[0][name], second[0][name]) for name in first[0])


@pytest.mark.parametrize("problems", ["arrivals:12x3", [drawn("plant:8x3"), drawn("teams:5x4")]])
def test_the_checker_of_gymnasium_passes_without_a_warning(problems):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(lm.FleetEnv(problems, **DISTURBED), skip_render_check=True)


def test_enumerating_tiny_days_gives_only_feasible_plans_and_the_optimum_where_all_is_known():
    plans = optima = 0
    for seed in range(SEEDS := 50):
        fields = mixed_fields(seed, most_tasks=3)
        fields = with_term(fields, seed, ("robots", "response")[seed % 2]) if seed % 3 == 0 else fields
        problem = lm.SchedulingProblem(**fields)
        env = lm.FleetEnv(problem, tasks=3)
        infos = list(islice(endings(env), MOST_ENDINGS))
        results = [info["result"] for info in infos if info["result"].plan is not None]
        assert all(lm.check(problem, result.rows).feasible for result in results)
        plans += len(results)
        best = min(((round(result.dropped_value or 0, 9), result.objective) for result in results), default=None)
        # No robot can set out for a task that is not yet known.
        if len(infos) < MOST_ENDINGS and not (problem.travels and problem.release.any()):
            optimum = best_of_fields(fields)
            assert best == (None if optimum is None else pytest.approx(optimum))
            optima += optimum is not None
    assert plans > 3 * SEEDS
    assert optima > SEEDS / 3


def test_a_robot_can_set_out_for_a_task_that_waits_for_one_which_a_busy_robot_has_yet_to_begin():
    problem = lm.SchedulingProblem(
        [[5, None], [1, None], [None, 1]],
        location=[[0, 0], [0, 0], [20, 0]],
        speed=[1, 1],
        home=[[0, 0], [0, 0]],
        waits=[{"task": 2, "after": 1}],
        releases=[{"task": 1, "time": 1}, {"task": 2, "time": 1}],
        deadlines=[{"task": 0, "time": 5}],
    )
    assert played(lm.FleetEnv(problem), first_legal)[1]["result"].objective == 22


def staggered(problem):
    """With one task released after another."""
    releases = 6.0 * np.arange(problem.shape[0])
    later = {name: problem.numbers(name) + releases for name in ("deadline", "soft_deadline")}
    return subset(problem, release=releases, request=releases, **later)


@pytest.mark.parametrize("disturbances", [{}, DISTURBED], ids=["calm", "disturbed"])
@pytest.mark.parametrize("day", [drawn("arrivals:40x3"), staggered(drawn("plant:24x4"))], ids=["arrivals", "plant"])
def test_nothing_before_a_release_depends_on_the_tasks_to_come(day, disturbances):
    tasks, cut = day.shape[0], float(np.sort(day.release)[day.shape[0] * 2 // 3])
    is_future = day.release >= cut
    past, future = np.flatnonzero(~is_future), np.flatnonzero(is_future)
    factor = np.where(is_future, 9.0, 1.0)
    others = [
        subset(day, [*past, future[-1]]),  # fewer
        subset(day, [*future, *past]),  # with every task under another number
        subset(day, duration=day.duration * factor[:, None], location=day.location * factor[:, None]),
        subset(day, value=np.where(is_future, 1e6, day.value), release=np.where(is_future, cut, day.release)),
    ]

    def before_the_cut(problem):
        env = lm.FleetEnv(problem, tasks=tasks, **disturbances)
        history, _ = played(env)
        return env, [step for step in history[:-1] if step[0]["now"] < np.float32(cut)]

    env, history = before_the_cut(day)
    assert len(history) > 8
    assert any(reward for _, reward in history)
    for other in others:
        other_env, other_history = before_the_cut(other)
        assert (other_env.observation_space, other_env.action_space) == (env.observation_space, env.action_space)
        assert len(other_history) == len(history)
        assert all(map(same, history, other_history))


def test_waiting_is_offered_whether_or_not_anything_is_to_come():
    alone = lm.SchedulingProblem([[2]])
    followed = lm.SchedulingProblem([[2], [2]], releases=[{"task": 1, "time": 5}])
    (first, _), (second, _) = (lm.FleetEnv(problem).reset(seed=0) for problem in (alone, followed))
    assert same((first, 0), (second, 0))
    _, info = played(lm.FleetEnv(alone, failure_cost=77), lambda seen: 64)
    assert (info["result"].status, info["cost"], info["illegal"]) == ("unknown", 77, False)


@pytest.mark.parametrize("disturbances", [{}, DISTURBED], ids=["calm", "disturbed"])
@pytest.mark.parametrize("kind", ["arrivals:30x3", "plant:15x4", "skilled-teams:8x5"])
def test_a_policy_makes_the_same_day_in_simulate_as_in_the_environment(kind, disturbances):
    env = lm.FleetEnv(kind, **disturbances)
    history, info = played(env, seed=3)
    assert all(seen in env.observation_space for seen, _ in history)
    assert sum(reward for _, reward in history) == pytest.approx(-info["cost"])
    day = lm.simulate(kind, env.policy(by_the_observation), 3, **disturbances)
    assert (day.method, day.rows, day.history) == ("by_the_observation", info["result"].rows, info["result"].history)


def test_each_cost_is_paid_when_it_arises_and_all_add_up_to_the_checked_result():
    problem = lm.SchedulingProblem(
        [2, 2, 2, 2],
        location=[[3, 0], [50, 0], [3, 4], [3, 5]],
        speed=[1],
        home=[[0, 0]],
        releases=[{"task": 2, "time": 20}, {"task": 3, "time": 40}],
        deadlines=[{"task": 1, "time": 10}],
        soft_deadlines=[{"task": 2, "time": 25}],
        values=[{"task": 1, "value": 3}],
        objective={"makespan": 1, "travel": 10, "lateness": 100, "robots": 1000},
    )
    history, info = played(lm.FleetEnv(problem, drop_cost=7), first_legal)
    assert [-reward for _, reward in history[1:]] == pytest.approx([5 + 30 + 1000 + 21, 21 + 40 + 100, 17 + 10])
    assert info["cost"] == pytest.approx(info["result"].objective + 7 * info["result"].dropped_value)


def test_times_are_shown_from_now():
    early, late = (
        lm.SchedulingProblem([[2]], releases=[{"task": 0, "time": at}], deadlines=[{"task": 0, "time": at + 6}])
        for at in (0, 1000)
    )
    (first, _), (second, _) = (lm.FleetEnv(problem).reset(seed=0) for problem in (early, late))
    assert [name for name in first if not np.allclose(first[name], second[name])] == ["now"]


def test_tasks_with_no_slot_wait_their_turn_and_are_not_held_up_by_those_out_of_reach():
    problem = lm.SchedulingProblem(
        [[9], [9], [1], [1], [1]],
        shift_ends=[{"robot": 0, "time": 5}],
        values=[{"task": task, "value": 1} for task in range(5)],
        waits=[{"task": 2, "after": 4}],
    )
    history, info = played(lm.FleetEnv(problem, tasks=2), first_legal)
    assert [seen["backlog"].item() for seen, _ in history] == [3, 2, 1, 0]
    assert [row["task"] for row in info["result"].rows] == [3, 4, 2]


def test_a_policy_drives_a_live_fleet_of_any_size_up_to_its_own():
    policy = lm.FleetEnv("arrivals:10x2").policy(first_legal)
    fleet = lm.Fleet([lm.Robot("Rover", speed=1, home=(0, 0))], policy)
    fleet.add_task(lm.Task("valve", 5, location=(3, 4)), now=2)
    assert fleet.decide(now=2).moves == (lm.Move("Rover", "valve", 2, 7, 12),)
    with pytest.raises(lm.InputError, match="has 3 robots, but the policy has slots for 2"):
        lm.simulate("arrivals:10x3", policy)
    with pytest.raises(lm.InputError, match="chose action 63, which is not legal"):
        lm.simulate("arrivals:10x2", lm.FleetEnv("arrivals:10x2").policy(lambda seen: 63))


def test_an_illegal_action_ends_the_day_with_what_was_under_way():
    env = lm.FleetEnv(lm.SchedulingProblem([[2, 2]] * 2, values=[{"task": task, "value": 1} for task in (0, 1)]))
    env.reset(seed=0)
    _, reward, over, _, info = env.step(5)
    assert (reward, over, info["illegal"], info["result"].dropped) == (-200, True, True, (0, 1))
    with pytest.raises(lm.InputError, match="Call reset"):
        env.step(0)


def test_a_day_with_no_decision_takes_one_step():
    problem = lm.SchedulingProblem([[None]], values=[{"task": 0, "value": 2}])
    history, info = played(lm.FleetEnv(problem), first_legal)
    assert [(seen["done"].item(), reward) for seen, reward in history] == [(False, 0), (True, -200)]
    assert info["result"].dropped_value == 2


def test_a_pickled_environment_goes_on_alike():
    env = lm.FleetEnv([dataclasses.replace(drawn("arrivals:12x2"), return_home=True), "arrivals:9x3"], overrun=0.2)
    seen, _ = env.reset(seed=1)
    seen, *_ = env.step(first_legal(seen))
    twin = pickle.loads(pickle.dumps(env))
    assert same(env.step(first_legal(seen))[:2], twin.step(first_legal(seen))[:2])
    second_days = [each.reset()[0] for each in (env, twin)]
    assert same(*((each, 0) for each in second_days))
    assert second_days[0]["is_robot"].sum() == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tasks": 0}, "tasks is 0"),
        ({"overrun": -1}, "overrun is -1"),
        ({"drop_cost": "high"}, "drop_cost is 'high'"),
        ({"lost": [3]}, "lost must give the time"),
        ({"problems": []}, "is empty"),
        ({"problems": "arivals"}, "Did you mean 'arrivals'"),
        ({"problems": [lm.AssignmentProblem([1], [1], [[0.5]])]}, "AssignmentProblem"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, message):
    with pytest.raises(lm.InputError, match=message):
        lm.FleetEnv(**{"problems": "arrivals"} | settings)
