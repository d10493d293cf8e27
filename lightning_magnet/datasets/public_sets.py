"""The public sets by name: fetching their files from their owners, and knowing them again by their digests."""

import functools
import hashlib
import os
import tomllib
from pathlib import Path

from lightning_magnet.core.errors import InputError, Outage
from lightning_magnet.core.settings import Config
from lightning_magnet.core.terminal import say
from lightning_magnet.datasets.config import DataConfig

_HOST = "https://raw.githubusercontent.com"


class Citation(Config):
    """A published method. It has a `gap`, in percent, if only its mean over a set is known."""

    method: str
    source: str = ""
    date: str = ""
    gap: float | None = None


class PublicFile(Config):
    name: str  # in its owner's folder
    sha256: str
    problem: str | None = None  # its usual name, where the file's is another
    folder: str | None = None  # where it is not in that of its set
    best: float | None = None
    terms: dict[str, float] = {}  # of the best known plan, in place of its objective

    @property
    def local_name(self) -> str:
        return self.name if self.problem is None else self.problem + Path(self.name).suffix


class PublicSet(Config):
    name: str
    family: str
    credit: str
    measure: str = "gap"  # the column of a comparison that its papers report
    repository: str | None = None
    commit: str = ""
    folder: str = ""
    files: list[PublicFile]
    published: list[Citation] = []


@functools.cache
def public_sets() -> dict[str, PublicSet]:
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {name: PublicSet.of({"name": name, **entry}) for name, entry in listed.items()}


def recognise(path: Path) -> tuple[PublicSet, PublicFile] | None:
    """The set of which this file is an unchanged copy, whatever it is called."""
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    copies = ((each, file) for each in public_sets().values() for file in each.files if file.sha256 == sha256)
    return next(copies, None)


def source_path(data: DataConfig) -> Path:
    """Where the problems of `data.source` are. A file or folder of that name comes before a public set."""
    path = Path(str(data.source))
    if path.exists() or (public := public_sets().get(str(data.source).lower())) is None:
        return path
    return _fetched(public, Path(data.root) / "public" / public.name)


def _fetched(public: PublicSet, folder: Path) -> Path:
    if public.repository is None:
        raise InputError(
            f"{public.name} ({public.credit}) has no address to be fetched from. "
            "Give data.source a folder that holds its problems as JSON."
        )
    import pooch

    host = os.environ.get("MAGNET_MIRROR", _HOST).rstrip("/")
    address = f"{host}/{public.repository}/{public.commit}"
    store = pooch.Pooch(
        folder,
        address,
        registry={file.local_name: f"sha256:{file.sha256}" for file in public.files},
        urls={file.local_name: f"{address}/{file.folder or public.folder}/{file.name}" for file in public.files},
    )
    if not all((folder / file.local_name).exists() for file in public.files):
        say(f"Fetching {public.credit}, from {public.repository}.")
    for file in public.files:
        try:
            store.fetch(file.local_name)
        except (OSError, ValueError) as error:  # the second is pooch's for a wrong digest
            reason = "it is not the file that was published" if type(error) is ValueError else type(error).__name__
            raise Outage(
                f"{public.repository} did not give {file.name} ({reason}). "
                f"Try again, or save it as {folder / file.local_name}."
            ) from error
    return folder
