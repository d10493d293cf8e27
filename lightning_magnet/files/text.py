"""Text files: their bytes, JSON, and lines of numbers."""

import errno
import hashlib
import io
import json
import math
import os
import shutil
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lightning_magnet.core import limits
from lightning_magnet.core.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def require_readable(path: Path) -> None:
    if not path.is_file():
        raise InputError("this is a folder, not a file." if path.is_dir() else "there is no such file.")
    limits.require_at_most(path.stat().st_size, limits.FILE_BYTES, "bytes")


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, with plain line ends."""
    from charset_normalizer import from_bytes

    require_readable(path)
    # Names and numbers are no prose, so the first encoding that fits is taken, however odd the text looks.
    match = from_bytes(
        path.read_bytes(),
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in str(match):
        raise InputError("this is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 (Excel: 'CSV UTF-8').")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, which then replaces `path` in one step: a kill leaves the old file or the new.

    A link is written through, and a file that is there keeps its permissions.

    Raises:
        OSError: With `path` as its file name, whichever step failed.
    """
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{os.getpid()}.{threading.get_native_id()}.partial{target.suffix}")
    try:
        if target.exists() and not target.is_file():
            yield target  # a device or a pipe must not be replaced
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_symlink():
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        if target.exists():
            if not os.access(target, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
            partial.touch(0o600)  # private until it has the old file's permissions
        yield partial
        if target.exists():
            _copy_permissions(target, partial)
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, f"cannot be written ({error.strerror or error})", str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def _copy_permissions(old: Path, new: Path) -> None:
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)
    with suppress(PermissionError):  # some network drives have no permissions to set
        shutil.copymode(old, new)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def digest(value: object) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _object(items: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(items)
    if len(fields) < len(items):
        twice = Counter(key for key, _ in items).most_common(1)[0][0]
        raise InputError(f"the key '{twice}' is given twice.")
    return fields


def parse_json(text: str) -> Any:
    """Keys stay as they are written, since some are users' own names."""
    try:
        return json.loads(text, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        cut_off = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the JSON ends too soon. Is the file cut off?" if cut_off else f"not valid JSON ({error.msg})."
        raise InputError(f"line {error.lineno}, column {error.colno}: {cause}") from None
    except InputError:
        raise
    except ValueError:
        raise InputError("a number in the JSON has too many digits.") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply.") from None


def fold_key(key: object) -> str:
    return str(key).strip().lower()


def lower_keys(value: object) -> Any:
    """An object, or a list of objects, with its keys in lower case. Anything else is left as it is."""
    return _respelt(value, fold_key)


def spell_keys_as(value: object, known: Collection[str]) -> Any:
    """Likewise, but the keys that are `known` in any case take that spelling, and the others stay."""
    spellings = {fold_key(key): key for key in known}
    return _respelt(value, lambda key: key if key in known else spellings.get(fold_key(key), key))


def _respelt(value: object, spell: Callable[[str], str]) -> object:
    if isinstance(value, Mapping):
        return _object([(spell(key), each) for key, each in value.items()])
    if isinstance(value, list) and value and isinstance(value[0], Mapping):
        return [_respelt(row, spell) for row in value]
    return value


def as_object(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError("expected a JSON object, with keys in braces.")
    return value


def as_rows(name: str, value: object) -> dict[str, dict[str, Any]]:
    """A list of objects, keyed by where each stands."""
    if not isinstance(value, list | tuple) or not all(isinstance(row, dict) for row in value):
        raise InputError(f"{name} must be a list of objects, each in braces.")
    return {f"{name}[{index}]": row for index, row in enumerate(value)}


def require_version(found: object, newest: int) -> None:
    if found not in range(1, newest + 1):
        advice = "Upgrade." if isinstance(found, int) and found > newest else "It must be a whole number."
        raise InputError(f"its format version is {found!r}, but this release reads 1 to {newest}. {advice}")


@dataclass(frozen=True)
class NumberLines:
    """A file of numbers. Empty lines, `#` comments and titles above the first number are left out."""

    path: Path
    text: str

    @classmethod
    def read(cls, path: Path) -> "NumberLines":
        return cls(path, read_text(path))

    def __iter__(self) -> Iterator[tuple[int, list[float]]]:
        """Each line's number and values. Lines are parsed as they are asked for."""
        started = False
        for number, line in enumerate(io.StringIO(self.text), start=1):
            words = line.partition("#")[0].replace(";", " ").split()
            if not words or (not started and words[0][0].isalpha() and words[0].lower() not in ("nan", "inf")):
                continue
            started = True
            try:
                values = [_number(word) for word in words]
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
            yield number, values

    @cached_property
    def lines(self) -> dict[int, list[float]]:
        """All the lines, by their numbers."""
        return dict(iter(self))


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        raise InputError(f"{word[:40]!r} is not a number. Use spaces between numbers and a decimal point.") from None
