"""The experiment, sweep and example files that come with the package."""

import shutil
from pathlib import Path

_FOLDERS = ("experiments", "sweeps", "examples")
_PACKAGE = Path(__file__).parents[1]
# A wheel holds them inside the package, and a checkout beside it.
HOME = _PACKAGE / "starter" if (_PACKAGE / "starter").is_dir() else _PACKAGE.parent


def copy_to(target: Path) -> tuple[list[Path], list[Path]]:
    """The files that were copied, and those that were already there and are left as they are."""
    copied, kept = [], []
    for source in sorted(path for folder in _FOLDERS for path in (HOME / folder).rglob("*.*")):
        destination = target / source.relative_to(HOME)
        if "__pycache__" in source.parts:
            continue
        if destination.exists():
            kept.append(destination)
            continue
        destination.parent.mkdir(parents=True, exist_ok=True)
        copied.append(shutil.copyfile(source, destination))
    return copied, kept
