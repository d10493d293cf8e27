"""Loads, batteries and teams of any size in the environments, and what refuses them."""

import numpy as np
import pytest
import torch
from pytest import approx

import lightning_magnet as lm
from tests.scheduling.envs.test_scheduling_env import any_legal, drawn, endings
from tests.scheduling.fleet_oracle import best_of_fleet, fleet_fields


def played(problem, *actions):
    env = lm.SchedulingEnv(problem)
    steps = [(env.reset()[0], 0.0, False, False, {}), *map(env.step, actions)]
    return steps[-1][0], sum(step[1] for step in steps), steps[-1][4].get("result")


def offered(observation):
    robots, tasks = observation["able"].shape
    return np.argwhere(observation["mask"][:-1].reshape(robots, tasks)).tolist()


@pytest.mark.bounds
@pytest.mark.parametrize("seed", range(60))
def test_every_way_to_play_ends_in_a_checked_plan_or_none_and_rewards_add_up_to_its_cost(seed):
    env = lm.SchedulingEnv(lm.SchedulingProblem(**fleet_fields(seed, most_tasks=3)))
    env.reset()
    for info, earned in endings(env):
        result = info["result"]  # which has passed the checker, if it has a plan
        assert earned == approx(-info["cost"]) and not info["illegal"]
        if result.plan is not None and not result.dropped_value:
            assert info["cost"] == approx(result.objective, abs=1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_without_batteries_some_actions_reach_the_optimum(seed):
    fields = fleet_fields(seed, [["loads"], ["any teams"], ["loads", "any teams"]][seed % 3], most_tasks=3)
    if "distance" in fields and "speed" in fields and seed % 3:
        del fields["speed"]  # a member that only takes a short cut is not offered
    env = lm.SchedulingEnv(lm.SchedulingProblem(**fields))
    env.reset()
    results = [info["result"] for info, _ in endings(env) if info["result"].plan is not None]
    found = min(((round(each.dropped_value or 0, 9), each.objective) for each in results), default=None)
    best = best_of_fleet(fields)
    assert found == (best and approx(best))


def test_a_load_is_offered_within_payloads_and_its_drop_off_only_to_its_robot():
    shipments = [{"pickup": 0, "dropoff": 1, "load": 2}, {"pickup": 2, "dropoff": 3, "load": 1}]
    values = [{"task": task, "value": 1} for task in range(4)]
    problem = lm.SchedulingProblem([1] * 4, payload=[2, 1], shipments=shipments, values=values)
    first, carrying = played(problem)[0], played(problem, 0)[0]
    assert offered(first) == [[0, 0], [0, 2], [1, 2]] and first["mask"][-1]
    assert offered(carrying) == [[0, 1], [1, 2]] and not carrying["mask"][-1]
    assert carrying["load"].tolist() == [1, 0] and carrying["partner"].tolist() == [1, 0, 3, 2]
    assert played(problem, 0, 1, 8)[2].dropped == (2, 3)


def test_no_move_is_offered_that_would_make_a_load_on_board_late():
    shipments, deadlines = [{"pickup": 0, "dropoff": 1, "load": 1}], [{"task": 1, "time": 6}]
    problem = lm.SchedulingProblem([[1, 6], [1, 1], [5, 5]], shipments=shipments, deadlines=deadlines)
    assert offered(played(problem)[0]) == [[0, 0], [0, 2], [1, 2]]
    assert offered(played(problem, 0)[0]) == [[0, 1], [1, 2]]


def test_any_team_is_closed_when_it_covers_the_needs():
    skills = [["a", "b"], ["a"], ["b"], ["c"]]
    problem = lm.SchedulingProblem([1], skills=skills, needs=[{"a": 1, "b": 1}], team_size="any")
    env = lm.SchedulingEnv(problem)
    env.reset()
    assert {frozenset(info["result"].plan.robot.tolist()) for info, _ in endings(env)} == set(
        map(frozenset, [(0,), (0, 1), (0, 2), (1, 2)])
    )
    assert [row["robot"] for row in played(problem, 0)[2].rows] == [0]


def test_a_far_task_is_reached_through_two_chargers_and_the_way_home_takes_just_enough():
    problem = lm.SchedulingProblem(
        [0, 0],
        location=[[24, 0], [26, 0]],
        speed=[1],
        home=[[0, 0]],
        return_home=True,
        values=[{"task": 1, "value": 0}],
        batteries=[{"robot": 0, "capacity": 10, "per_distance": 1, "charge_rate": 2}],
        chargers=[{"name": "Near", "location": [10, 0]}, {"name": "Far", "location": [20, 0]}],
    )
    assert offered(played(problem)[0]) == [[0, 0]]
    _, earned, result = played(problem, 0)
    stops = [(stop["charger"], stop["start"], stop["finish"]) for stop in result.charging]
    assert stops == [("Near", 10, 15), ("Far", 25, 30), ("Far", 38, 42), ("Near", 52, 57)]
    assert result.objective == -earned == 67


@pytest.mark.bounds
def test_a_batch_takes_in_problems_with_more_chargers_and_plays_them_as_they_play_alone():
    problems = [drawn("tours", (5, 2)), drawn("tours", (6, 3)), drawn("hospital", (10, 2)), drawn("drones", (12, 3))]
    envs, rng = lm.SchedulingVectorEnv(problems, num_envs=2, reuse=1), np.random.default_rng(0)
    envs.reset()
    taken, stops = [[], []], 0
    for _ in range(60):
        is_over = envs.batch.rows.state.done[:, 0].copy()
        actions = any_legal(envs.action_masks(), rng)
        _, _, done, _, info = envs.step(actions)
        for at, problem in enumerate(envs.problems):
            robot, task = divmod(actions[at], envs.shape[0])
            own = min(robot * problem.shape[0] + task, np.prod(problem.shape))
            taken[at] = [] if is_over[at] else [*taken[at], own]
            if done[at]:
                assert info["result"][at].all_rows() == played(problem, *taken[at])[2].all_rows()
                stops += len(info["result"][at].charging)
    assert stops


@pytest.mark.parametrize("kind", ["hospital", "drones"])
def test_attention_reads_loads_and_charge_and_learns_from_them(kind):
    torch.manual_seed(0)
    policy, problem = lm.AttentionPolicy(lm.ModelConfig(hidden_size=16, depth=1, heads=2)), drawn(kind, (10, 2))
    episodes = lm.rollout(policy, [problem, drawn("tours", (4, 3))], "sampled", samples=8, seed=0)
    episodes.log_probabilities.sum().backward()
    assert episodes.best()[0].plan is not None
    assert policy.robot_state.weight.grad[:, -1].any() and policy.move.weight.grad[:, -4].any()
    assert policy.robot_state.weight.grad[:, -2].any() == (kind == "hospital")


USING = {
    "shipments": {"shipments": [{"pickup": 0, "dropoff": 1, "load": 1}]},
    "deliveries": {"deliveries": [{"task": 0, "load": 1}]},
    "batteries": {"batteries": [{"robot": 0, "capacity": 9, "per_time": 1}]},
    "teams of any size": {"team_size": "any", "skills": [["a"], ["b"]], "needs": [{"a": 1, "b": 1}, {}]},
}


@pytest.mark.parametrize("name", USING)
def test_what_cannot_plan_a_feature_refuses_it_by_name(name):
    problem = lm.SchedulingProblem([[1, 1], [1, 1]], **USING[name])
    attempts = [lambda: lm.FleetEnv(problem).reset()]
    if name == "deliveries":
        attempts.append(lambda: lm.simulate(problem, "rule"))
    for model in ("schedulenet", "schedulenet-plus", "dispatcher", "pricer"):
        attempts.append(lambda model=model: lm.solve(problem, "learned", model=lm.PlannerModule(model)))
    if name == "teams of any size":
        attempts.append(lambda: lm.Task("lift", 1, team_size="any"))
    else:
        attempts.append(lambda: lm.solve(problem, "edf"))
    for attempt in attempts:
        with pytest.raises(lm.InputError, match=f"not support .*{name}"):
            attempt()
