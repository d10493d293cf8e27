"""Dividing a machine's GPUs and cores among workers, so that none is shared."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.processes import available_cores, machine_cores
from lightning_magnet.core.terminal import say

# A training starts its own ranks, so it must not take the launcher of the sweep for its own.
_LAUNCHER = ("SLURM_", "TORCHELASTIC_", "MASTER_", "LOCAL_", "GROUP_", "PMI_", "OMPI_")
_RANKS = ("RANK", "NODE_RANK", "WORLD_SIZE")
_SECRET = ("MAGNET_STORAGE", "PGPASSWORD")
_THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# Otherwise glibc gives a step's tensors back to the system, and the next step faults their pages in again.
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20)}


@dataclass(frozen=True)
class MachineShare:
    """One worker's part of the machine."""

    environment: dict[str, str]
    devices: int


def _gpus_for(trainer: Mapping[str, object]) -> list[str]:
    from lightning_magnet.learning.devices import accelerator_of, visible_gpus

    return visible_gpus() if accelerator_of(trainer) == "cuda" else []


def whole_machine(trainer: Mapping[str, object], ranks: int) -> MachineShare:
    """For one training alone."""
    threads = max(1, min(machine_cores() // ranks, available_cores()))
    return MachineShare(_environment(threads, _gpus_for(trainer)), ranks)


def shares_of_this_machine(
    trainer: Mapping[str, object], workers: int | None, most: int | None = None
) -> list[MachineShare]:
    """For `workers`, or for as many as fit up to `most`."""
    cores = machine_cores()
    shares = divide(min(workers or cores, most or cores), trainer, cores, _gpus_for(trainer), available_cores())
    if workers is not None and len(shares) < min(workers, most or workers):
        say(f"This machine has room for {len(shares)} of the {workers} workers.")
    return shares


def divide(
    workers: int, trainer: Mapping[str, object], cores: int, gpus: Sequence[str], most_threads: int | None = None
) -> list[MachineShare]:
    """A share for each worker that fits, which may be fewer than were asked for."""
    on_gpu = bool(gpus) and trainer.get("accelerator", "auto") != "cpu"
    devices = trainer.get("devices", 1)
    if devices in ("auto", -1):
        devices = max(1, len(gpus) // workers) if on_gpu else 1
    if not isinstance(devices, int) or devices < 1 or trainer.get("num_nodes", 1) != 1:
        raise InputError(
            "where trainings run side by side, trainer.devices must be a number of devices on one machine."
        )
    if on_gpu and devices > len(gpus):
        raise InputError(f"trainer.devices is {devices}, but there are {len(gpus)} GPUs.")
    fitting = max(1, min(workers, cores // devices, len(gpus) // devices if on_gpu else workers))
    threads = max(1, min(cores // (fitting * devices), most_threads or cores))
    own_gpus = [gpus[at * devices : (at + 1) * devices] if on_gpu else () for at in range(fitting)]
    return [MachineShare(_environment(threads, own), devices) for own in own_gpus]


def _environment(threads: int, gpus: Sequence[str]) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_LAUNCHER + _RANKS + _SECRET)}
    # The W&B service of this process would outlive a killed trial, and keep its run open against the retry.
    kept.pop("WANDB_SERVICE", None)
    return _ALLOCATOR | kept | dict.fromkeys(_THREADS, str(threads)) | {"CUDA_VISIBLE_DEVICES": ",".join(gpus)}
