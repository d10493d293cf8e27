"""A config's PlannerModule and ProblemDataModule."""

import zlib
from collections.abc import Mapping, Sequence

from lightning_magnet.core.errors import InputError, located, require_known
from lightning_magnet.core.plugins import is_import_path
from lightning_magnet.core.provenance import code_digest
from lightning_magnet.core.terminal import say
from lightning_magnet.datasets.identity import plug_ins
from lightning_magnet.files.settings import flatten, merge
from lightning_magnet.learning.architecture import Architecture
from lightning_magnet.learning.config import INFERENCE_SETTINGS, SHAPE_SETTINGS, ModelConfig
from lightning_magnet.learning.fitting.datamodule import ProblemDataModule
from lightning_magnet.learning.fitting.module import PlannerModule, arguments_for
from lightning_magnet.learning.monitored import AGREEMENTS
from lightning_magnet.learning.stored.models import load_model
from lightning_magnet.learning.stored.paths import WEIGHTS, model_path
from lightning_magnet.planning.registry import family_named
from lightning_magnet.training.config import CHOICES_OF_MODEL, RunConfig, lists_every_key
from lightning_magnet.training.folder import RunFolder


def architecture_of(config: RunConfig) -> Architecture:
    return Architecture.of(family_named(config.family), config.model)


def require_settings_used(config: RunConfig, layers: Sequence[Mapping[str, object]]) -> None:
    """Refuse a model setting that nothing reads, unless it was written for a model that a later layer replaced."""
    architecture, meant = architecture_of(config), set[str]()
    for layer in (flatten(merge(layer)) for layer in layers):
        keys = {key.split(".")[1] for key in layer if key.startswith("model.")}
        if lists_every_key(layer):
            meant = set()
        elif any(key in layer for key in CHOICES_OF_MODEL):
            meant = keys
        else:
            meant |= keys
    architecture.refuse_unused(meant)
    if unused := architecture.unused_settings():
        say(f"{architecture.title} does not use {', '.join(f'model.{key}' for key in unused)}.")


def code_of(config: RunConfig) -> dict[str, str]:
    """A digest of each piece of code that decides the run's result, and of the weights that it starts from."""
    architecture = architecture_of(config)
    callbacks = [each.get("class_path") if isinstance(each, dict) else each for each in listed(config, "callbacks")]
    named = [*plug_ins(architecture.family, config.data), config.optimizer.name, config.optimizer.schedule, *callbacks]
    others = {path: code_digest(path) for path in map(str, named) if is_import_path(path)}
    if config.start_from is not None:
        start = model_path(config.start_from)
        weights = start if start.is_file() else start / WEIGHTS
        others["the model in start_from"] = f"{zlib.crc32(weights.read_bytes()):08x}" if weights.is_file() else ""
    return architecture.model_code() | architecture.loss_code() | others


def listed(config: RunConfig, key: str) -> list[object]:
    """`trainer.callbacks` or `trainer.logger`, either of which may be a single one."""
    given = config.trainer.get(key)
    return given if isinstance(given, list) else [given] if given else []


def build_module(config: RunConfig) -> PlannerModule:
    for key in config.validate_with:
        require_known("key of validate_with", key, INFERENCE_SETTINGS)
    trained = ModelConfig.of(config.model.model_dump() | config.validate_with, "validate_with")
    architecture = Architecture.of(family_named(config.family), trained)
    arguments = arguments_for(architecture, config.optimizer)
    module = PlannerModule(str(arguments.pop("name")), family=config.family, seed=config.seed, **arguments)
    module.monitor = config.monitored
    module.logs_agreement |= config.monitored.measure in AGREEMENTS
    if config.monitor == "val/loss" and module.loss.samples_plans:
        raise InputError(f"monitor is val/loss, but {module.model.config.objective} is not computed in validation.")
    if config.start_from is not None:
        _start_from(module, config.start_from)
    return module


def _start_from(module: PlannerModule, source: str) -> None:
    with located("start_from"):
        stored = load_model(source, "cpu")
    try:
        module.model.load_state_dict(stored.state_dict())
    except RuntimeError as error:
        theirs, ours = stored.config.model_dump(), module.model.config.model_dump()
        keys = [key for key in ("name", *SHAPE_SETTINGS, "options") if theirs[key] != ours[key]]
        differences = "; ".join(f"model.{key}={theirs[key]}, not {ours[key]}" for key in keys)
        cause = f"has {differences}" if keys else f"has other weights ({' '.join(str(error).split()[:30])} ...)"
        raise InputError(f"start_from: the model in {source} {cause}. Give the same, or leave it out.") from None
    for split, digests in RunFolder(model_path(source)).seen().items():
        module.seen.note(split, digests)


def build_data(config: RunConfig) -> ProblemDataModule:
    return ProblemDataModule(config.family, **config.data.model_dump())
