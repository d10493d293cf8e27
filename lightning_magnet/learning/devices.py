"""Which device to use, and why one cannot be."""

import functools
import os
import warnings
from collections.abc import Mapping

import torch

from lightning_magnet.core.errors import InputError, Outage
from lightning_magnet.core.terminal import say

NO_MPS = "Apple's GPU (mps) has no 64-bit floats, which the models need."


def visible_gpus() -> list[str]:
    """The GPUs that this process was given, as CUDA_VISIBLE_DEVICES names them, whether or not they work.

    torch counts them without starting CUDA wherever it can ask NVML.
    """
    listed = [name.strip() for name in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")]
    named = [name for name in listed if name.isdecimal() or name.startswith(("GPU-", "MIG-"))]
    count = torch.cuda.device_count()
    if not count:
        return named
    return named[:count] or [str(index) for index in range(count)]


def fault_of(device: torch.device) -> str | None:
    """Why a GPU cannot be used, or None if it can. No other GPU is touched.

    `torch.cuda.is_available()` is true even for a card that is full, or that this build of torch has no kernels for.
    """
    if not torch.backends.cuda.is_built():
        return "this build of torch has no CUDA"
    try:
        with warnings.catch_warnings(action="ignore"), torch.cuda.device(device):
            torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        return str(error).partition("\n")[0].rstrip(".")
    return None


def accelerator_of(trainer: Mapping[str, object]) -> str:
    """`cpu` or `cuda`, to train on. Lightning could choose Apple's GPU, or the CPU beside a GPU that is broken."""
    asked = trainer.get("accelerator", "auto")
    if asked == "mps":
        raise InputError(f"{NO_MPS} Set trainer.accelerator=cpu.")
    if asked not in ("auto", "cpu", "cuda", "gpu"):
        raise InputError(f"trainer.accelerator is {asked!r}, but must be auto, cpu, cuda or gpu.")
    if asked == "cpu" or (asked == "auto" and not visible_gpus()):
        return "cpu"
    if not visible_gpus():
        raise InputError(f"trainer.accelerator is {asked}, but torch sees no GPU here.")
    if not torch.cuda.device_count():
        require_working(torch.device("cuda"))
    return "cuda"


def require_working(device: torch.device) -> None:
    if device.type == "cuda" and (fault := fault_of(device)):
        raise Outage(f"the GPU {device} cannot be used: {fault}. To train without it, set trainer.accelerator=cpu.")


def device_named(name: str | torch.device | None) -> torch.device:
    """A device to plan on: the given one, or for None a GPU if there is one that works, and otherwise the CPU."""
    if name is None:
        return _default_device()
    kind, _, index = str(name).partition(":")
    if kind == "mps":
        raise InputError(f"{NO_MPS} Use the device 'cpu'.")
    if kind not in ("cpu", "cuda") or (index and not index.isdecimal()):
        raise InputError(f"the device is {name!r}, but must be cpu, cuda or cuda:N.")
    if kind == "cpu":
        return torch.device("cpu")
    if fault := fault_of(torch.device(name)):
        raise InputError(f"the device {name!r} cannot be used: {fault}. Use the device 'cpu'.")
    return torch.device("cuda", int(index) if index else torch.cuda.current_device())


@functools.cache
def _default_device() -> torch.device:
    if not torch.cuda.device_count():
        return torch.device("cpu")
    if fault := fault_of(torch.device("cuda")):
        say(f"Planning on the CPU, since the GPU cannot be used: {fault}.")
        return torch.device("cpu")
    return torch.device("cuda")
