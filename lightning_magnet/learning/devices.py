"""Which device works here."""

import functools
import warnings

import torch

from lightning_magnet.core.errors import InputError

NO_MPS = "Apple's GPU (mps) has no 64-bit floats, which the models need."


@functools.cache
def cuda_works() -> bool:
    """`torch.cuda.is_available()` is true even for a card that this build of torch has no kernels for."""
    if not torch.cuda.is_available():
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(torch.ones(1, device="cuda").add(1).item())
    except RuntimeError:
        return False


def device_named(name: str | torch.device | None) -> torch.device:
    """The given device, or for None a GPU if there is one that works, and otherwise the CPU."""
    if name is None:
        return torch.device("cuda" if cuda_works() else "cpu")
    kind, _, index = str(name).partition(":")
    if kind == "mps":
        raise InputError(f"{NO_MPS} Use the device 'cpu'.")
    if kind not in ("cpu", "cuda") or (index and not index.isdecimal()):
        raise InputError(f"the device is {name!r}, but must be cpu, cuda or cuda:N.")
    if kind == "cuda" and not (cuda_works() and int(index or 0) < torch.cuda.device_count()):
        raise InputError(f"there is no device {name!r} here that this build of torch can use. Use the device 'cpu'.")
    return torch.device(name)
