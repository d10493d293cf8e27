"""Text files: their bytes, JSON, and lines of numbers."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning_magnet.core import limits
from lightning_magnet.core.errors import InputError, located


def require_readable(path: Path) -> None:
    if not path.is_file():
        raise InputError("this is a folder, not a file." if path.is_dir() else "there is no such file.")
    limits.require_at_most(path.stat().st_size, limits.FILE_BYTES, "bytes")


def read_text(path: Path) -> str:
    require_readable(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text. Save the file as UTF-8 (Excel: 'CSV UTF-8').") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, which then replaces `path` in one step: a kill leaves the old file or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def digest(value: Any) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _object(items: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {key.strip().lower(): value for key, value in items}
    if len(fields) < len(items):
        twice = Counter(key.strip().lower() for key, _ in items).most_common(1)[0][0]
        raise InputError(f"the key '{twice}' is given twice.")
    return fields


def parse_json(text: str) -> Any:
    """Keys are read in lower case."""
    try:
        return json.loads(text, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        cut_off = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the JSON ends too soon. Is the file cut off?" if cut_off else f"not valid JSON ({error.msg})."
        raise InputError(f"line {error.lineno}, column {error.colno}: {cause}") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply.") from None


def as_object(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError("expected a JSON object, with keys in braces.")
    return value


def as_rows(name: str, value: Any) -> dict[str, dict[str, Any]]:
    """A list of objects, keyed by where each stands."""
    if not isinstance(value, list | tuple) or not all(isinstance(row, dict) for row in value):
        raise InputError(f"{name} must be a list of objects, each in braces.")
    return {f"{name}[{index}]": row for index, row in enumerate(value)}


def require_version(found: Any, newest: int) -> None:
    if found not in range(1, newest + 1):
        advice = "Upgrade." if isinstance(found, int) and found > newest else "It must be a whole number."
        raise InputError(f"its format version is {found!r}, but this release reads 1 to {newest}. {advice}")


@dataclass(frozen=True)
class NumberLines:
    """A file of numbers. Empty lines, `#` comments and titles above the first number are left out."""

    path: Path
    lines: dict[int, list[float]]  # by line number

    @classmethod
    def read(cls, path: Path) -> "NumberLines":
        lines: dict[int, list[float]] = {}
        for number, line in enumerate(read_text(path).splitlines(), start=1):
            words = re.findall(r"[^\s;]+", line.partition("#")[0])
            if not words or (not lines and words[0][0].isalpha() and words[0].lower() not in ("nan", "inf")):
                continue
            with located(f"line {number}"):
                lines[number] = [_number(word) for word in words]
        return cls(path, lines)


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        raise InputError(f"{word[:40]!r} is not a number. Use spaces between numbers and a decimal point.") from None
