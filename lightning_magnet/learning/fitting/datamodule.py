"""The DataModule over the problems of any family."""

import math
import os
from collections.abc import Collection

import pytorch_lightning as pl
import torch
from torch.utils.data import DataLoader, DistributedSampler

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.problem import PlanT, ProblemT
from lightning_magnet.datasets.config import DataConfig, refuse_unused_beside_source
from lightning_magnet.datasets.example import Example
from lightning_magnet.datasets.labelling import label
from lightning_magnet.datasets.recipes import recipes_of
from lightning_magnet.datasets.splits import Splits, load_splits, without_seen
from lightning_magnet.learning.fitting.loading import Batch, Collate, EpochSampler, FreshProblems, StoredProblems
from lightning_magnet.learning.fitting.module import PlannerModule
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.registry import family_named, name_of

_SCORED_TOGETHER = 64


class ProblemDataModule(pl.LightningDataModule):
    """Generated problems or your own, labelled once, kept on disk, and split for training, validation and test.

    It follows the module that it is trained with. Batches are built by that module's loss, and if the loss
    needs no labels, only the problems for scoring are solved. Validation and test problems that the module has
    already learned from are left out.

    Args:
        family: "assignment", "scheduling", or your own, as an object or as "module:NAME".
        **settings: The `data.*` keys of a config, such as `problems`, `size`, `batch_size` and `num_workers`.

    Raises:
        InputError: If a setting is unknown or wrong.

    Example:
        >>> data = lm.ProblemDataModule("assignment", problems=["continuous"], size=200, batch_size=16)
    """

    def __init__(self, family: str | Family[ProblemT, PlanT] = "assignment", **settings: object) -> None:
        super().__init__()
        family_name = family if isinstance(family, str) else name_of(family)
        self.family = family_named(family_name)
        config = DataConfig.of(settings, "data")
        refuse_unused_beside_source(config, [{"data": settings}])
        recipes_of(self.family, config.problems)
        self.save_hyperparameters({"family": family_name, **config.model_dump()}, logger=False)
        self._splits: Splits | None = None

    @property
    def config(self) -> DataConfig:
        """The settings as they stand, since Lightning's Tuner changes the batch size."""
        return DataConfig.of({key: value for key, value in self.hparams.items() if key in DataConfig.model_fields})

    @property
    def _module(self) -> PlannerModule | None:
        module = self.trainer and self.trainer.lightning_module
        return module if isinstance(module, PlannerModule) else None

    def prepare_data(self) -> None:
        self._require_suitable(self._module)
        label(self.family, self.config, _needs_labels(self._module, self.config))

    def setup(self, stage: str | None = None) -> None:
        self._splits = self.splits_for(self._module, fitting=stage == "fit")
        if stage == "fit" and self._module is not None:
            self._module.prepare(self._splits.train)

    def _require_suitable(self, module: PlannerModule | None) -> None:
        """Tried on a draw of each kind, before any is labelled."""
        if module is None:
            return
        model, config = module.model, self.config
        if model.family.rules != self.family.rules:
            raise InputError(f"the model is for {model.family.name} problems, and the data {self.family.name}.")
        if model.decoder.supports is None or config.source is not None:
            return
        for recipe in recipes_of(self.family, config.problems):
            for feature in self.family.rules.features(recipe.draw(config.seed)):
                if feature not in model.decoder.supports:
                    raise InputError(
                        f"{model.config.name} does not support {feature}, as in problems of kind {recipe.kind}."
                    )

    def splits_for(self, module: PlannerModule | None, fitting: bool = False) -> Splits:
        """The problems that `module` would be trained and scored on."""
        self._require_suitable(module)
        config, labelled = self.config, _needs_labels(module, self.config)
        splits = load_splits(self.family, config, labelled)
        if module is not None and module.loss.needs_labels:
            splits = splits._replace(train=[example for example in splits.train if example.plan is not None])
            broken = sum(bool(example.breaches) for example in splits.train + splits.val)
            if broken and not module.loss.learns_any_plan:
                raise InputError(
                    f"{broken} shown plans break rules, and the loss {module.model.config.objective} cannot learn "
                    "from such. Mend them, or use experiments/past-plans.yaml."
                )
        if _is_fresh(module, config):
            splits = splits._replace(train=[])
        training = config.split_sizes(config.size)[0] if _is_fresh(module, config) else len(splits.train)
        if fitting and not (training and splits.val):
            raise InputError("there are too few labelled problems to train and validate on. Raise data.size.")
        return splits

    @property
    def splits(self) -> Splits:
        """The training, validation and test problems, each a list of `Example`."""
        if self._splits is None:
            self._splits = self.splits_for(self._module)
        return self._splits

    @property
    def _ranks(self) -> tuple[int, int]:
        return (self.trainer.world_size, self.trainer.global_rank) if self.trainer else (1, 0)

    def train_dataloader(self) -> DataLoader[object]:
        config, module, splits = self.config, self._module, self.splits
        seed = int(os.environ.get("PL_GLOBAL_SEED", 0)) if module is None or module.seed is None else module.seed
        problems: StoredProblems | FreshProblems = StoredProblems(splits.train)
        if _is_fresh(module, config):
            held_out = {example.digest for example in splits.val + splits.test}
            count = config.split_sizes(config.size)[0]
            problems = FreshProblems(recipes_of(self.family, config.problems), count, (config.seed, seed), held_out)
        if module is not None:
            module.seen.note_splits(splits)
        return DataLoader(
            problems,
            config.batch_size,
            sampler=EpochSampler(problems, *self._ranks, seed=seed),
            collate_fn=Collate(None if module is None else module.loss, seed),
            num_workers=config.num_workers,
            persistent_workers=config.num_workers > 0,
            generator=torch.Generator(),  # or each epoch would take a number from the global one
        )

    def val_dataloader(self) -> DataLoader[object]:
        return self._scoring_loader("val")

    def test_dataloader(self) -> DataLoader[object]:
        return self._scoring_loader("test")

    def predict_dataloader(self) -> DataLoader[object]:
        return self._scoring_loader("test")

    def _scoring_loader(self, split: str) -> DataLoader[object]:
        """Ranks get as many batches each, some perhaps empty, so that no problem is repeated as padding."""
        seen = () if self._module is None else self._module.seen.before(split)
        examples = held_out(self.splits, split, seen)
        ranks, rank = self._ranks
        count = ranks * math.ceil(len(examples) / (ranks * _SCORED_TOGETHER))
        size = math.ceil(len(examples) / count)
        batches = _Batches([Batch(examples[at * size : (at + 1) * size]) for at in range(count)])
        sampler = DistributedSampler[int](batches, ranks, rank, shuffle=False)
        return DataLoader(batches, batch_size=None, sampler=sampler, generator=torch.Generator())


class _Batches(list[Batch], torch.utils.data.Dataset[Batch]):  # type: ignore[misc]
    """A list that a DataLoader takes as its dataset."""


def held_out(splits: Splits, split: str, seen: Collection[str]) -> list[Example]:
    if not splits.named(split):
        raise InputError(f"the {split} split is empty. Change data.split, or raise data.size.")
    return without_seen(splits.named(split), seen, split)


def _is_fresh(module: PlannerModule | None, config: DataConfig) -> bool:
    return module is not None and not module.loss.needs_labels and config.fresh and config.source is None


def _needs_labels(module: PlannerModule | None, config: DataConfig) -> bool:
    """Generated training problems are stored only with labels, so a fixed set of them is labelled."""
    return module is None or module.loss.needs_labels or (config.source is None and not config.fresh)
