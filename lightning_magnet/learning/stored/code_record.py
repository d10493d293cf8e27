"""The record of which code made a model or a run."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from lightning_magnet.core.errors import located
from lightning_magnet.core.plugins import is_import_path
from lightning_magnet.core.provenance import current_commit
from lightning_magnet.files.replacing import write_json
from lightning_magnet.files.text import as_object, parse_json, read_text, require_version

VERSION = 1
FILE_NAME = "code.json"


@functools.cache
def release() -> str:
    return metadata.version("lightning-magnet")


@dataclass(frozen=True)
class CodeRecord:
    release: str  # of this package
    commit: str | None  # of the repository that the run was started in
    digests: Mapping[str, str]  # by `module:name`

    @classmethod
    def now(cls, digests: Mapping[str, str]) -> "CodeRecord":
        return cls(release(), current_commit(), digests)

    @classmethod
    def from_dict(cls, value: object) -> "CodeRecord":
        fields = as_object(value)
        require_version(fields.get("version"), VERSION)
        digests = {part["name"]: part["digest"] for part in fields.get("parts", ())}
        return cls(str(fields.get("release")), fields.get("commit"), digests)

    def to_dict(self) -> dict[str, object]:
        parts = [{"name": name, "digest": digest} for name, digest in self.digests.items()]
        return {"version": VERSION, "release": self.release, "commit": self.commit, "parts": parts}

    @classmethod
    def read(cls, folder: Path) -> "CodeRecord | None":
        """None for a folder from before code was recorded."""
        if not (folder / FILE_NAME).is_file():
            return None
        with located(folder / FILE_NAME):
            return cls.from_dict(parse_json(read_text(folder / FILE_NAME)))

    def write(self, folder: Path) -> None:
        write_json(folder / FILE_NAME, self.to_dict())

    def changed(self, digests: Mapping[str, str]) -> list[str]:
        """The parts whose code is no longer what it was.

        A later release keeps its own parts true to stored weights, so those count only if they were edited.
        """
        upgraded = self.release != release()
        return [
            path
            for path, digest in digests.items()
            if self.digests.get(path, digest) != digest and not (upgraded and path.startswith("lightning_magnet."))
        ]


def named(parts: Sequence[str]) -> str:
    return " and ".join(f"the code of {part}" if is_import_path(part) else part for part in parts)
