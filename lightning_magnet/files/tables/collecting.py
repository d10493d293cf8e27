"""The tables in a workbook or in several files. Each sheet is understood, or a cover, or refused by name."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NoReturn

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.problem import ProblemT
from lightning_magnet.files.cells.headings import is_cover_name, words_of
from lightning_magnet.files.cells.values import as_text, is_number
from lightning_magnet.files.sheets.names import PLAN_SHEET
from lightning_magnet.files.sheets.sheet import HEADER_WITHIN, Cells, Sheet, text_sheet
from lightning_magnet.files.tables.extraction import extract_table
from lightning_magnet.files.tables.hints import Hints, listed, nearest, option
from lightning_magnet.files.tables.layout import Header, Layout, find_header, headings_of
from lightning_magnet.files.tables.table import WORKBOOK_SUFFIXES, Origin, Table


@dataclass(frozen=True)
class TableFormat(Generic[ProblemT]):
    """A problem as spreadsheets hold it.

    Attributes:
        layouts: The kinds of table that it may be spread over, the usual one first.
        read: Makes the problem from its tables.
        marks: The columns that tell this family's tables from another's. By default all do.
        fallback: Whether tables with no family's marks are this one's.
    """

    layouts: Sequence[Layout]
    read: Callable[[Sequence[Table]], ProblemT]
    marks: Sequence[str] | None = None
    fallback: bool = False


_MOST_SOUGHT = 10_000  # names, in a sheet of text

Sheets = list[tuple[Origin, Sheet]]


def open_sheets(
    paths: Sequence[Path], layouts: Sequence[Layout], hints: Hints, beside_plan: Sequence[str] = ()
) -> Sheets:
    """The sheets that hold anything, less the ignored ones.

    In a workbook that has the sheet of a saved plan, those named in `beside_plan` are left out too.
    """
    sheets: list[tuple[str, Sheet]] = []
    for path in paths:
        if len(paths) == 1:
            sheets += _sheets_of(path, layouts, hints, beside_plan)
        elif hints.ignores(path.name, path.stem):
            hints.pass_over(f"file {path.name!r}")
        else:
            with located(path.name):
                sheets += _sheets_of(path, layouts, hints, beside_plan)
    for kind, sheet in sheets if len(paths) > 1 else ():
        if kind == "file" and not sheet.top:
            refuse_sheet(Origin(sheet.name, kind, alone=False), "is empty")
    sheets = [(kind, sheet) for kind, sheet in sheets if len(sheet.top) == HEADER_WITHIN or _texts(sheet.top)]
    visible = [sheet for _, sheet in sheets if not sheet.is_hidden]
    sheets = [(kind, sheet) for kind, sheet in sheets if not sheet.is_hidden or _counts(sheet, visible, layouts, hints)]
    return [(Origin(sheet.name, kind, alone=len(sheets) == 1), sheet) for kind, sheet in sheets]


def _counts(hidden: Sheet, visible: Sequence[Sheet], layouts: Sequence[Layout], hints: Hints) -> bool:
    """A hidden sheet is asked about if it could add to the problem. A copy of the tasks, or a mere list, cannot."""
    if hints.takes_as_written(hidden.name):
        return True
    header = find_header(hidden.top, layouts)
    if header is not None and not header.layout.hidden_counts:
        headings = [text for cell in hidden.top[header.index] if (text := as_text(cell))]
        rows = [texts for sheet in visible for texts in _texts(sheet.top)]
        seen = {text for texts in rows for text in texts if not is_number(text)}
        shares_names = any(not seen.isdisjoint(texts) for texts in _texts(hidden.top[header.index + 1 :]))
        is_copy = header.layout.required == ("task",) and headings in rows and shares_names
        is_known = bool(header.columns) or not seen.isdisjoint(headings[1:])
        if is_known and not is_copy and len(headings) > 1:
            Origin(hidden.name, "sheet", alone=False).doubt(hints, "is hidden, and holds a table", "it counts")
    hints.pass_over(f"sheet {hidden.name!r} (hidden)")
    return False


def _sheets_of(
    path: Path, layouts: Sequence[Layout], hints: Hints, beside_plan: Sequence[str]
) -> Iterator[tuple[str, Sheet]]:
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        yield "file", text_sheet(path, lambda rows: _known_columns(find_header(rows, layouts)))
        return
    from lightning_magnet.files.sheets.workbook import Workbook

    book = Workbook(path)
    is_saved_plan = PLAN_SHEET in book.visible
    for name in book.visible + book.hidden:
        if hints.ignores(name):
            hints.pass_over(f"sheet {name!r}")
        elif not (is_saved_plan and name in beside_plan):
            yield "sheet", book.sheet(name)


def _known_columns(header: Header | None) -> int:
    return 0 if header is None else len(header.columns)


def _texts(rows: Sequence[Cells]) -> list[list[str]]:
    """The filled cells of each row that has any."""
    return [texts for row in rows if (texts := [text for cell in row if (text := as_text(cell))])]


def has_table(sheets: Sheets, layouts: Sequence[Layout]) -> bool:
    return any(_known_columns(find_header(sheet.top, layouts)) for _, sheet in sheets)


def format_of(sheets: Sheets, formats: Sequence[TableFormat], hints: Hints) -> TableFormat:
    """The format of which the sheets show the most marks. One alone may be a stray column in the fallback's table."""
    marks = [_marks(sheets, candidate, hints) for candidate in formats]
    fallbacks = [each for each in formats if each.fallback and has_table(sheets, each.layouts)]
    best = max(range(len(formats)), key=lambda at: (len(marks[at]), formats[at].fallback == bool(fallbacks)))
    if fallbacks and len(marks[best]) < 2 and not formats[best].fallback:
        in_margins = _row_names(sheets).intersection(formats[best].marks or ())
        return formats[best] if in_margins - marks[best] else fallbacks[0]
    return formats[best]


def _marks(sheets: Sheets, candidate: TableFormat, hints: Hints) -> set[str]:
    columns = set()
    for _, sheet in sheets:
        if header := find_header(sheet.top, candidate.layouts):
            columns |= _telling_columns(header, sheet, hints)
    return columns if candidate.marks is None else columns.intersection(candidate.marks)


def _row_names(sheets: Sheets) -> set[str]:
    """The first word of each row, as a matrix has "Capacity" in its last one."""
    firsts = (next(filter(None, row), "") for _, sheet in sheets for row in sheet.rows_from(0))
    return {as_text(cell).lower().partition(" ")[0].rstrip(":") for cell in firsts}


def _telling_columns(header: Header, sheet: Sheet, hints: Hints) -> set[str]:
    """A column of names tells only under its own heading: "Drone" may stand for "agent", or head durations."""
    headings = [heading for heading in headings_of(sheet.top[header.index]) if heading is not None]
    headings = [heading for heading in headings if not any(map(heading.is_called, (*hints.ignore, *hints.robots)))]
    placed = header.layout.place_columns(headings)
    return {name for name, at in placed.items() if name not in header.layout.text or headings[at].key == name}


def read_tables(sheets: Sheets, layouts: Sequence[Layout], hints: Hints) -> list[Table]:
    headers = [find_header(sheet.top, layouts, sheet.name) for _, sheet in sheets]
    if not any(map(_known_columns, headers)):
        refuse_headless(sheets, layouts[:1])
    _require_main_table(sheets, headers, layouts[0])
    tables = []
    others = []
    for (origin, sheet), header in zip(sheets, headers):
        if header is not None and not _is_cover(origin, header):
            _require_names_column(origin, sheet, header, layouts)
            tables.append(extract_table(sheet, header, origin, hints, layouts))
        else:
            others.append((origin, sheet))
    for origin, sheet in others:
        if not is_cover_name(origin.title) and not _is_prose(sheet, tables):
            refuse_sheet(origin)
        hints.pass_over(str(origin))
        hints.note(" ".join(texts) for texts in _texts(sheet.top))
    return tables


def _require_main_table(sheets: Sheets, headers: Sequence[Header | None], main: Layout) -> None:
    """Tasks under an unknown heading may pass for a side table, whose advice would then lead nowhere."""
    found = [(origin, sheet, header) for (origin, sheet), header in zip(sheets, headers) if header is not None]
    if any(header.layout is main for _, _, header in found):
        return
    for origin, sheet, header in found if len(main.required) == 1 else ():
        headings = headings_of(sheet.top[header.index])
        own, of_main = (set(layout.place_columns(headings).values()) for layout in (header.layout, main))
        if len(header.layout.required) > 1 and own < of_main:
            known = listed([as_text(sheet.top[header.index][at]) for at in sorted(of_main)])
            key = main.required[0]
            origin.refuse(f"{known} are about {key}s, but none is named. Add a column {key.title()!r} of their names.")
    if any(header.layout.open_ended for _, _, header in found):
        return
    for origin, sheet, header in found:
        (texts,) = _texts([sheet.top[header.index]])
        if len(texts) > len(header.columns):
            origin.refuse(
                f"none of {listed(texts)} is known to head the {main.required[0]}s. "
                f"Give each a row, in a column {main.required[0].title()!r}, and use English headings."
            )


def _require_names_column(origin: Origin, sheet: Sheet, header: Header, layouts: Sequence[Layout]) -> None:
    """A list of robots under an unknown heading would pass for a matrix, and be refused for some other cause."""
    if not header.layout.grid or header.columns:
        return
    headings = [heading for heading in headings_of(sheet.top[header.index]) if heading is not None]
    lists = [layout for layout in layouts if len(layout.required) == 1]
    placed = max((layout.place_columns(headings) for layout in lists), key=len)
    strangers = [heading.text for at, heading in enumerate(headings) if at not in placed.values()]
    down = {as_text(cell) for row in sheet.top[header.index + 1 :] for cell in row}
    if len(placed) >= len(strangers) > 0 and down.isdisjoint(heading.text for heading in headings):
        known = listed([headings[at].text for at in placed.values()])
        keys = " or ".join(repr(layout.required[0].title()) for layout in lists)
        advice = f"If {strangers[0]!r} names its rows, head that column {keys}"
        refuse_sheet(origin, f"has {known}, but does not say of what. {advice}")


def _is_cover(origin: Origin, header: Header) -> bool:
    return header.layout.grid and not header.columns and is_cover_name(origin.title)


def _is_prose(sheet: Sheet, tables: Sequence[Table]) -> bool:
    """Whether a sheet holds only lines of text, which name no row of the tables and are no column's heading."""
    rows = _texts(list(sheet.rows_from(0)))
    if any(len(texts) > 1 or is_number(texts[0]) for texts in rows):
        return False
    lines = {" ".join(words_of(texts[0])) for texts in rows}
    prose = f" {' | '.join(lines)} "
    for table in tables:
        names = [" ".join(words_of(name)) for name in table[table.key].texts()[:_MOST_SOUGHT]]
        headings = [" ".join(words_of(column.heading.name)) for column in table.others]
        if not lines.isdisjoint(names + headings):
            return False
        if any(len(name) > 1 and not name.isdecimal() and f" {name} " in prose for name in names):
            return False
    return True


def refuse_sheet(origin: Origin, reason: str = "is not understood") -> NoReturn:
    raise InputError(f"the {origin} {reason}. To do without it, add {option('--ignore', [origin.name])}.")


def refuse_headless(sheets: Sheets, layouts: Sequence[Layout]) -> NoReturn:
    seen = {text for _, sheet in sheets for texts in _texts(sheet.top) for text in texts}
    wanted = "; or ".join(", ".join(layout.required) for layout in layouts)
    message = f"no header row was found. It needs the columns: {wanted}. Headings must be in English."
    for column in (column for layout in layouts for column in layout.required):
        if column not in map(str.lower, seen) and (near := nearest(column, seen, 0.75)):
            raise InputError(f"{message} Should {near!r} be {column!r}?")
    raise InputError(message)
