"""The libraries that the light install leaves out, and what to say when one is needed."""

from collections.abc import Iterator
from contextlib import contextmanager

from lightning_magnet.core.errors import InputError

# As they are imported: the dependencies of pyproject.toml that requirements-light.txt does not list.
LEFT_OUT = {
    "cloudpickle",
    "cvxpy",
    "gymnasium",
    "h5py",
    "joblib",
    "lightning_fabric",
    "mosek",
    "omegaconf",
    "optuna",
    "pooch",
    "pyarrow",
    "pytorch_lightning",
    "sklearn",
    "sqlalchemy",
    "threadpoolctl",
    "torch",
    "torch_geometric",
    "wandb",
    "yaml",
}


class MissingLibrary(InputError, ModuleNotFoundError):
    """Something was asked of the light install that only the whole one can do."""


@contextmanager
def needing_libraries(what: str) -> Iterator[None]:
    """Turn the failure to import one of those libraries into one line on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in LEFT_OUT:
            raise
        raise MissingLibrary(
            f"{what} needs {error.name}, which is not installed. "
            "Install the whole of lightning-magnet: run `pip install .` in its clone, without --no-deps."
        ) from None
