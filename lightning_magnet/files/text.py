"""Reading text files, and the JSON in them."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping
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


def fold(name: str) -> str:
    return " ".join(name.casefold().split())
