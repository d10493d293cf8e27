"""A scorer with its decoder, and the two files that store it. This loads torch, but not Lightning."""

import functools
import math
import pkgutil
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from threadpoolctl import ThreadpoolController
from torch import nn

from lightning_magnet.core.errors import InputError, located, require_keys, require_known
from lightning_magnet.core.family import Family
from lightning_magnet.core.plugins import import_class, require_installed
from lightning_magnet.core.registry import family_named
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.files.text import as_object, parse_json, read_text, replacing, require_version, write_json
from lightning_magnet.learning.config import ModelConfig

VERSION = 1
DESCRIPTION, WEIGHTS = "model.json", "model.safetensors"
_PAIRS_PER_THREAD = 5000
# Unlike torch.set_num_threads, this affects the calling thread alone and rebuilds no pool.
_OPENMP = ThreadpoolController().select(user_api="openmp")


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


class Model(nn.Module):
    def __init__(self, family: Family, config: ModelConfig, scorer: nn.Module | None = None) -> None:
        super().__init__()
        config.validate()
        name = config.name or next(iter(family.learning().scorers))
        if not any(mark in name for mark in ":."):
            require_known(f"{family.name} model", name, family.learning().scorers)
        scorer_type = import_class(family.learning().scorers.get(name, name), nn.Module)
        objective = config.objective or getattr(scorer_type, "objective", next(iter(family.learning().objectives)))
        require_known("model.objective", objective, family.learning().objectives)
        self.family, self.objective = family, family.learning().objectives[objective]
        self.config = replace(config, name=name, objective=objective)
        if (
            name in family.learning().scorers
            and self.objective.decoder != family.learning().objectives[scorer_type.objective].decoder
        ):  # type: ignore[attr-defined]
            raise InputError(f"model '{name}' cannot be trained with the objective '{objective}'.")
        if config.pruning_factor is not None and not getattr(scorer_type, "prunes", False):
            raise InputError(f"model '{name}' does not prune. Set model.pruning_factor=null.")
        self.scorer = scorer_type(self.config) if scorer is None else scorer
        # Gives even a scorer with no weights a device.
        self.anchor: torch.Tensor
        self.register_buffer("anchor", torch.zeros(()), persistent=False)

    @property
    def device(self) -> torch.device:
        return self.anchor.device

    def plan(self, problems: Sequence[Any], options: Options) -> list[Outcome]:
        """Decode a plan for each problem. A batch gives what its problems give alone."""
        was_training = self.training
        if was_training:
            self.eval()
        # Small tensors gain nothing from threads, and on a busy machine each call waits for the slowest.
        pairs = options.samples * sum(math.prod(problem.shape) for problem in problems)
        threads = max(1, min(pairs // _PAIRS_PER_THREAD, options.threads, torch.get_num_threads()))
        mixed = torch.is_autocast_enabled(self.device.type)
        full_precision = torch.autocast(self.device.type, enabled=False) if mixed else nullcontext()
        try:
            with torch.inference_mode(), full_precision, _OPENMP.limit(limits=threads):
                return pkgutil.resolve_name(self.objective.decoder)(self, problems, options)
        finally:
            if was_training:
                self.train()

    def with_settings(self, **changes: Any) -> "Model":
        """The same weights under other inference settings, such as `pruning_factor`."""
        changed = Model(self.family, replace(self.config, **changes))
        changed.load_state_dict(self.state_dict())
        return changed.to(self.device).eval()

    def with_random_scores(self) -> "Model":
        """The same decoder with nothing to go on: what the decoder alone is worth."""
        return Model(self.family, self.config, pkgutil.resolve_name(self.objective.random_scorer)()).to(self.device)

    def save(self, folder: Path) -> None:
        with replacing(folder / WEIGHTS) as partial:
            tensors = {name: value.cpu().clone() for name, value in self.scorer.state_dict().items()}
            partial.write_bytes(safetensors.torch.save(tensors))
        write_json(folder / DESCRIPTION, {"version": VERSION, "family": self.family.name, "model": asdict(self.config)})

    @classmethod
    def load(cls, folder: str | PathLike[str], device: str | torch.device | None = None) -> "Model":
        """Load the model in a run folder, by default onto the GPU if there is one."""
        folder = Path(folder)
        if not (folder / DESCRIPTION).is_file():
            raise InputError(f"{folder}: there is no {DESCRIPTION} here. Give the folder of a finished run.")
        with located(folder / DESCRIPTION), torch.random.fork_rng(devices=[]):
            stored = as_object(parse_json(read_text(folder / DESCRIPTION)))
            require_version(stored.get("version"), VERSION)
            require_keys(stored, ("version", "family", "model"))
            require_keys(as_object(stored["model"]), (), [field.name for field in fields(ModelConfig)])
            config = ModelConfig(**stored["model"])
            for path in (str(config.name), str(config.backbone)):
                if any(mark in path for mark in ":."):
                    require_installed(path, folder)
            model = cls(family_named(stored["family"]), config)
        try:
            model.scorer.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
        except (OSError, RuntimeError, safetensors.SafetensorError):
            raise InputError(f"{folder / WEIGHTS}: the weights are missing, cut off, or of another model.") from None
        return model.to(device or best_device()).eval()


@functools.lru_cache(maxsize=8)
def _cached(folder: Path, written: tuple[int, ...]) -> Model:
    return Model.load(folder)


def model_for(family: Family, source: Model | str | PathLike[str] | None) -> Model:
    """The given model, the one in the given run folder, or else the family's shipped one."""
    if not isinstance(source, Model):
        folder = Path(family.learning().shipped_model if source is None else source).absolute()
        source = _cached(folder, tuple(path.stat().st_mtime_ns for path in sorted(folder.glob("model.*"))))
    if source.family is not family:
        raise InputError(f"the model is for {source.family.name} problems, not for {family.name} problems.")
    return source
