"""The optimiser and its schedule, by name."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import TypeVar

import torch
from pytorch_lightning.utilities.types import LRSchedulerConfigType
from torch.optim import Optimizer, lr_scheduler
from torch.optim.lr_scheduler import LRScheduler

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.plugins import import_class, is_import_path
from lightning_magnet.learning.config import OptimizerConfig
from lightning_magnet.learning.fitting.soap import Soap
from lightning_magnet.learning.monitored import GAP, Monitored

_WARM_UP = 0.03  # of all steps
_OWN_SCHEDULES = ("constant", "cosine")
_MADE_FOR_STEPS = (lr_scheduler.OneCycleLR, lr_scheduler.CyclicLR)
_FUSED = (torch.optim.Adam, torch.optim.AdamW)
_WAYS_TO_STEP = {"fused", "foreach", "differentiable", "capturable"}

Base = TypeVar("Base")


def class_named(key: str, name: str, home: ModuleType, base: type[Base], others: Iterable[str] = ()) -> type[Base]:
    """A subclass of `base` in the module `home`, in any letter case, or the user's own by `module:Class`."""
    if is_import_path(name):
        return import_class(name, base)
    known = {
        each: kind
        for each, kind in vars(home).items()
        if isinstance(kind, type) and issubclass(kind, base) and not each.startswith("_")
    }
    name = next((each for each in known if each.lower() == name.lower()), name)
    require_known(key, name, [*others, *known])
    return known[name]


def constructed(key: str, kind: Callable[..., Base], *arguments: object, **options: object) -> Base:
    try:
        return kind(*arguments, **options)
    except (TypeError, ValueError) as error:
        raise InputError(f"{key}: {' '.join(str(error).split())}") from None


def build_optimizer(config: OptimizerConfig, parameters: Iterable[torch.nn.Parameter], fuse: bool = False) -> Optimizer:
    """With `fuse`, torch's Adam and AdamW take a step in one call, unless the options say how they should."""
    is_soap = config.name.lower() == "soap"
    kind = Soap if is_soap else class_named("optimizer.name", config.name, torch.optim, Optimizer, ["soap"])
    accepted = inspect.signature(kind).parameters
    options: dict[str, object] = {"lr": config.learning_rate}
    if config.weight_decay or "weight_decay" in accepted:
        options["weight_decay"] = config.weight_decay
    if fuse and kind in _FUSED and not config.options.keys() & _WAYS_TO_STEP:
        options["fused"] = True
    elif "foreach" in accepted and "fused" not in config.options:
        options["foreach"] = True
    for key, meant in (("lr", "learning_rate"), ("weight_decay", "weight_decay")):
        if key in config.options:
            raise InputError(f"optimizer.options.{key} is set by optimizer.{meant}. Use that.")
    return constructed("optimizer.options", kind, parameters, **options | _with_tuples(config.options))


def _with_tuples(options: Mapping[str, object]) -> dict[str, object]:
    """YAML has no tuples, which torch wants for such pairs as Adam's betas."""
    return {key: tuple(value) if isinstance(value, list) else value for key, value in options.items()}


def build_schedule(
    config: OptimizerConfig, optimizer: Optimizer, total_steps: Callable[[], float], monitor: Monitored = GAP
) -> LRSchedulerConfigType | None:
    """`total_steps` is asked only by the schedules that need it, since it makes Lightning load the data."""
    if config.schedule in _OWN_SCHEDULES and (config.schedule_options or config.schedule_interval == "epoch"):
        raise InputError(f"the schedule '{config.schedule}' has no options, and no interval but the step.")
    if config.schedule == "constant":
        return None
    if config.schedule == "cosine":
        return {"scheduler": _cosine(optimizer, total_steps()), "interval": "step"}
    kind = class_named("optimizer.schedule", config.schedule, lr_scheduler, LRScheduler, _OWN_SCHEDULES)
    options = dict(config.schedule_options)
    if issubclass(kind, lr_scheduler.OneCycleLR) and "epochs" not in options:
        options = {"max_lr": config.learning_rate, "total_steps": total_steps()} | options
    if issubclass(kind, lr_scheduler.ReduceLROnPlateau) and monitor.is_share_to_raise:
        options.setdefault("mode", "max")
    schedule: LRSchedulerConfigType = {
        "scheduler": constructed("optimizer.schedule_options", kind, optimizer, **options),
        "interval": config.schedule_interval or ("step" if issubclass(kind, _MADE_FOR_STEPS) else "epoch"),
    }
    if issubclass(kind, lr_scheduler.ReduceLROnPlateau):
        schedule.update({"monitor": monitor.key, "strict": False})  # an epoch may end with no validation
    return schedule


def _cosine(optimizer: Optimizer, steps: float) -> LRScheduler:
    if not 0 <= steps < math.inf:
        raise InputError("the schedule 'cosine' needs to know when training ends. Set max_epochs or max_steps.")
    steps = max(1, steps)

    def factor(step: int) -> float:
        return min(1, (step + 1) / (_WARM_UP * steps)) * (1 + math.cos(math.pi * step / steps)) / 2

    return lr_scheduler.LambdaLR(optimizer, factor)
