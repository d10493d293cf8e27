"""Dividing a machine's GPUs and cores among workers, so that none is shared."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from lightning_magnet.core.errors import InputError

# A trial starts its own ranks, so it must not take the launcher of the sweep for its own.
_LAUNCHER = (
    "SLURM_",
    "TORCHELASTIC_",
    "MASTER_",
    "LOCAL_",
    "GROUP_",
    "RANK",
    "NODE_RANK",
    "WORLD_SIZE",
    "PMI_",
    "OMPI_",
)
_SECRET = ("MAGNET_STORAGE", "PGPASSWORD")
_THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def visible_gpus() -> list[str]:
    import torch

    count, listed = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return listed.split(",")[:count] if listed else [str(index) for index in range(count)]


def divide(workers: int, trainer: Mapping[str, Any], cores: int, gpus: Sequence[str]) -> list[dict[str, str]]:
    """An environment for each worker that fits, which may be fewer than were asked for."""
    on_gpu = bool(gpus) and trainer.get("accelerator", "auto") != "cpu"
    devices = trainer.get("devices", 1)
    if devices in ("auto", -1):
        devices = max(1, len(gpus) // workers) if on_gpu else 1
    if not isinstance(devices, int) or devices < 1 or trainer.get("num_nodes", 1) != 1:
        raise InputError("in a sweep, trainer.devices must be a number of devices on one machine.")
    if on_gpu and devices > len(gpus):
        raise InputError(f"trainer.devices is {devices}, but there are {len(gpus)} GPUs.")
    fitting = max(1, min(workers, cores // devices, len(gpus) // devices if on_gpu else workers))
    shared = {name: value for name, value in os.environ.items() if not name.startswith(_LAUNCHER + _SECRET)}
    shared |= dict.fromkeys(_THREADS, str(max(1, cores // (fitting * devices))))
    return [
        shared | {"CUDA_VISIBLE_DEVICES": ",".join(gpus[at * devices : (at + 1) * devices] if on_gpu else ())}
        for at in range(fitting)
    ]
