"""Who starts a run's ranks, and how many there are."""

import os
import sys
from pathlib import Path

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.environments import SLURMEnvironment

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.settings import Settings
from lightning_magnet.learning.devices import accelerator_of, visible_gpus

# Lightning's launchers of these bring back weights and metrics alone, and a fork cannot use CUDA once PyG is imported.
_THROUGH_MULTIPROCESSING = ("ddp_spawn", "ddp_fork", "ddp_notebook")


def strategy_of(trainer: Settings) -> str:
    """The strategy once its ranks have been started, when every kind of DDP is the same."""
    name = str(trainer.get("strategy", "auto"))
    for prefix in _THROUGH_MULTIPROCESSING:
        if name.startswith(prefix):
            return "ddp" + name.removeprefix(prefix)
    return name


def ranks_of(trainer: Settings) -> int:
    """On this machine. A value that Lightning will refuse counts as one."""
    devices = trainer.get("devices", 1)
    if devices in ("auto", -1, "-1"):
        return len(visible_gpus()) if accelerator_of(trainer) == "cuda" else 1
    if isinstance(devices, str):
        devices = [name for name in devices.split(",") if name.strip()]
    return len(devices) if isinstance(devices, list) else devices if isinstance(devices, int) else 1


def needs_a_worker(trainer: Settings) -> bool:
    """Whether nothing has started the ranks, and Lightning cannot or may not do so by running the program again."""
    if "LOCAL_RANK" in os.environ or SLURMEnvironment.detect():
        return False
    if strategy_of(trainer) != trainer.get("strategy", "auto"):
        return True
    is_interactive = hasattr(sys, "ps1") or bool(sys.flags.interactive)
    is_a_file = Path(getattr(sys.modules["__main__"], "__file__", "")).is_file()
    is_distributed = ranks_of(trainer) > 1 or strategy_of(trainer).startswith("ddp")
    return is_distributed and (is_interactive or not is_a_file)


def require_whole_world(trainer: pl.Trainer) -> None:
    """Under SLURM or torchrun, Lightning starts no ranks itself, and would train on however many it finds."""
    asked = trainer.num_devices * trainer.num_nodes
    if trainer.world_size != asked:
        raise InputError(
            f"{asked} devices were asked for, but the launcher's world size is {trainer.world_size}. Start one task "
            f"per device, as with --nodes={trainer.num_nodes} --ntasks-per-node={trainer.num_devices} under SLURM."
        )


def devices_line(trainer: pl.Trainer) -> str:
    device = trainer.strategy.root_device
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    nodes = f" on each of {trainer.num_nodes} nodes" if trainer.num_nodes > 1 else ""
    return f"Training on {trainer.num_devices} x {name}{nodes}, world size {trainer.world_size}."
