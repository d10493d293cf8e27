"""Where a stored model is, and which code it may name. Importing this loads no torch."""

from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path

from lightning_magnet.core.errors import require_known
from lightning_magnet.core.plugins import require_installed

DESCRIPTION, WEIGHTS = "model.json", "model.safetensors"
SHIPPED = "shipped:"
_SHIPPED_HOME = Path(__file__).parents[2] / "weights"


def model_path(source: str | PathLike[str]) -> Path:
    """A run's folder or a checkpoint, or for `shipped:NAME` the folder of weights that come with the package."""
    text = fspath(source)
    if not text.startswith(SHIPPED):
        return Path(text)
    name = text.removeprefix(SHIPPED)
    require_known("shipped model", name, sorted(path.parent.name for path in _SHIPPED_HOME.glob(f"*/{DESCRIPTION}")))
    return _SHIPPED_HOME / name


def require_safe_names(settings: Mapping[str, object], folder: Path) -> None:
    for key in ("family", "name", "objective", "backbone", "optimizer", "schedule"):
        require_installed(str(settings.get(key) or ""), folder)
