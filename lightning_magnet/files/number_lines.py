"""Files of bare numbers, as public benchmarks have them."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.text import read_text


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
                values = [read_number(word) for word in words]
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
            yield number, values

    @cached_property
    def lines(self) -> dict[int, list[float]]:
        """All the lines, by their numbers."""
        return dict(iter(self))


def read_number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        raise InputError(f"{word[:40]!r} is not a number. Use spaces between numbers and a decimal point.") from None
