"""Where a stored model is, and the settings that it states. Importing this loads no torch."""

from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path

from lightning_magnet.core.errors import located, require_known
from lightning_magnet.core.plugins import require_installed
from lightning_magnet.core.settings import Settings
from lightning_magnet.files.text import as_object, parse_json, read_text

DESCRIPTION, WEIGHTS = "model.json", "model.safetensors"
SHIPPED = "shipped:"
_SHIPPED_HOME = Path(__file__).parents[1] / "weights"


def model_path(source: str | PathLike[str]) -> Path:
    """A run's folder or a checkpoint, or for `shipped:NAME` the folder of weights that come with the package."""
    text = fspath(source)
    if not text.startswith(SHIPPED):
        return Path(text)
    name = text.removeprefix(SHIPPED)
    require_known("shipped model", name, sorted(path.parent.name for path in _SHIPPED_HOME.glob(f"*/{DESCRIPTION}")))
    return _SHIPPED_HOME / name


def stored_settings(source: str | PathLike[str]) -> Settings:
    """A model's `family` and its `model.*` keys. One that is not there yet states none, and is refused on loading."""
    path = model_path(source)
    if path.is_file():
        from lightning_magnet.learning.model_files import hyperparameters_in, read_checkpoint

        return hyperparameters_in(read_checkpoint(path), path)
    if not (path / DESCRIPTION).is_file():
        return {}
    with located(path / DESCRIPTION):
        stored = as_object(parse_json(read_text(path / DESCRIPTION)))
        settings: Settings = {**as_object(stored.get("model")), "family": stored.get("family")}
        require_safe_names(settings, path)
    return settings


def require_safe_names(settings: Mapping[str, object], folder: Path) -> None:
    for key in ("family", "name", "objective", "backbone", "optimizer", "schedule"):
        require_installed(str(settings.get(key) or ""), folder)
