"""The LightningModule that trains any model with any loss."""

import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import IO, Any, Self, cast

import numpy as np
import pytorch_lightning as pl
import torch
from lightning_fabric.utilities.types import _MAP_LOCATION_TYPE
from pytorch_lightning.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.optim import Optimizer

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.problem import PlanT, ProblemT
from lightning_magnet.core.terminal import say
from lightning_magnet.datasets.example import FAILURE_GAP, GIVEN, Example
from lightning_magnet.learning.architecture import Architecture, family_with_model
from lightning_magnet.learning.config import ModelConfig, OptimizerConfig
from lightning_magnet.learning.devices import NO_MPS
from lightning_magnet.learning.fitting.loading import Batch
from lightning_magnet.learning.fitting.optimizers import build_optimizer, build_schedule
from lightning_magnet.learning.loss import Loss, Step
from lightning_magnet.learning.model import Model
from lightning_magnet.learning.monitored import GAP
from lightning_magnet.learning.scorer import Scorer
from lightning_magnet.learning.stored.checkpoints import (
    Checkpoint,
    code_record_in,
    hyperparameters_in,
    read_checkpoint,
    widen_optimizer_states,
)
from lightning_magnet.learning.stored.code_record import CodeRecord, release
from lightning_magnet.learning.stored.models import warn_of_changed_code
from lightning_magnet.learning.stored.seen import Seen
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.registry import LEARNED, family_named, name_of
from lightning_magnet.planning.result import Result
from lightning_magnet.planning.solving import Budget, run_many

# The optimiser's keys as arguments of the module, where two of them would clash with the model's.
OPTIMIZER_ARGUMENTS = {key: key for key in OptimizerConfig.model_fields if key not in ("name", "options")}
OPTIMIZER_ARGUMENTS |= {"optimizer": "name", "optimizer_options": "options"}
_PRECISIONS = ("32-true", "bf16-mixed", "16-mixed")


class Results(list[Result]):
    """A batch's results. They hold no tensors, so Lightning has nothing in them to move."""

    def to(self, *_: object, **__: object) -> Self:
        return self


class PlannerModule(pl.LightningModule):
    """A model and its loss, for any `pl.Trainer`. It is scored by the gap of the plans that it decodes.

    It logs `train/loss`, `train/learning_rate`, `train/gradient_norm` and `train/problems_per_second`, and for
    each of `val` and `test` the `gap` and the share `solved`. `val/loss` is logged where the loss needs no rollout.
    Against plans that came with the problems it logs `agreement`, and for schedules `leg_agreement`.

    Args:
        name: A built-in model such as "magnet", or your own scorer, as a class or as "module:Class".
        family: Needed only where the name and the objective do not tell it.
        seed: For the weights, the batches and decoding. By default the first two follow `pl.seed_everything`.
        **settings: The `model.*` and `optimizer.*` keys of a config. `optimizer.name` and `optimizer.options`
            are called `optimizer` and `optimizer_options` here.

    Attributes:
        model: The network with its decoder.
        loss: What it is trained on.
        seen: The problems that it was trained and validated on, which it is never tested on.
        logs_agreement: Whether agreement is logged against a solver's labels too.

    Raises:
        InputError: If a setting is unknown, wrong, or not used by this model.

    Example:
        >>> module = lm.PlannerModule("magnet", backbone="fagcn", hidden_size=32, learning_rate=1e-3)
        >>> pl.Trainer(max_epochs=10).fit(module, lm.ProblemDataModule("assignment", size=200))
    """

    def __init__(
        self,
        name: str | type[torch.nn.Module] | None = None,
        /,
        *,
        family: str | Family[ProblemT, PlanT] | None = None,
        seed: int | None = None,
        **settings: object,
    ) -> None:
        super().__init__()
        config, optimizer = _configs({"name": name, **settings})
        if family is None:
            family = name_of(family_with_model(config.name, config.objective))
        family_name = family if isinstance(family, str) else name_of(family)
        architecture = Architecture.of(family_named(family_name), config)
        architecture.refuse_unused(settings)
        with torch.random.fork_rng(devices=[], enabled=seed is not None):
            if seed is not None:
                torch.default_generator.manual_seed(seed)
            self.model = Model(architecture.family, architecture.config)
            self.loss = cast("type[Loss]", architecture.loss_type)(architecture.config)
        self.seed = seed
        # Checkpoints hold no random state, so each step is seeded from this and from its position.
        self._step_seed = int(torch.randint(2**31, ())) if seed is None else seed
        self._code = architecture.model_code() | architecture.loss_code()
        self.seen = Seen()
        self.monitor = GAP
        self.logs_agreement = self.loss.learns_any_plan
        self._update = 0
        self._sums = _Sums()
        self._pace = _Pace()
        self.save_hyperparameters({"family": family_name, "seed": seed} | arguments_for(architecture, optimizer))

    # Training

    def setup(self, stage: str) -> None:
        self.require_suitable(self.trainer)
        for key, built_with in self.model.config.model_dump().items():
            if self.hparams.get(key, built_with) != built_with:
                raise InputError(f"hparams.{key} was changed after the network was built. Make a new PlannerModule.")

    def prepare(self, examples: Sequence[Example]) -> None:
        """Show the training problems to a scorer that takes its sizes or scales from them. Our DataModule does this."""
        if isinstance(self.model.scorer, Scorer):
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(self._step_seed)
                self.model.scorer.prepare(examples, self.model.decoder)

    def require_suitable(self, trainer: pl.Trainer) -> None:
        if trainer.strategy.root_device.type == "mps":
            raise InputError(f"{NO_MPS} Give the Trainer accelerator='cpu'.")
        if self.loss.updates > 1 and trainer.accumulate_grad_batches > 1:
            raise InputError(
                "a loss with several updates on a batch cannot accumulate gradients. Raise the batch size."
            )
        if trainer.precision not in _PRECISIONS:
            raise InputError(
                f"the precision is {trainer.precision}, but features and losses are computed in 32 bits. "
                f"Choose from: {', '.join(_PRECISIONS)}."
            )

    def configure_optimizers(self) -> OptimizerLRScheduler:
        config = OptimizerConfig.of({key: self.hparams[argument] for argument, key in OPTIMIZER_ARGUMENTS.items()})
        # Under mixed precision, Lightning would refuse to clip the gradients of a fused optimiser.
        fuse = self.device.type == "cpu" and (self._trainer is None or self.trainer.precision == "32-true")
        optimizer = build_optimizer(config, self.parameters(), fuse)
        schedule = build_schedule(config, optimizer, lambda: self.trainer.estimated_stepping_batches, self.monitor)
        return optimizer if schedule is None else {"optimizer": optimizer, "lr_scheduler": schedule}

    def on_train_epoch_start(self) -> None:
        self._pace = _Pace()

    def training_step(self, batch: Batch | Sequence[Example], batch_index: int) -> Tensor:
        rng = np.random.default_rng([self._step_seed, self.current_epoch, batch_index, self.global_rank])
        rng = rng.spawn(self._update)[-1] if self._update else rng
        self._seed_torch(int(rng.integers(2**62)))
        batch = self._with_tensors(batch, rng)
        self.seen.note("train", batch.digests)
        logged: dict[str, Tensor | float] = {}
        loss = self.loss(self.model, batch.tensors, Step(rng, logged.__setitem__, self._update, self.current_epoch))
        if not self._update:
            self._pace.problems += batch.size * self.trainer.world_size
            self._pace.last = {}
        self._pace.last |= {f"train/{name}": value for name, value in logged.items()} | {"train/loss": loss.detach()}
        if self.trainer.world_size > 1:
            # A batch need not reach every weight, and DDP would wait for the gradients of those that it missed.
            loss = loss + 0 * torch.stack([weight.flatten()[:1].sum() for weight in self.parameters()]).sum()
        return loss

    def optimizer_step(self, *arguments: Any, **named: Any) -> None:
        """Each call runs `training_step` again, so clipping, mixed precision and DDP hold for every update."""
        for update in range(self.loss.updates):
            self._update = update
            super().optimizer_step(*arguments, **named)
        self._update = 0

    def _seed_torch(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)

    def transfer_batch_to_device(self, batch: object, device: torch.device, dataloader_idx: int) -> object:
        """Lightning would try to rebuild bare examples field by field."""
        return batch.to(device) if isinstance(batch, Batch) else batch

    def _with_tensors(self, batch: Batch | Sequence[Example], rng: np.random.Generator) -> Batch:
        """A DataLoader of the user's own gives bare examples."""
        if isinstance(batch, Batch) and batch.tensors is not None:
            return batch
        examples = batch.examples if isinstance(batch, Batch) else batch
        digests = [example.digest for example in examples]
        return Batch(examples, self.loss.collate(examples, rng), digests=digests).to(self.device)

    def on_before_optimizer_step(self, optimizer: Optimizer) -> None:
        if self._update < self.loss.updates - 1:
            return
        # `self.log` can take a tenth of a small model's step, so it is left out where no logger would hear it.
        is_first_or_last = not self.global_step or self.trainer.is_last_batch
        if self._is_logged(self.global_step + 1) or (self._log_interval and is_first_or_last):
            gradients = [weight.grad for weight in self.parameters() if weight.grad is not None]
            self._pace.last |= {
                "train/learning_rate": optimizer.param_groups[0]["lr"],
                "train/gradient_norm": torch.nn.utils.get_total_norm(gradients),
                "train/problems_per_second": self._pace.take(),
            }
            for name, value in self._pace.last.items():
                self.log(name, value, batch_size=1, prog_bar=name == "train/loss")

    @property
    def _log_interval(self) -> int:
        return int(self.trainer.log_every_n_steps)  # type: ignore[attr-defined]

    def _is_logged(self, step: int) -> bool:
        return self._log_interval > 0 and step % self._log_interval == 0

    def on_train_epoch_end(self) -> None:
        # An epoch's last step is always logged, or a run of fewer than `log_every_n_steps` would log nothing.
        if not self._is_logged(self.global_step):
            self.log_dict(self._pace.last, sync_dist=True)

    # Scoring

    def predict_step(self, batch: Batch | Sequence[Example], batch_index: int = 0) -> Results:
        """Decode and check a plan for each problem."""
        examples = batch.examples if isinstance(batch, Batch) else batch
        budget = Budget(seed=self.seed or 0, threads=torch.get_num_threads())
        problems = [example.problem for example in examples]
        return Results(run_many(self.model.solver, LEARNED, problems, budget) if problems else ())

    def test_step(self, batch: Batch | Sequence[Example], batch_index: int) -> None:
        self._score(self._unseen(batch, "test"))

    def _unseen(self, batch: Batch | Sequence[Example], split: str) -> list[Example]:
        """Our DataModule leaves out what the model has learned from, but a DataLoader alone cannot know."""
        examples = batch.examples if isinstance(batch, Batch) else batch
        seen = self.seen.before(split)
        unseen = [example for example in examples if example.digest not in seen]
        self._sums.left_out += len(examples) - len(unseen)
        return unseen

    def _score(self, examples: list[Example]) -> None:
        for example, result in zip(examples, self.predict_step(examples)):
            self._sums.problems += 1
            if (gap := example.gap_of(result.objective, result.dropped_value)) is not None:
                self._sums.solved += 1
                self._sums.gap += gap
            if self.logs_agreement or example.solver == GIVEN:
                shares = example.agreement(result.plan)
                self._sums.with_agreement += "agreement" in shares
                self._sums.agreement += shares.get("agreement", 0.0)
                self._sums.with_legs += "leg_agreement" in shares
                self._sums.leg_agreement += shares.get("leg_agreement", 0.0)

    def validation_step(self, batch: Batch | Sequence[Example], batch_index: int) -> None:
        started = time.perf_counter()
        examples = self._unseen(batch, "val")
        self._score(examples)
        if self.trainer.state.fn == "fit":
            self.seen.note("val", (example.digest for example in examples))
        usable = [example for example in examples if example.plan is not None or not self.loss.needs_labels]
        if usable and not self.loss.samples_plans:
            rng = np.random.default_rng([self.seed or 0, batch_index])
            with torch.random.fork_rng(devices=[self.device] if self.device.type == "cuda" else []):
                self._seed_torch(self.seed or 0)
                loss = self.loss(
                    self.model, Batch(tensors=self.loss.collate(usable, rng)).to(self.device).tensors, Step(rng)
                )
            self._sums.loss += float(loss) * len(usable)
            self._sums.with_loss += len(usable)
        self._pace.since += time.perf_counter() - started

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def _log_scores(self, split: str) -> None:
        sums, self._sums = self._sums, _Sums()
        if self.trainer.world_size > 1:
            own = torch.tensor(astuple(sums), dtype=torch.float64, device=self.device)
            sums = _Sums(*cast(Tensor, self.trainer.strategy.reduce(own, reduce_op="sum")).tolist())
        if sums.left_out and self.trainer.is_global_zero:
            say(f"{sums.left_out:.0f} problems that the model learned from are left out of its {split} score.")
        if not sums.problems:
            return
        scores = {
            f"{split}/gap": (sums.gap + FAILURE_GAP * (sums.problems - sums.solved)) / sums.problems,
            f"{split}/solved": sums.solved / sums.problems,
        }
        if sums.with_loss:
            scores[f"{split}/loss"] = sums.loss / sums.with_loss
        if sums.with_agreement:
            scores[f"{split}/agreement"] = sums.agreement / sums.with_agreement
        if sums.with_legs:
            scores[f"{split}/leg_agreement"] = sums.leg_agreement / sums.with_legs
        self.log_dict(scores, prog_bar=True, sync_dist=True)

    # Checkpoints

    def get_extra_state(self) -> Tensor:
        """With the weights, so that it goes wherever they do: into any checkpoint, and back from `ddp_spawn`."""
        return torch.cat([torch.tensor([[self._step_seed, 0]]), self.seen.to_tensor()])

    def set_extra_state(self, state: Tensor) -> None:
        self._step_seed = int(state[0, 0])
        self.seen.note_tensor(state[1:])

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        checkpoint["code"] = CodeRecord(release(), None, self._code).to_dict()

    def on_load_checkpoint(self, checkpoint: Checkpoint) -> None:
        checkpoint["state_dict"].setdefault("_extra_state", self.get_extra_state())  # version 1 has none
        widen_optimizer_states(checkpoint, list(self.parameters()))
        warn_of_changed_code(self.model, code_record_in(checkpoint), "The checkpoint")

    @classmethod
    def load_from_checkpoint(
        cls,
        checkpoint_path: str | Path | IO[bytes],
        map_location: _MAP_LOCATION_TYPE = None,
        hparams_file: str | Path | None = None,
        strict: bool | None = None,
        weights_only: bool | None = True,
        **settings: object,
    ) -> Self:
        """As Lightning's own, but a checkpoint cannot make it run code. `settings` replace the stored ones."""
        if not isinstance(checkpoint_path, str | Path) or "://" in str(checkpoint_path):
            raise InputError("a checkpoint is loaded from a local file. Save or download it first.")
        path = Path(checkpoint_path)
        hyperparameters_in(read_checkpoint(path), path)
        return super().load_from_checkpoint(path, map_location, hparams_file, strict, weights_only, **settings)


@dataclass
class _Sums:
    """Over the problems that one rank has scored. Shards are uneven, so means are taken only of all ranks' sums."""

    problems: float = 0
    solved: float = 0
    gap: float = 0
    with_loss: float = 0
    loss: float = 0
    left_out: float = 0
    with_agreement: float = 0
    agreement: float = 0
    with_legs: float = 0
    leg_agreement: float = 0


@dataclass
class _Pace:
    """The training since the last step that was logged."""

    problems: int = 0
    since: float = field(default_factory=time.perf_counter)
    last: dict[str, Tensor | float] = field(default_factory=dict)

    def take(self) -> float:
        """Problems per second."""
        now = time.perf_counter()
        rate = self.problems / max(now - self.since, 1e-9)
        self.problems, self.since = 0, now
        return rate


def _configs(arguments: dict[str, object]) -> tuple[ModelConfig, OptimizerConfig]:
    for key in arguments:
        require_known("setting", key, [*ModelConfig.model_fields, *OPTIMIZER_ARGUMENTS])
    of_model = {key: value for key, value in arguments.items() if key not in OPTIMIZER_ARGUMENTS}
    of_optimizer = {key: arguments[argument] for argument, key in OPTIMIZER_ARGUMENTS.items() if argument in arguments}
    return ModelConfig.of(of_model, "model"), OptimizerConfig.of(of_optimizer, "optimizer")


def arguments_for(architecture: Architecture, optimizer: OptimizerConfig) -> dict[str, object]:
    """The settings that are used, as arguments of a PlannerModule."""
    of_optimizer = optimizer.model_dump()
    renamed = {argument: of_optimizer[key] for argument, key in OPTIMIZER_ARGUMENTS.items()}
    return architecture.config.model_dump(include=architecture.used) | renamed
