"""Copies for a worker's ranks of what they cannot import: a notebook's own parts, and callbacks and loggers."""

import pickle
from collections.abc import Sequence
from typing import TYPE_CHECKING

import cloudpickle

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.plugins import adopt, import_object, is_in_this_process_only
from lightning_magnet.core.provenance import BROUGHT_DIGESTS, code_digest
from lightning_magnet.files.settings import flatten
from lightning_magnet.training.config import RunConfig

if TYPE_CHECKING:
    from pytorch_lightning import Callback
    from pytorch_lightning.loggers import Logger

_ADVICE = "Move it to a module that they can import."


def in_this_process_only(config: RunConfig) -> list[str]:
    """The config's parts that were defined in the running script or notebook."""
    values = [value if isinstance(value, list) else [value] for value in flatten(config.model_dump()).values()]
    return [name for names in values for name in names if isinstance(name, str) and is_in_this_process_only(name)]


def pack(config: RunConfig, callbacks: "Sequence[Callback]" = (), loggers: "Sequence[Logger]" = ()) -> bytes:
    """Raises an InputError that names anything which cannot be copied."""
    if is_in_this_process_only(config.family):
        raise InputError(f"the family {config.family} is needed in other processes. {_ADVICE}")
    paths = [_without_shape(name) for name in in_this_process_only(config)]
    parts = {path: import_object(path) for path in paths}
    for name, part in [*parts.items(), *((type(each).__name__, each) for each in (*callbacks, *loggers))]:
        try:
            cloudpickle.dumps(part)
        except Exception as error:  # whatever an object's own `__reduce__` raises
            raise InputError(
                f"{name} is needed in other processes, and cannot be copied ({error}). {_ADVICE}"
            ) from None
    return cloudpickle.dumps((parts, {path: code_digest(path) for path in paths}, callbacks, loggers))


def _without_shape(name: str) -> str:
    """A generator's name may be followed by one, as in `__main__:docks:5x8`."""
    return ":".join(name.split(":")[:2])


def unpack(packed: bytes) -> "tuple[Sequence[Callback], Sequence[Logger]]":
    """Make the parts known by their names, and return the callbacks and loggers."""
    parts, digests, callbacks, loggers = pickle.loads(packed)
    adopt(parts)
    BROUGHT_DIGESTS.update(digests)
    return callbacks, loggers
