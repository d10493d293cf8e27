"""Models in run folders and in checkpoints. Loading one never runs code that came with it."""

import functools
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import safetensors.torch
import torch

from lightning_magnet.core.errors import InputError, located, require_keys
from lightning_magnet.core.terminal import say
from lightning_magnet.files.replacing import replacing, write_json
from lightning_magnet.files.text import as_object, parse_json, read_text, require_version
from lightning_magnet.learning.config import IF_NOT_STORED, ModelConfig
from lightning_magnet.learning.devices import device_named
from lightning_magnet.learning.model import Model
from lightning_magnet.learning.stored.checkpoints import (
    checkpoint_home,
    code_record_in,
    hyperparameters_in,
    read_checkpoint,
    scorer_weights_in,
)
from lightning_magnet.learning.stored.code_record import CodeRecord, named
from lightning_magnet.learning.stored.paths import DESCRIPTION, WEIGHTS, model_path, require_safe_names
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.networks import ModelSource
from lightning_magnet.planning.registry import family_named, name_of

VERSION = 1


def save_model(model: Model, folder: Path) -> None:
    with replacing(folder / WEIGHTS) as partial:
        tensors = {name: value.cpu().clone() for name, value in model.scorer.state_dict().items()}
        partial.write_bytes(safetensors.torch.save(tensors))
    settings = model.config.model_dump(exclude={"compile"})
    write_json(folder / DESCRIPTION, {"version": VERSION, "family": name_of(model.family), "model": settings})


def load_model(path: str | PathLike[str], device: str | torch.device | None = None) -> Model:
    """The model in a run folder or a checkpoint, by default on the GPU if there is one."""
    path = model_path(path)
    target = device_named(device)
    model, record = _from_checkpoint(path) if path.is_file() else _from_folder(path)
    warn_of_changed_code(model, record, path)
    return model.to(target).eval()


def warn_of_changed_code(model: Model, record: CodeRecord | None, place: object) -> None:
    if record is not None and (changed := record.changed(model.architecture.model_code())):
        say(f"{place}: {named(changed)} has changed since these weights were trained.")


def _built(family: object, settings: Mapping[str, object], folder: Path) -> Model:
    require_safe_names({**settings, "family": family}, folder)
    with torch.random.fork_rng(devices=[]):
        return Model(family_named(str(family)), ModelConfig.of(settings, "model"))


def _from_folder(folder: Path) -> tuple[Model, CodeRecord | None]:
    if not (folder / DESCRIPTION).is_file():
        seeds = sorted(path.parent for path in folder.glob(f"seed-*/{DESCRIPTION}"))
        wanted = f"one seed's folder, such as {seeds[0]}" if seeds else "the folder of a finished run"
        raise InputError(f"{folder}: there is no {DESCRIPTION} here. Give {wanted}.")
    with located(folder / DESCRIPTION):
        stored = as_object(parse_json(read_text(folder / DESCRIPTION)))
        require_version(stored.get("version"), VERSION)
        require_keys(stored, ("version", "family", "model"))
        model = _built(stored["family"], IF_NOT_STORED | as_object(stored["model"]), folder)
    record = CodeRecord.read(folder)
    try:
        model.scorer.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS))
    except (OSError, RuntimeError, safetensors.SafetensorError):
        warn_of_changed_code(model, record, folder)
        raise InputError(f"{folder / WEIGHTS}: the weights are missing, cut off, or of another model.") from None
    return model, record


def _from_checkpoint(path: Path) -> tuple[Model, CodeRecord | None]:
    checkpoint = read_checkpoint(path)
    given = hyperparameters_in(checkpoint, path)
    with located(path):
        settings = {key: value for key, value in given.items() if key in ModelConfig.model_fields}
        model = _built(given["family"], settings, checkpoint_home(path))
        try:
            model.scorer.load_state_dict(scorer_weights_in(checkpoint))
        except (KeyError, RuntimeError):
            raise InputError("the weights are missing, or of another model.") from None
        return model, code_record_in(checkpoint)


@functools.lru_cache(maxsize=8)
def _cached(path: Path, device: str | None, written: tuple[int, ...]) -> Model:
    return load_model(path, device)


def model_for(family: Family, source: ModelSource | None, device: str | None = None) -> Model:
    """The given model, the one that is stored at the given path, or else the family's shipped one."""
    if source is None:
        source = family.learning().shipped_model
        if source is None:
            raise InputError(f"the {family.name} family ships no model. Give one, such as a run's folder.")
    if isinstance(source, str | PathLike):
        path = model_path(source).absolute()
        files = [path] if path.is_file() else sorted(path.glob("model.*"))
        model = _cached(path, device, tuple(file.stat().st_mtime_ns for file in files))
    elif isinstance(given := source if isinstance(source, Model) else getattr(source, "model", None), Model):
        model = given
        if device is not None and (target := device_named(device)) != model.device:
            model = model.with_settings().to(target)
    else:
        raise InputError(f"the model is a {type(source).__name__}, but must be a path or a PlannerModule.")
    if model.family.rules != family.rules:
        raise InputError(f"the model is for {model.family.name} problems, not for {family.name} problems.")
    return model
