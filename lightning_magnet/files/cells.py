"""A table's cells, and the numbers that people write in them."""

import re
from collections.abc import Iterable
from decimal import Decimal

from lightning_magnet.core.errors import InputError

Cell = str | float | None
FORMULA_START = r"[=+\-@\t\r']"

_GROUPED = r"[+-]?[1-9]\d{0,2}(?:%s\d{3})+"
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?")


class Percent(float):
    """A number that was written with a percent sign, and is already divided by 100."""

    @classmethod
    def of(cls, digits: str) -> "Percent":
        return cls(Decimal(digits) / 100)


def as_text(cell: Cell) -> str:
    return "" if cell is None else cell.strip().replace("\xa0", " ") if isinstance(cell, str) else f"{cell:.15g}"


def decimal_mark(cells: Iterable[str]) -> str:
    """The decimal mark that the table's own numbers prove, if they prove exactly one."""
    marks = set()
    for cell in cells:
        digits = cell.strip(" %")
        last = re.search(r"([.,])\d+([eE][+-]?\d+)?$", digits)
        if last and not re.fullmatch(_GROUPED % re.escape(last[1]), digits):
            marks.add(last[1])
    return marks.pop() if len(marks) == 1 else ""


def parse_number(cell: str, mark: str) -> float | str:
    """The cell's number, or its text where it holds none."""
    digits = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}\b)", "", cell.strip().removesuffix("%").strip()).replace("\u2212", "-")
    if not mark and re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", digits):
        whole, decimal = re.sub("[.,]", "", digits), digits + "0"
        raise InputError(f"{digits}, which could be thousands or decimals. Write {whole} or {decimal}.")
    for group, point in (",.", ".,"):
        if mark != group and re.fullmatch(_GROUPED % re.escape(group) + rf"({re.escape(point)}\d*)?", digits):
            digits = digits.replace(group, "")
            break
    digits = digits.replace(",", ".")
    if not _PLAIN.fullmatch(digits):
        return cell.strip()
    return Percent.of(digits) if cell.strip().endswith("%") else float(digits)
