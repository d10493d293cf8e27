"""The tables beside a benchmark's problems: best known values, published results, and where those are from."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lightning_magnet.core.errors import InputError, located, require_keys, require_known
from lightning_magnet.core.problem import Problem
from lightning_magnet.datasets.example import Known
from lightning_magnet.datasets.public_sets import Citation
from lightning_magnet.files.cells.values import NOTHING, as_text, decimal_mark, parse_number
from lightning_magnet.files.sheets.sheet import Cells, text_sheet
from lightning_magnet.files.tables.table import SUFFIXES
from lightning_magnet.files.text import fold_key
from lightning_magnet.planning.registry import family_of

BEST_KNOWN, PUBLISHED, SOURCES = "best-known.csv", "published.csv", "published-sources.csv"
_OBJECTIVE, _DROPPED = "objective", "dropped_value"
_REMARKS = ("source", "notes")
_ROUNDING = 1e-3


class NamedRow(NamedTuple):
    place: str  # as a message names it
    name: str
    cells: dict[str, str]  # the filled ones but the name, by heading
    mark: str  # the table's decimal mark, if it shows one

    def number(self, heading: str, in_percent: bool = False) -> float:
        with located(f"{self.place}, {heading}"):
            text = self.cells[heading].removesuffix("%") if in_percent else self.cells[heading]
            number = parse_number(text, self.mark)
            if number is None or not math.isfinite(number) or text.endswith("%"):
                raise InputError(f"{self.cells[heading]!r} must be one plain number.")
        return number


def table_in(folder: Path, name: str) -> Path | None:
    """A file that is called nearly so is refused, or the comparison would go on without its values."""
    paths = sorted(folder.iterdir())
    found = next((path for path in paths if path.name.lower() == name), None)
    for path in () if found else paths:
        if path.suffix.lower() in SUFFIXES and re.sub("[ _]", "-", path.stem.lower()) == Path(name).stem:
            raise InputError(f"{path}: to be read, this table must be saved as {name}.")
    return found


def is_table_of_values(path: Path) -> bool:
    return path.name.lower() in (BEST_KNOWN, PUBLISHED, SOURCES)


def read_rows(path: Path, key: str) -> dict[str, NamedRow]:
    """A table's rows, by the lower case of their names in the column `key`. Titles may stand above the header."""

    def header_in(rows: Sequence[Cells]) -> int | None:
        texts = ([as_text(cell).lower() for cell in row if as_text(cell)] for row in rows)
        return next((at for at, row in enumerate(texts) if key in row and len(row) > 1), None)

    with located(path):
        sheet = text_sheet(path, lambda rows: header_in(rows) is not None)
        if (first := header_in(sheet.top)) is None:
            raise InputError(f"there is no header. Head the column of names {key!r}, and give it a column of values.")
        headings = [as_text(cell) for cell in sheet.top[first]]
        for heading in filter(None, headings):
            if [each.lower() for each in headings].count(heading.lower()) > 1:
                raise InputError(f"two columns are headed {heading!r}.")
        body = [[as_text(cell) for cell in row] for row in sheet.rows_from(first + 1)]
        key = next(heading for heading in headings if heading.lower() == key)
        figures = [[cell for heading, cell in zip(headings, row) if heading != key] for row in body]
        mark = decimal_mark(figures) or ("." if sheet.separator == "," else "")
        rows: dict[str, NamedRow] = {}
        for number, row in enumerate(body, start=first + 2):
            with located(f"row {number}"):
                if cells := _filled(headings, row):
                    if (name := cells.pop(key, None)) is None or name.lower() in rows:
                        raise InputError(f"{name!r} is listed twice." if name else f"the {key} is missing.")
                    cells = {heading: cell for heading, cell in cells.items() if cell.lower() not in NOTHING}
                    rows[name.lower()] = NamedRow(f"{path}, row {number}", name, cells, mark)
    return rows


def _filled(headings: Sequence[str], row: Sequence[str]) -> dict[str, str]:
    for at, cell in enumerate(row):
        if cell and (at >= len(headings) or not headings[at]):
            raise InputError(f"{cell!r} stands under no heading.")
    return {heading: cell for heading, cell in zip(headings, row) if cell}


def known_of(row: NamedRow, problem: Problem) -> Known | None:
    """A row of best-known.csv, which gives the objective or each of its terms."""
    weights = family_of(problem).rules.weights(problem)
    columns = {fold_key(heading): heading for heading in row.cells if fold_key(heading) not in _REMARKS}
    with located(row.place):
        for column in columns:
            require_known("column", column, (_OBJECTIVE, _DROPPED, *weights, *_REMARKS))
        if not columns:
            return None
        if _OBJECTIVE not in columns:
            require_keys(columns, [term for term in weights if weights[term]] or [_OBJECTIVE], columns)
    values = {column: row.number(heading) for column, heading in columns.items()}
    terms = {term: values[term] for term in weights if term in values}
    weighed = sum(weights[term] * terms[term] for term in terms)
    objective = values.get(_OBJECTIVE, weighed)
    has_all_terms = terms and all(term in terms for term in weights if weights[term])
    if has_all_terms and not math.isclose(objective, weighed, rel_tol=_ROUNDING):
        raise InputError(f"{row.place}: the objective is {objective:g}, but its terms come to {weighed:g}.")
    return Known(objective, values.get(_DROPPED, 0.0), terms)


def read_citations(path: Path) -> list[Citation]:
    citations = []
    for row in read_rows(path, "method").values():
        columns = {fold_key(heading): heading for heading in row.cells}
        with located(row.place):
            require_keys(columns, (), ("source", "date", "gap"))
        texts: Mapping[str, object] = {column: row.cells[heading] for column, heading in columns.items()}
        gap = row.number(columns["gap"], in_percent=True) if "gap" in columns else None
        citations.append(Citation.of({**texts, "method": row.name, "gap": gap}))
    return citations
