"""The schedule's environments, against the checker and an enumeration that shares no code with them."""

import copy
import math
import pickle
import runpy
import warnings

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env

import lightning_magnet as lm
from lightning_magnet.scheduling.envs import batch
from tests.scheduling.oracle import best_of_fields, mixed_fields, with_term
from tests.support import ROOT

KINDS = ["tours:3-9x1-3", "plant:8-14x3-5", "skilled-teams:4-8x5-7", "job-shop:6-12x2-3", "standard:5-9x2-3"]
KINDS += ["time-windows:6x3", "teams:5x4", "arrivals:10x2"]


def drawn(kind, shape, seed=0):
    return lm.SCHEDULING.generators[kind].draw(shape, np.random.default_rng(seed))


def any_legal(masks, rng):
    return (masks * rng.random(masks.shape)).argmax(-1)


def endings(env, earned=0.0, seen=None):
    """The info and the summed reward of every way on from here, but once for each state that several ways reach."""
    seen = set() if seen is None else seen
    for action in np.flatnonzero(env.action_masks()):
        after = copy.copy(env)
        after._current = copy.deepcopy(env._current)
        observation, reward, done, _, info = after.step(action)
        parts = [observation[key].tobytes() for key in ("mask", "left", "ready", "free", "place", "in_team", "done")]
        if (key := (*parts, round(earned + reward, 9))) not in seen:
            seen.add(key)
            yield from [(info, earned + reward)] if done else endings(after, earned + reward, seen)


@pytest.mark.bounds
@pytest.mark.parametrize("seed", range(120))
def test_enumerating_the_actions_gives_only_checked_plans_and_reaches_the_optimum(seed):
    fields = mixed_fields(seed, most_tasks=4 if seed % 4 == 0 else 3)
    if seed % 3 == 0:
        fields = with_term(fields, seed, ("robots", "response", "lateness")[seed // 3 % 3])
    problem = lm.SchedulingProblem(**fields)
    env = lm.SchedulingEnv(problem)
    env.reset()
    found = []
    for info, earned in endings(env):
        result = info["result"]  # which has passed the checker, if it has a plan
        assert earned == pytest.approx(-info["cost"]) and not info["illegal"]
        if result.plan is not None:
            found.append((round(result.dropped_value or 0, 9), result.objective))
            penalty = info["cost"] - result.objective
            assert penalty > 1e-9 if result.dropped_value else penalty == pytest.approx(0, abs=1e-9)
    best = best_of_fields(fields)
    assert min(found, default=None) == (best and pytest.approx(best))


@pytest.mark.parametrize("kind", ["tours:6x2", "plant:8x3", "skilled-teams:4-6x5-6"])
def test_gymnasiums_checker_passes_with_no_warning(kind):
    with warnings.catch_warnings(action="error"):
        check_env(lm.SchedulingEnv(kind), skip_render_check=True)


@pytest.mark.bounds
@pytest.mark.parametrize("threads", [1, 3])
def test_a_padded_batch_plays_as_its_problems_do_alone_through_restarts_and_new_problems(threads, monkeypatch):
    monkeypatch.setattr(batch, "_WORK_PER_THREAD", 1)
    envs, rng = lm.SchedulingVectorEnv(KINDS, num_envs=5, reuse=2, threads=threads), np.random.default_rng(0)
    observation, _ = envs.reset(seed=1)
    alone, played = [None] * 5, []
    for _ in range(90):
        assert observation in envs.observation_space
        for at, problem in enumerate(envs.problems):
            if alone[at] is None and not observation["done"][at]:
                alone[at] = lm.SchedulingEnv(problem)
                alone[at].reset()
        actions = any_legal(envs.action_masks(), rng)
        observation, rewards, done, _, info = envs.step(actions)
        for at, env in enumerate(alone):
            if env is None:
                assert rewards[at] == 0 and not done[at]
                continue
            tasks, robots = env.shape
            robot, task = divmod(actions[at], envs.shape[0])
            own, reward, over, _, own_info = env.step(min(robot * tasks + task, tasks * robots))
            assert (rewards[at], done[at]) == (reward, over)
            moves = observation["mask"][at, :-1].reshape(envs.shape[::-1])
            assert moves.sum() == own["mask"][:-1].sum() and (moves[:robots, :tasks].ravel() == own["mask"][:-1]).all()
            assert (observation["duration"][at, :robots, :tasks] == own["duration"]).all()
            from_places = observation["distance"][at, observation["place"][at, :robots], :tasks]
            assert (from_places == own["distance"][own["place"], :tasks]).all()
            if over:
                assert info["result"][at].rows == own_info["result"].rows and info["cost"][at] == own_info["cost"]
                played.append(env.problem)
                alone[at] = None
    counts = [sum(other is problem for other in played) for problem in played]
    assert max(counts) == 2 and len(set(played)) > len(KINDS)


def test_a_team_with_several_skills_each_is_never_begun_in_vain():
    skills = [["a", "b"], ["a"], ["c"], ["b", "c"], []]
    problem = lm.SchedulingProblem([1], skills=skills, needs=[{"a": 1, "b": 1, "c": 1}], team_size=[2])
    env = lm.SchedulingEnv(problem)
    env.reset()
    assert env.action_masks().tolist() == [True, True, True, True, False, False]
    teams = {frozenset(info["result"].plan.robot.tolist()) for info, _ in endings(env)}
    assert teams == {frozenset(team) for team in ((0, 2), (0, 3), (1, 3))}


def test_a_task_whose_way_home_leads_past_another_is_still_offered():
    distance = [[0, 1, 50], [50, 0, 1], [1, 50, 0]]
    shift = [{"robot": 0, "time": 5}]
    env = lm.SchedulingEnv(
        lm.SchedulingProblem([1, 1], speed=[1], distance=distance, return_home=True, shift_ends=shift)
    )
    env.reset()
    assert [info["result"].objective for info, _ in endings(env)] == [5]


def test_an_environment_with_large_arrays_survives_a_pickle():
    env = lm.SchedulingEnv("tours:60x3")
    env.reset(seed=0)
    assert pickle.loads(pickle.dumps(env, 4)).step(7)[1] == env.step(7)[1]


def test_a_missed_deadline_or_an_illegal_action_ends_with_no_plan_at_a_higher_cost():
    env = lm.SchedulingEnv(lm.SchedulingProblem([[2], [3]], deadlines=[{"task": 1, "time": 3}]))
    env.reset()
    late = env.step(0)[4]
    env.reset()
    env.step(1)
    illegal = copy.deepcopy(env).step(1)[4]
    good = pickle.loads(pickle.dumps(env)).step(0)[4]
    assert (late["result"].plan, late["illegal"], illegal["result"].plan, illegal["illegal"]) == (
        None,
        False,
        None,
        True,
    )
    assert good["cost"] == 5 < min(late["cost"], illegal["cost"])


@pytest.mark.parametrize("problem", [lm.SchedulingProblem(np.zeros((0, 2))), lm.SchedulingProblem([[None]])])
def test_a_problem_with_no_move_can_only_be_stopped(problem):
    env = lm.SchedulingEnv(problem)
    env.reset()
    (stop,) = np.flatnonzero(env.action_masks())
    assert env.step(stop)[4]["result"].objective == (None if problem.shape[0] else 0)


def test_wrong_use_is_refused_by_name():
    env, envs = lm.SchedulingEnv("tours:3x2"), lm.SchedulingVectorEnv("tours:3x2", 2)
    with pytest.raises(lm.InputError, match="Call reset first"):
        env.step(0)
    env.reset(), envs.reset()
    for wrong, message in [
        (lambda: env.step(7), "is 7, but must lie between 0 and 6"),
        (lambda: envs.step([0, -1]), "is -1"),
        (lambda: envs.step([0.0, 1.0]), "2 whole numbers"),
        (lambda: envs.step([0]), "2 whole numbers"),
        (lambda: env.reset(options={"size": 3}), "no options"),
        (lambda: lm.SchedulingEnv([]), "empty"),
        (lambda: lm.SchedulingEnv("tour"), "tours"),
        (lambda: lm.SchedulingEnv([lm.AssignmentProblem([1], [1], [[0.5]])]), "got a AssignmentProblem"),
        (lambda: lm.SchedulingVectorEnv("tours", 0), "num_envs"),
    ]:
        with pytest.raises(lm.InputError, match=message):
            wrong()


def test_gymnasiums_vector_wrappers_pass_the_results_on():
    wrappers = gymnasium.wrappers.vector
    envs = wrappers.DictInfoToList(
        wrappers.RecordEpisodeStatistics(lm.SchedulingVectorEnv(["tours:1x1", "tours:2x1"], 2))
    )
    envs.reset(seed=0)
    first, second = envs.step(np.zeros(2, int))[4]
    assert first["episode"]["r"] == pytest.approx(-first["result"].objective) and second == {}


def test_the_observation_holds_the_problem_itself():
    problem = drawn("plant", (12, 4))
    observation, _ = lm.SchedulingEnv(problem).reset()
    span, every = observation["span"][0], np.arange(12)
    able = observation["able"]
    assert observation["duration"][able] * span == pytest.approx(problem.duration.T[able])
    assert observation["distance"][12 + 1, :12] * observation["pace"][1] * span == pytest.approx(
        problem.travel_time(1, 12 + 1, every)
    )
    assert {(wait.task, wait.after): pytest.approx(wait.delay) for wait in problem.waits} == {
        (task, after): observation["delay"][task, after] * span for task, after in np.argwhere(observation["waits"])
    }
    assert (observation["conflicts"] | np.eye(12, dtype=bool) == problem.near(every[:, None], every)).all()
    assert observation["tasks"][:, lm.TASK_COLUMNS.index("release")] * span == pytest.approx(problem.release)


def test_the_torch_view_foretells_each_start_and_the_graph_lists_the_legal_moves():
    problems = [drawn("plant", (9, 3), 1), drawn("tours", (5, 4)), drawn("job-shop", (6, 2))]
    envs, rng = lm.TorchEnv(lm.SchedulingVectorEnv(problems, 3)), np.random.default_rng(0)
    seen, state = envs.reset()
    for _ in range(4):
        graph = lm.to_graph(seen, state, neighbours=2)
        moves = graph["robot", "move", "task"]
        owner = graph["task"].batch[moves.edge_index[1]]
        assert graph.validate() and graph.num_nodes == 20 + 9
        assert torch.stack([owner, moves.action], 1).equal(state.mask[:, 0, :-1].nonzero())
        assert graph["task", "before", "task"].num_edges == sum(len(problem.waits) for problem in problems)
        assert graph["task", "near", "task"].num_edges == 2 * (9 + 5)

        actions = torch.tensor(any_legal(state.mask[:, 0].numpy(), rng))
        foretold = lm.move_times(seen, state).start.flatten(1)[range(3), actions]
        same, state = envs.step(actions)
        assert same is seen and state.ready[range(3), 0, actions % 9] == pytest.approx(foretold)


def test_maskable_ppo_learns_to_beat_random_legal_moves():
    example = runpy.run_path(str(ROOT / "examples" / "maskable_ppo.py"))
    problem = example["SHOP"]
    envs, rng = lm.SchedulingVectorEnv(problem, 64), np.random.default_rng(0)
    envs.reset()
    by_chance = []
    while len(by_chance) < 64:
        info = envs.step(any_legal(envs.action_masks(), rng))[4]
        by_chance += [result.objective or math.inf for result in info.get("result", ()) if result]
    assert example["plan"](example["train"](problem, 2000), problem).objective < np.quantile(by_chance, 0.2)
