"""A table's cells, and the numbers that people write in them."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError

# A workbook's plain number, or else the text that the cell shows. An empty cell is "".
Cell = str | float
FORMULA_START = r" *[=+\-@\t\r']"
DASHES = ("-", "--", "\u2013", "\u2014")
NOTHING = (*DASHES, "n/a", "n.a.", "na", "none", "null", "cannot")
NO_GROUP = tuple(blank for blank in NOTHING if blank != "na")  # "NA" may be a place or a job, as "NB" is
YES = ("yes", "y", "true", "x", "1", "ja", "\u2713", "\u2714")
NO = ("no", "n", "false", "0", "nein")

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?")
_ANY_NUMBER = re.compile(r"[+\-\u2212]?[.,]?\d[\d.,\s']*%?")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}\b)")
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED_BY = {
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}
# A line that holds a number, perhaps with a unit, in which the mark cannot be grouping thousands.
_PROOF_OF = {
    mark: re.compile(
        rf"^ *[+-]?(?![1-9]\d{{0,2}}[{mark}]\d{{3}}(?!\d))(\d{{1,3}}([{other} ']\d{{3}})+|\d*)[{mark}]\d+"
        r"([eE][+-]?\d+)? *[%a-zA-Z/°]* *$",
        re.MULTILINE,
    )
    for mark, other in (".,", ",.")
}


class Shown(float):
    """A workbook's number whose format shows more zeros. As a name it is what is shown: 1.10 is not 1.1."""

    text: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shown) and (self.text, float(self)) == (other.text, float(other))

    def __hash__(self) -> int:
        return hash((self.text, float(self)))


def as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell.strip().replace("\xa0", " ")
    return cell.text if isinstance(cell, Shown) else f"{cell:.15g}"


def as_truth(cell: Cell) -> bool:
    text = as_text(float(cell) if isinstance(cell, Shown) else cell).lower()
    if text not in YES + NO:
        raise InputError(f"{as_text(cell)!r} must be yes or no.")
    return text in YES


def is_number(cell: Cell) -> bool:
    """Whether the cell is a number in anyone's spelling."""
    return not isinstance(cell, str) or bool(_ANY_NUMBER.fullmatch(cell.strip()))


def decimal_mark(columns: Iterable[Sequence[Cell]]) -> str:
    """The decimal mark that the table's own numbers prove, if they prove exactly one."""
    lines = "\n".join(cell for cells in columns for cell in cells if isinstance(cell, str))
    marks = [mark for mark, proof in _PROOF_OF.items() if mark in lines and proof.search(lines)]
    return marks[0] if len(marks) == 1 else ""


def parse_number(cell: Cell, mark: str) -> float | None:
    """The cell's number, or None where it holds none. `mark` is the decimal mark, or empty if that is not known."""
    if not isinstance(cell, str):
        return float(cell)
    percent = cell.strip().endswith("%")
    digits = _SPACED_THOUSANDS.sub("", cell.strip().removesuffix("%").strip()).replace("\u2212", "-")
    if not percent:
        digits = _without_thousands(digits, mark)
    digits = digits.replace(",", ".")
    if not _PLAIN.fullmatch(digits):
        return None
    return float(Decimal(digits) / 100) if percent else float(digits)


def _without_thousands(digits: str, mark: str) -> str:
    if not mark and _THOUSANDS_OR_DECIMALS.fullmatch(digits):
        whole = re.sub("[.,]", "", digits)
        raise InputError(f"{digits}, which could be thousands or decimals. Write {whole} or {digits}0.")
    for group, grouped in _GROUPED_BY.items():
        if mark != group and grouped.fullmatch(digits):
            return digits.replace(group, "")
    return digits


def plain_numbers(cells: Sequence[Cell], mark: str) -> FloatArray | None:
    """The cells' numbers all at once, with NaN for an empty one, or None if some cell needs a closer look."""
    written = "".join([cell for cell in cells if isinstance(cell, str)])
    if not re.fullmatch(rf"[0-9eE+\- {mark}]*", written):
        return None
    if mark == ",":
        cells = [cell.replace(",", ".") if isinstance(cell, str) else cell for cell in cells]
    try:
        return np.array([np.nan if cell == "" else float(cell) for cell in cells], dtype=np.float64)
    except ValueError:
        return None


def plain_percentages(cells: Sequence[Cell]) -> FloatArray | None:
    """Likewise, if every cell after the empty one is a percentage such as "12.5%"."""
    if not all(isinstance(cell, str) and cell.endswith("%") for cell in cells[1:]):
        return None
    return plain_numbers(["", *(f"{str(cell)[:-1]}e-2" for cell in cells[1:])], ".")
