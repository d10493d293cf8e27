"""The module and the DataModule under a Trainer that knows nothing of this package."""

import json
import subprocess
import sys

import pandas as pd
import pytest
import pytorch_lightning as pl
import torch
from pytest import approx
from pytorch_lightning.tuner import Tuner

import lightning_magnet as lm
from lightning_magnet.datasets import store
from tests.support import assignment

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
DATA = {"problems": ["continuous:3-5x3-6"], "size": 25, "solver": "search", "batch_size": 4}
LOGGED = ["train/loss", "train/learning_rate", "train/gradient_norm", "train/problems_per_second"]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trainer_with(**settings):
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu", "logger": False}
    return pl.Trainer(**{"max_epochs": 2} | quiet | settings)


def fitted(module=None, trainer=None, **data):
    module, trainer = module or lm.PlannerModule("magnet", dropout=0.3), trainer or trainer_with()
    datamodule = lm.ProblemDataModule("assignment", **DATA | data)
    trainer.fit(module, datamodule)
    return module, trainer, datamodule


def weights(module):
    return torch.cat([weight.flatten() for weight in module.parameters()])


def test_fit_test_predict_and_reload_agree_and_every_curve_reaches_the_logger(tmp_path):
    module, trainer, data = fitted(trainer=trainer_with(logger=pl.loggers.CSVLogger(tmp_path)))
    (scores,) = trainer.test(module, data, verbose=False)
    (results,) = trainer.predict(module, data)
    assert [result.problem for result in results] == [example.problem for example in data.splits.test]
    gaps = [1 - result.objective / example.objective for result, example in zip(results, data.splits.test)]
    assert scores["test/gap"] == approx(sum(gaps) / 5)
    logged = pd.read_csv(f"{trainer.logger.log_dir}/metrics.csv")
    assert (logged[[*LOGGED, "val/gap", "val/solved", "val/loss"]].count() == 2).all()
    path = trainer.checkpoint_callback.best_model_path
    for model in (module, path, lm.PlannerModule.load_from_checkpoint(path)):
        assert lm.solve(results[0].problem, "learned", model=model).rows == results[0].rows


def test_the_logged_gradient_norm_is_that_of_the_gradients():
    class Watch(pl.Callback):
        def on_train_batch_end(self, trainer, module, *_):
            norm = torch.cat([weight.grad.flatten() for weight in module.parameters()]).norm()
            pairs.append((float(norm), float(trainer.callback_metrics["train/gradient_norm"])))

    pairs = []
    fitted(trainer=trainer_with(callbacks=[Watch()], log_every_n_steps=1))
    assert len(pairs) == 8 and all(logged == approx(norm, rel=1e-5) for norm, logged in pairs)


def test_seed_everything_decides_the_weights_with_and_without_loader_workers():
    def trained(seed, **data):
        pl.seed_everything(seed, verbose=False)
        return weights(fitted(lm.PlannerModule("magnet-plus", depth=2, dropout=0.2), **data)[0])

    first = trained(1)
    assert first.equal(trained(1, num_workers=2)) and not first.equal(trained(2))


def test_a_checkpoint_resumes_to_the_weights_of_an_unbroken_fit():
    pl.seed_everything(3, verbose=False)
    whole = fitted(trainer=trainer_with(max_epochs=3, enable_checkpointing=False))[0]
    pl.seed_everything(3, verbose=False)
    _, trainer, data = fitted()
    resumed = lm.PlannerModule("magnet", dropout=0.3)
    trainer_with(max_epochs=3).fit(resumed, data, ckpt_path=trainer.checkpoint_callback.best_model_path)
    assert weights(resumed).equal(weights(whole))


def test_the_tuner_and_the_profiler_work():
    module, data = lm.PlannerModule("magnet"), lm.ProblemDataModule("assignment", **DATA)
    trainer = trainer_with(profiler="simple", max_epochs=12)
    found = Tuner(trainer).lr_find(module, datamodule=data, num_training=40, max_lr=0.1)
    size = Tuner(trainer).scale_batch_size(
        module, datamodule=data, max_trials=2, init_val=3, steps_per_trial=1, margin=0
    )
    trainer.fit(module, data)
    assert trainer.optimizers[0].param_groups[0]["lr"] == found.suggestion() != 1e-3
    assert trainer.train_dataloader.batch_size == size != 4
    assert "training_step" in trainer.profiler.summary()


@pytest.mark.parametrize(
    ("settings", "last_rate"),
    [
        ({"optimizer": "sgd", "optimizer_options": {"momentum": 0.9}}, 0.01),
        ({"schedule": "StepLR", "schedule_options": {"step_size": 1, "gamma": 0.5}}, 0.01 / 4),
        ({"schedule": "ExponentialLR", "schedule_options": {"gamma": 0.5}, "schedule_interval": "step"}, 0.01 / 2**8),
        ({"schedule": "ReduceLROnPlateau", "schedule_options": {"patience": 0, "threshold": 1.0}}, 0.01 / 100),
    ],
)
def test_any_torch_optimiser_and_schedule_can_be_named(settings, last_rate):
    _, trainer, _ = fitted(lm.PlannerModule("magnet", learning_rate=0.01, **settings))
    assert type(trainer.optimizers[0]).__name__.lower() == settings.get("optimizer", "adamw")
    assert trainer.optimizers[0].param_groups[0]["lr"] == approx(last_rate, rel=0.95 if last_rate == 1e-4 else 1e-6)


def test_a_loss_with_no_labels_gets_new_problems_each_epoch_and_only_the_scored_ones_are_solved(tmp_path):
    class Noting(lm.GridLoss):
        needs_labels = False

        def collate(self, examples, rng):
            met.extend(example.digest for example in examples)
            return super().collate(examples, rng)

        def of_logits(self, logits, batch):
            return logits.clamp(min=-9).mean()

    met = []
    _, _, data = fitted(lm.PlannerModule("magnet", objective=Noting), root=tmp_path / "data")
    scored = {example.digest for example in data.splits.val + data.splits.test}
    assert len(set(met) - scored) == 2 * 15
    (path,) = (tmp_path / "data").glob("*/dataset.parquet")
    assert {example.digest for example in store.load(path, lm.ASSIGNMENT)} == scored
    with_labels = lm.ProblemDataModule("assignment", **DATA).splits
    assert [each.digest for each in with_labels.test] == [each.digest for each in data.splits.test]


def test_a_module_is_never_tested_on_what_it_learned_from():
    module, trainer, _ = fitted()
    module = lm.PlannerModule.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    (results,) = trainer.predict(module, lm.ProblemDataModule("assignment", **DATA, split=[0, 0, 1]))
    assert len(results) == 5


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: lm.PlannerModule("glan", backbone="fagcn"), "glan does not use model.backbone"),
        (lambda: lm.PlannerModule("magnet", backbone="gcn", epsilon=0.1), "does not use model.epsilon"),
        (lambda: lm.PlannerModule("magnet", hiden_size=8), "Did you mean 'hidden_size'"),
        (lambda: lm.PlannerModule("magnte"), "Did you mean 'magnet'"),
        (lambda: lm.PlannerModule("magnet", objective="imitation"), "cannot be trained with"),
        (lambda: lm.ProblemDataModule("assignment", sise=3), "Did you mean 'data.size'"),
        (lambda: fitted(lm.PlannerModule("schedulenet-plus")), "is for scheduling problems"),
        (lambda: fitted(trainer=trainer_with(precision="bf16-true")), "Choose from: 32-true"),
        (lambda: lm.solve(assignment(), "learned", device="mps"), "no 64-bit floats"),
        (lambda: lm.solve(assignment(), "learned", device="cuda:99"), "device 'cuda:99' cannot be used"),
    ],
)
def test_a_wrong_use_is_refused_by_name(make, message):
    with pytest.raises(lm.InputError, match=message):
        make()


def test_a_checkpoint_cannot_name_code_to_run(tmp_path):
    _, trainer, _ = fitted()
    checkpoint = torch.load(trainer.checkpoint_callback.best_model_path)
    checkpoint["hyper_parameters"]["_instantiator"] = "builtins.print"
    torch.save(checkpoint, tmp_path / "planted.ckpt")
    with pytest.raises(lm.InputError, match="never run from a model"):
        lm.PlannerModule.load_from_checkpoint(tmp_path / "planted.ckpt")


THREE_RANKS = """
import json, pytorch_lightning as pl, lightning_magnet as lm
data = lm.ProblemDataModule("scheduling", problems=["standard:5-8x2-3"], size=20, split=[0.7, 0.1, 0.2], batch_size=2)
module = lm.PlannerModule("schedulenet", hidden_size=4, heads=2)
trainer = pl.Trainer(max_epochs=1, accelerator="cpu", devices=3, strategy="ddp", logger=False)
trainer.fit(module, data)
(scores,) = trainer.test(module, data)
if trainer.is_global_zero:
    results = [lm.solve(each.problem, "learned", model=module) for each in data.splits.test]
    gaps = [r.objective / e.objective - 1 if r.plan else 1 for r, e in zip(results, data.splits.test)]
    open("scores.json", "w").write(json.dumps([scores["test/gap"], sum(gaps) / len(gaps), len(data.splits.val)]))
"""


def test_plain_ddp_trains_a_model_with_unused_weights_and_scores_fewer_problems_than_ranks(tmp_path):
    (tmp_path / "script.py").write_text(THREE_RANKS)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    together, alone, validated = json.loads((tmp_path / "scores.json").read_text())
    assert together == approx(alone) and validated == 2


class Subclass(lm.PlannerModule):
    def __init__(self, extra=1, **settings):
        super().__init__("magnet", **settings)
        self.save_hyperparameters()

    def on_save_checkpoint(self, checkpoint):
        checkpoint["mine"] = 1


def test_a_subclass_on_bare_dataloaders_reloads_and_is_not_tested_on_what_it_learned_from():
    data, trainer = lm.ProblemDataModule(**DATA), trainer_with()
    trainer.fit(Subclass(extra=2), data.train_dataloader(), data.val_dataloader())
    module = Subclass.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    everything = lm.ProblemDataModule(**DATA, split=[0, 0, 1]).test_dataloader()
    scores = [trainer_with().test(module, each, verbose=False)[0]["test/gap"] for each in (everything, data)]
    assert module.hparams.extra == 2 and scores[0] == approx(scores[1])


def test_overfitting_one_batch_trains_on_it_alone():
    _, trainer, _ = fitted(trainer=trainer_with(overfit_batches=1))
    assert trainer.global_step == 2


def test_a_dataloader_of_bare_examples_trains():
    module = lm.PlannerModule("magnet", hidden_size=8)
    before = [weight.clone() for weight in module.parameters()]
    examples = lm.ProblemDataModule("assignment", **DATA).splits.train
    loader = torch.utils.data.DataLoader(examples, batch_size=4, collate_fn=list)
    trainer_with(max_epochs=1, limit_val_batches=0).fit(module, loader)
    assert not all(map(torch.equal, before, module.parameters()))
