"""The settings that a study chose on validation problems, kept so that another can take them over."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.settings import Settings
from lightning_magnet.files.replacing import write_json
from lightning_magnet.files.text import as_object, parse_json, read_text, require_version

VERSION = 1
FILE_NAME = "chosen.json"


class Choice(NamedTuple):
    dataset: str
    entry: str  # its name and variant
    settings: Settings


def write_chosen(folder: Path, choices: Sequence[Choice]) -> None:
    by_dataset: dict[str, Settings] = {}
    for choice in choices:
        by_dataset.setdefault(choice.dataset, {})[choice.entry] = choice.settings
    write_json(folder / FILE_NAME, {"version": VERSION, "datasets": by_dataset})


def chosen_in(folder: str, dataset: str, entry: str) -> Settings:
    path = Path(folder) / FILE_NAME
    if not path.is_file():
        raise InputError(f"tuned_in: there is no {path}. Run that study first.")
    with located(path):
        stored = as_object(parse_json(read_text(path)))
        require_version(stored.get("version"), VERSION)
        entries = as_object(as_object(stored.get("datasets")).get(dataset, {}))
        if entry not in entries:
            where = f" on the dataset {dataset!r}" if dataset else ""
            raise InputError(f"that study has not tuned {entry!r}{where}. Run it with that entry, or use `only`.")
        return as_object(entries[entry])
