"""Lightning's checkpoints, read without running any code that came with them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.learning.stored.code_record import CodeRecord
from lightning_magnet.learning.stored.paths import require_safe_names

_SCORER_IN_CHECKPOINT = "model.scorer."
_LIGHTNING_CLI = "pytorch_lightning.cli.instantiate_module"

Checkpoint = dict[str, Any]


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises a different type for each kind of damage
        raise InputError(f"{path}: this is damaged, or holds more than weights ({type(error).__name__}).") from None


def hyperparameters_in(checkpoint: Checkpoint, path: Path) -> dict[str, Any]:
    """What a PlannerModule was made with."""
    given = checkpoint.get("hyper_parameters") if isinstance(checkpoint, dict) else None
    if not isinstance(given, dict) or "family" not in given:
        raise InputError(f"{path}: this checkpoint does not say which model it holds. Give its run's folder.")
    if given.get("_instantiator", _LIGHTNING_CLI) != _LIGHTNING_CLI:  # Lightning would call whatever this names
        raise InputError(f"{path}: it names the code {given['_instantiator']!r}, which is never run from a model.")
    with located(path):
        require_safe_names(given, checkpoint_home(path))
    return given


def checkpoint_home(path: Path) -> Path:
    """The folder that a checkpoint is passed around with. A loose one is alone."""
    above = path.absolute().parent.parent
    return above if (above / "config.yaml").exists() and path.absolute().parent.name == "checkpoints" else path


def code_record_in(checkpoint: Checkpoint) -> CodeRecord | None:
    return CodeRecord.from_dict(checkpoint["code"]) if "code" in checkpoint else None


def scorer_weights_in(checkpoint: Checkpoint) -> dict[str, torch.Tensor]:
    return {
        name.removeprefix(_SCORER_IN_CHECKPOINT): weight
        for name, weight in checkpoint["state_dict"].items()
        if name.startswith(_SCORER_IN_CHECKPOINT)
    }


def widen_optimizer_states(checkpoint: Checkpoint, parameters: Sequence[torch.Tensor]) -> None:
    """Since the checkpoint a layer may have gained inputs, or the loss weights. Their moments start at zero."""
    for optimizer in checkpoint.get("optimizer_states", ()):
        stored = sum(len(group["params"]) for group in optimizer["param_groups"])
        optimizer["param_groups"][-1]["params"].extend(range(stored, len(parameters)))
        for index, parameter in enumerate(parameters):
            state = optimizer["state"].get(index, {})
            for name, moment in state.items():
                if torch.is_tensor(moment) and moment.ndim == parameter.ndim == 2 and len(moment) == len(parameter):
                    is_narrower = 1 < moment.shape[1] < parameter.shape[1]  # one column is a factored moment
                    added = parameter.shape[1] - moment.shape[1] if is_narrower else 0
                    state[name] = torch.nn.functional.pad(moment, (0, added))
