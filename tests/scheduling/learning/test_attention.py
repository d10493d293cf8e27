"""The policy `attention`, the rollout, and the losses that any constructive policy has."""

import json
import pickle
import re

import numpy as np
import pytest
import pytorch_lightning as pl
import torch

import lightning_magnet as lm
from lightning_magnet.files.starter_files import copy_to
from lightning_magnet.learning.fitting.loading import Batch
from lightning_magnet.learning.stored.models import load_model
from lightning_magnet.scheduling.learning.constructive.choosing import symmetric_copies
from lightning_magnet.scheduling.learning.constructive.ppo import generalised_advantages
from lightning_magnet.training.config import load_config
from tests.learning.pretend_gpu import GPU, PretendGpu
from tests.support import ROOT, TINY_SCHEDULING, experiment, finish, start, tiny_config, train

SMALL = {"hidden_size": 16, "depth": 1, "heads": 2}
SMALL_RUN = [f"model.{key}={value}" for key, value in SMALL.items()]
SMALL_RUN += [
    "data.problems=['teams:4x3']",
    "data.solver=dispatch",
    "data.time_limit=null",
    "test=false",
    "report=false",
]


def drawn(kind, shape, seed=0):
    return lm.SCHEDULING.generators[kind].draw(shape, np.random.default_rng(seed))


MIXED = [drawn("tours", (7, 3)), drawn("plant", (9, 4)), drawn("skilled-teams", (4, 6)), drawn("job-shop", (6, 2))]


@pytest.fixture(scope="module")
def module():
    return lm.PlannerModule("attention", seed=0, **SMALL)


def fitted(module, examples, steps):
    optimizer, rng = torch.optim.Adam(module.parameters(), 0.01), np.random.default_rng(0)
    batch = module.loss.collate(examples, rng)
    for _ in range(steps):
        for update in range(module.loss.updates):
            optimizer.zero_grad()
            module.loss(module.model, batch, lm.Step(rng, update=update)).backward()
            optimizer.step()


@pytest.mark.parametrize("decoding", ["sampled", "multi-start", "symmetric"])
def test_a_rollouts_actions_replay_in_the_environment_to_its_plans_and_its_probabilities(module, decoding):
    episodes = lm.rollout(module, MIXED, decoding, samples=3, seed=0)
    envs = lm.SchedulingVectorEnv([problem for problem in MIXED for _ in range(3)], 12)
    envs.reset()
    replayed = {}
    for actions in episodes.actions.flatten(0, 1).T:
        done, _, info = envs.step(actions.numpy())[2:]
        replayed = {at: info["result"][at] for at in np.flatnonzero(done)} | replayed
    results = episodes.results()
    assert [each.rows for own in results for each in own] == [replayed[at].rows for at in range(12)]
    assert episodes.best()[0].objective == min(each.objective for each in results[0])
    assert -episodes.rewards.sum(2) * episodes.problems.usual_cost == pytest.approx(episodes.costs, rel=1e-5)
    assert episodes.log_probabilities.requires_grad and episodes.played.sum(2)[0].tolist() == [7, 7, 7]
    if decoding != "symmetric":
        states = lm.State(*(field.flatten(1, 2) for field in episodes.states))
        logits, _ = module.model(episodes.problems, states)
        again = torch.distributions.Categorical(logits=logits.masked_fill(~states.mask, -torch.inf))
        expected = again.log_prob(episodes.actions.flatten(1))
        assert torch.allclose(episodes.log_probabilities.flatten(1), expected, atol=1e-4)


def test_sampling_follows_the_probabilities(module):
    episodes = lm.rollout(module, drawn("tours", (3, 1)), "sampled", samples=4000, seed=0)
    first, odds = episodes.actions[0, :, 0], episodes.log_probabilities[0, :, 0].detach().exp()
    assert (first.bincount() / 4000)[first] == pytest.approx(odds, abs=0.03)


def test_multi_start_begins_with_each_task_and_symmetries_are_those_of_a_square(module):
    greedy, starts = (lm.rollout(module, MIXED[0], *how) for how in (("greedy",), ("multi-start", 7)))
    assert sorted((starts.actions[0, :, 0] % 7).tolist()) == list(range(7))
    assert starts.actions[0, 0].equal(greedy.actions[0, 0])
    one = greedy.problems._replace(location=torch.tensor([[[1.0, 2.0, 3.0]]]))
    images = {tuple(point) for point in symmetric_copies(one, range(8)).location[:, 0].round().tolist()}
    assert images == {(x * a, y * b, 3) for x, y in ((1, 2), (2, 1)) for a in (1, -1) for b in (1, -1)}


@pytest.mark.parametrize("decoding", ["sampled", "multi-start", "symmetric"])
def test_a_batch_of_mixed_sizes_gives_what_its_problems_give_alone(module, decoding):
    model = module.model.with_settings(decoding=decoding)
    together = lm.solve_many(MIXED, "learned", model=model, samples=4)
    assert [each.rows for each in together] == [
        lm.solve(each, "learned", model=model, samples=4).rows for each in MIXED
    ]
    assert together[0].objective <= lm.solve(MIXED[0], "learned", model=model).objective


def test_the_policy_is_indifferent_to_units_and_gives_no_plan_when_it_has_diverged(module):
    hours, seconds = (lm.SchedulingProblem(MIXED[3].duration * unit, waits=MIXED[3].waits) for unit in (0.25, 900))
    assert lm.rollout(module, hours).actions.equal(lm.rollout(module, seconds).actions)
    diverged = lm.PlannerModule("attention", **SMALL)
    for weight in diverged.parameters():
        weight.data.fill_(torch.nan)
    with pytest.raises(FloatingPointError, match="logits that are not numbers"):
        lm.rollout(diverged, MIXED[0], "sampled", 2)
    result = lm.solve(MIXED[0], "learned", model=diverged, samples=2)
    assert (result.plan, result.notes) == (None, ("the policy gave logits that are not numbers",))


def test_your_own_policy_is_refused_the_loss_of_another_decoder():
    class Mine(lm.AttentionPolicy):
        pass

    with pytest.raises(lm.InputError, match="cannot be trained with the objective 'policy-gradient'"):
        lm.PlannerModule(Mine, family="scheduling", objective="policy-gradient")


def test_an_episode_that_fails_names_the_task_that_it_left_out():
    env = lm.SchedulingEnv(lm.SchedulingProblem([[1], [1]], deadlines=[{"task": 0, "time": 1}]))
    env.reset()
    assert env.step(1)[4]["result"].notes == ("task 0 is required, but was left out",)


def test_generalised_advantages_match_their_definition():
    rewards, values = torch.rand(2, 5)
    errors = rewards + torch.cat([values[1:], torch.zeros(1)]) - values
    expected = [sum(0.7 ** (later - step) * errors[later] for later in range(step, 5)) for step in range(5)]
    assert torch.allclose(generalised_advantages(rewards, values, 0.7), torch.stack(expected))


@pytest.mark.parametrize(
    ("objective", "steps"), [("reinforce", 40), ("ppo", 15), ("self-labelling", 30), ("imitation", 60)]
)
def test_each_loss_learns_a_problem_with_teams(objective, steps):
    problem = drawn("teams", (5, 3), 3)
    best = lm.solve(problem, "exact")
    module = lm.PlannerModule("attention", seed=0, objective=objective, **SMALL)
    before = lm.solve(problem, "learned", model=module).objective
    fitted(module, [lm.Example(problem, best.plan)], steps)
    after = lm.solve(problem, "learned", model=module).objective
    assert after - best.objective < (before - best.objective) / 2


def test_ppo_rolls_out_once_for_each_batch_and_updates_several_times(monkeypatch):
    module = lm.PlannerModule("attention", seed=0, objective="ppo", updates=3, samples=1, **SMALL)
    rollouts, play = [], module.loss.play
    monkeypatch.setattr(module.loss, "play", lambda *given: rollouts.append(given[1]) or play(*given))
    loader = torch.utils.data.DataLoader([lm.Example(problem) for problem in MIXED], 2, collate_fn=Batch)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "limit_val_batches": 0}
    trainer = pl.Trainer(max_epochs=1, gradient_clip_val=1, enable_model_summary=False, **quiet)
    trainer.fit(module, loader)
    steps = {int(state["step"]) for state in trainer.optimizers[0].state.values()}
    assert (len(rollouts), trainer.global_step, steps) == (2, 2, {6})
    with pytest.raises(lm.InputError, match="cannot accumulate"):
        pl.Trainer(accumulate_grad_batches=2, **quiet).fit(module, loader)


@pytest.mark.parametrize("objective", ["reinforce", "ppo", "self-labelling", "imitation"])
def test_a_step_keeps_to_the_device_and_reads_from_it_twice_for_each_action(objective):
    module = lm.PlannerModule("attention", seed=0, objective=objective, **SMALL)
    examples = [lm.Example(problem, lm.solve(problem, "dispatch").plan) for problem in (MIXED[0], MIXED[3])]
    # As a DataLoader's worker hands it over.
    batch = pickle.loads(pickle.dumps(Batch(tensors=module.loss.collate(examples, np.random.default_rng(0))), 4))
    with PretendGpu(module) as gpu:
        loss = module.loss(module.model, batch.to(GPU).tensors, lm.Step(np.random.default_rng(0)))
        assert loss.device == GPU and gpu.reads.count("cpu") <= 7 + 1 and gpu.reads.count("nonzero") <= 7 + 1
        for decoding in ("multi-start", "symmetric") if objective == "ppo" else ():
            assert lm.rollout(module, MIXED, decoding, 2).actions.device == GPU
    assert loss.isfinite()


def test_ppo_resumes_to_the_weights_of_an_uninterrupted_run_and_logs_to_wandb(tmp_path):
    def run(name, *settings):
        train(tiny_config("attention-ppo", tmp_path / name, *SMALL_RUN, "optimizer.schedule=constant", *settings))
        return torch.load(next((tmp_path / name).rglob("last.ckpt")))["state_dict"]

    run("parted", "trainer.max_epochs=1")
    parted, whole = run("parted"), run("whole", "wandb.mode=offline")
    assert all(parted[name].equal(whole[name]) for name in whole)
    logged = b"".join(path.read_bytes() for path in (tmp_path / "whole").rglob("*.wandb"))
    assert b"train/clipped" in logged and b"train/reward" in logged


def test_the_config_for_eight_gpus_trains_by_ppo_on_two_ranks_in_mixed_precision(tmp_path):
    words = [*TINY_SCHEDULING, *SMALL_RUN, "model.samples=2", "data.num_workers=0", "trainer.devices=2"]
    words += ["trainer.accelerator=cpu", "trainer.max_epochs=1", "wandb.mode=disabled", f"output={tmp_path}"]
    finish(start("train", experiment("gpus/attention"), *words))
    assert json.loads((tmp_path / "metrics.json").read_text())["val_solved"] == 1
    assert load_config(experiment("gpus/attention")).trainer["devices"] == 8


def test_the_example_encoder_trains_by_ppo_on_teams_and_reloads(examples, tmp_path):
    train(tiny_config("attention-ppo", tmp_path, "model.name=graph_encoder:GraphPolicy", *SMALL_RUN))
    model = load_model(tmp_path)
    assert type(model.scorer.encoder).__name__ == "GraphEncoder"
    together = lm.rollout(tmp_path, MIXED).best()
    assert [each.rows for each in together] == [lm.solve(each, "learned", model=model).rows for each in MIXED]


def test_the_manuals_policy_trains_by_ppo_on_teams_with_the_manuals_command(tmp_path, monkeypatch, magnet):
    manual = (ROOT / "docs" / "how-to" / "train-a-policy.md").read_text().partition("`my_policy.py`")[2]
    copy_to(tmp_path)
    (tmp_path / "my_policy.py").write_text(re.search("```python(.*?)```", manual, re.DOTALL)[1])
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    words = re.search("^magnet (train .*)", manual, re.MULTILINE)[1].split()
    status, _, err = magnet(*words, *TINY_SCHEDULING, *SMALL_RUN[3:], "wandb.mode=disabled")
    assert status == 0, err
    assert lm.solve(MIXED[2], "learned", model="runs/pairs").plan is not None


class WrongShape(lm.ConstructivePolicy):
    def encode(self, problems):
        return None

    def score(self, encoded, problems, state):
        return state.mask[..., :-1].float(), state.makespan[..., 0]


def test_wrong_use_is_refused_by_name(module):
    for wrong, message in [
        (lambda: lm.rollout(WrongShape(), MIXED[0]), r"\(1, 1, 22\).*but gave \[\(1, 1, 21\)"),
        (lambda: lm.rollout(module, MIXED, "beam"), "decoding"),
        (lambda: lm.rollout(module, MIXED, samples=2), "greedy decoding gives one"),
        (lambda: lm.rollout("shipped:schedulenet-plus", MIXED), "no lm.ConstructivePolicy"),
        (lambda: lm.PlannerModule("attention", objective="policy-gradient"), "cannot be trained"),
        (lambda: lm.PlannerModule("schedulenet-plus", objective="ppo"), "cannot be trained"),
        (lambda: lm.PlannerModule("attention", updates=2), "does not use model.updates"),
        (lambda: lm.PlannerModule("attention", samples=1), "at least 2"),
    ]:
        with pytest.raises(lm.InputError, match=message):
            wrong()
