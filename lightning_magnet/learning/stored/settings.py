"""The settings that a stored model states. Only a checkpoint needs torch for this."""

from os import PathLike

from lightning_magnet.core.errors import located
from lightning_magnet.core.settings import Settings
from lightning_magnet.files.text import as_object, parse_json, read_text
from lightning_magnet.learning.stored.paths import DESCRIPTION, model_path, require_safe_names


def stored_settings(source: str | PathLike[str]) -> Settings:
    """A model's `family` and its `model.*` keys. One that is not there yet states none, and is refused on loading."""
    path = model_path(source)
    if path.is_file():
        from lightning_magnet.learning.stored.checkpoints import hyperparameters_in, read_checkpoint

        return hyperparameters_in(read_checkpoint(path), path)
    if not (path / DESCRIPTION).is_file():
        return {}
    with located(path / DESCRIPTION):
        stored = as_object(parse_json(read_text(path / DESCRIPTION)))
        settings: Settings = {**as_object(stored.get("model")), "family": stored.get("family")}
        require_safe_names(settings, path)
    return settings
