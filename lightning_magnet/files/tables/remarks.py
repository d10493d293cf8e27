"""The units that titles and remarks state, as "All durations in hours" does."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NoReturn

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells import units
from lightning_magnet.files.tables.hints import option

_UNIT = re.compile(
    r"\b(?:in|are(?! in )|units?\s*[:=])\s+([^\W\d_]+)(?![\w/]|\s+\d)|[(\[]([^\W\d_]+)[)\]]", re.IGNORECASE
)
_LONGEST = 500  # characters of a remark that are searched


@dataclass(frozen=True)
class StatedUnit:
    """A unit, the remark that states it, and that remark's words before it."""

    symbol: str
    remark: str
    lead: str

    def refuse(self, advice: str) -> NoReturn:
        raise InputError(
            f"{self.remark!r} speaks of {self.symbol}, but not every column states its unit. {advice} "
            f"If it is not about those columns, add {option('--as-written', [self.remark])}."
        )


def stated_units(remarks: Iterable[str], symbols: Collection[str]) -> list[StatedUnit]:
    """Each of `symbols` that a remark has after "in" or "are", or in brackets."""
    found = []
    for remark in remarks:
        for match in _UNIT.finditer(remark[:_LONGEST]):
            word = match[1] or match[2]
            # "In D" is a place, and "(day)" a shift.
            is_name = (len(word) == 1 and word.isupper()) or word.lower() in ("day", "second", "in")
            if not is_name and (symbol := units.symbol(word)) is not None and symbol in symbols:
                found.append(StatedUnit(symbol, remark, remark[: match.start()]))
    return found
