"""From a sheet to its table. Each column and row is understood, or a remark, or refused by name."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise, repeat

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import BoolArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells import headings as words
from lightning_magnet.files.cells import units
from lightning_magnet.files.cells.headings import Heading, parse_heading
from lightning_magnet.files.cells.values import DASHES, as_text, is_number
from lightning_magnet.files.sheets.sheet import HEADER_WITHIN, Cells, Sheet, column_letters
from lightning_magnet.files.tables.columns import Column, ColumnBuilder, gather
from lightning_magnet.files.tables.hiding import without_hidden
from lightning_magnet.files.tables.hints import Hints, option
from lightning_magnet.files.tables.layout import LABEL, Header, Layout, headings_of
from lightning_magnet.files.tables.table import Origin, Table
from lightning_magnet.files.text import fold

_ABOUT_NAMES = re.compile(r"|ids?|names?|tasks?|fs|optional|if any|y(es)? ?/ ?no?|.*separated.*", re.IGNORECASE)
_ABOUT_THE_FILE = re.compile(r"\b(version|rev|revision|date|week|year|page|report)\b", re.IGNORECASE)
_PATTERN_OR_CURRENCY = re.compile(r"[hm]+:[ms:]+|[$€£]|EUR|USD|GBP|0-1")
_LOAD_OR_RATE = re.compile(r"lbs?|k?W|(%|k?Wh|m?Ah)/[a-z]+")


def extract_table(sheet: Sheet, header: Header, origin: Origin, hints: Hints, vocabulary: Sequence[Layout]) -> Table:
    """The table under `header`. A line above it that states one of the columns in `vocabulary` is no title."""
    layout = header.layout
    _doubt_stacked_table(sheet, header, origin, hints, vocabulary)
    titles = _titles(sheet.top[: header.index], origin, hints, vocabulary)
    headings = _with_group_units(sheet.top[: header.index + 1], layout)
    first = header.index + 1
    if first < len(sheet.top) and (stated := _with_units_from(sheet.top[first], headings, layout)) is not None:
        headings = stated
        first += 1
    found, rows = _read_columns(sheet, first, headings, layout, origin, hints)
    columns = {at: column for at, column in found.items() if not _is_ignored(column, at, origin, hints)}
    placed = layout.place_columns([columns[at].heading if at in columns else None for at in range(max(found) + 1)])
    if layout.grid:
        placed = {name: at for name, at in placed.items() if at != min(found)} | {LABEL: min(found)}
    for name in layout.required:
        if name not in placed:
            origin.refuse(f"the column {name!r} is needed, and cannot be ignored.")
    features = _take_features(columns, placed.values(), hints)
    known = {name: columns.pop(at, found[at]) for name, at in placed.items()}
    rest = _account_for(columns, known, sheet, header, first, origin, hints)
    identifiers = [
        column for column in columns.values() if column.heading.key in words.IDENTIFIERS and column.filled.any()
    ]
    table = Table(
        layout=layout,
        origin=origin,
        hints=hints,
        columns=known,
        others=rest,
        identifiers=min(identifiers, key=lambda column: words.IDENTIFIERS.index(column.heading.key), default=None),
        row_numbers=np.arange(rows) + first + 1,
        titles=titles,
        separator=sheet.separator,
        comments=sheet.comments,
        features=features,
    )
    for column in found.values() if hints.as_written else ():
        table.takes_as_written(column.heading.text, *map(as_text, column.values))  # which then match something
    _doubt_second_table(table, found, vocabulary)
    table = table.select(_rows_to_read(table, [column.heading for column in found.values()]))
    if not layout.hidden_counts:
        used = {at: column for at, column in found.items() if at in placed.values() or column in rest}
        table = without_hidden(table, sheet, header.index, used)
    table = _without_empty_columns(table)
    if not len(table) and origin.kind == "file" and not origin.alone:
        hints.pass_over(f"{origin} (no rows)")
    for name, column in known.items():
        if name in layout.text and name not in (*layout.required, LABEL) and column.filled.any():
            _require_plain_brackets(table, name)
    if not layout.open_ended:
        table.refuse_columns(table.others, f"The columns that can be used are {', '.join(layout.known)}.")
    return table


def _take_features(columns: dict[int, Column], placed: Collection[int], hints: Hints) -> list[Column]:
    """A column that the layout knows, such as "Deadline", keeps its meaning as well."""
    features = []
    for at, column in list(columns.items()):
        if name := hints.feature_name(column.heading.text, column.heading.name):
            features.append(replace(column, heading=Heading(name, name, "")))
            if at not in placed:
                del columns[at]
    return features


def _require_plain_brackets(table: Table, name: str) -> None:
    """A column of names has no unit, so brackets in its heading may change its meaning, as in "Predecessor (SS)"."""
    unit = table[name].heading.unit
    if not _ABOUT_NAMES.fullmatch(unit) and unit not in units.TIME:
        table.doubt_column(table[name], f"is not understood with {unit!r}.", "that changes nothing")


def _doubt_stacked_table(
    sheet: Sheet, header: Header, origin: Origin, hints: Hints, vocabulary: Sequence[Layout]
) -> None:
    """Past an empty row, a row of nothing but headings may begin a table of its own."""
    rows = [[text for cell in row if (text := as_text(cell))] for row in sheet.top]
    for index, texts in enumerate(rows[:-1]):
        between = rows[min(index, header.index) : max(index, header.index)]
        if all(between) or len(texts) < 2 or texts == rows[header.index] or not rows[index + 1]:
            continue
        for layout in vocabulary:
            placed = layout.place_columns(headings_of(texts))
            if layout.required and placed.keys() >= set(layout.required) and len(placed) == len(texts):
                message = f"row {index + 1} may head a second table. Give each table a sheet of its own."
                hints.doubt([origin.name], message if origin.alone else f"{origin}: {message}", "it is one table")


def _doubt_second_table(table: Table, found: Mapping[int, Column], vocabulary: Sequence[Layout]) -> None:
    """Past an empty column, a heading such as "Robot" may begin a table of its own, whose rows are not these."""
    runs = np.split(list(found), np.flatnonzero(np.diff(list(found)) > 1) + 1)
    for run in runs if len(runs) > 1 and not table.layout.grid else ():
        columns = [found[at] for at in run if found[at] in (*table.columns.values(), *table.others)]
        for layout in vocabulary if table[table.key] not in columns else ():
            placed = layout.place_columns([column.heading for column in columns])
            if layout.required and placed.keys() >= set(layout.required):
                heading = columns[placed[layout.required[0]]].heading.text
                message = f"{heading!r} may head a second table beside the first. Give each table a sheet of its own."
                table.doubt([heading], message, "the rows run on across the empty column")


def _titles(rows: Sequence[Cells], origin: Origin, hints: Hints, vocabulary: Sequence[Layout]) -> tuple[str, ...]:
    titles: list[str] = []
    for number, row in enumerate(rows, start=1):
        texts = [text for cell in row if (text := as_text(cell))]
        if not texts:
            continue
        reference = origin.reference(f"row {number}")
        is_ignored = hints.ignores(reference, f"{origin.name}!row {number}", texts[0])
        if not is_ignored and _states_a_value(texts, vocabulary):
            raise InputError(
                f"{origin.place(f'row {number}')}: {texts[0]!r} stands above the header, where it cannot be used. "
                f"Move it into the table, or add {option('--ignore', [reference])}."
            )
        hints.pass_over(origin.place(f"row {number} (above the header)"))
        if not is_ignored:
            titles += texts
    hints.note(titles)
    return tuple(titles)


def _states_a_value(texts: Sequence[str], vocabulary: Sequence[Layout]) -> bool:
    """Whether a line is more than a title: "Safety radius: 50", or a name with numbers beside it."""
    if len(texts) > 1 and any(map(is_number, texts)) and not _ABOUT_THE_FILE.search(texts[0]):
        return True
    parts = [part.strip() for text in texts for part in re.split(r"[:=]|\s(?=\d)", text, maxsplit=1) if part.strip()]
    for label, value in pairwise(parts):
        if value[0].isdigit():
            for layout in vocabulary:
                if layout.place_columns([parse_heading(label)]).keys() - set(layout.text):
                    return True
    return False


def _read_columns(
    sheet: Sheet, first: int, headings: Sequence[Heading | None], layout: Layout, origin: Origin, hints: Hints
) -> tuple[dict[int, Column], int]:
    """The columns that have a heading or hold anything, by position, and the number of rows."""
    if layout.most_robots is not None and len(headings) > layout.most_robots:
        robots = sum(heading is not None and words.names_a_robot(heading.name) for heading in headings)
        limits.require_at_most(robots - len(hints.ignore), layout.most_robots, "robots")
    builders = [ColumnBuilder() for _ in headings]
    most, what = layout.most_rows or (math.inf, "")
    allowance = most + HEADER_WITHIN + len(hints.ignore)  # for rows that turn out to be remarks
    too_many = f"there are too many {what}: they are past the limit of {most:,}."
    if len(layout.required) > 1 and sheet.surely_filled > allowance + first:
        origin.refuse(too_many)
    placed = layout.place_columns(headings)
    names = builders[placed[layout.required[0]] if layout.required else 0]
    rows = 0
    try:
        for done in gather(sheet.rows_from(first), builders):
            rows = done
            if names.distinct > allowance:
                raise InputError(too_many)
    except InputError as error:
        origin.refuse(str(error))
    columns = {}
    for at, builder in enumerate(builders):
        heading = headings[at] if at < len(headings) else None
        if heading is not None or builder.distinct:
            columns[at] = builder.finish(heading or Heading("", "", ""), rows)
    return {at: column for at, column in columns.items() if column.heading.text or column.filled.any()}, rows


def _with_group_units(rows: Sequence[Cells], layout: Layout) -> list[Heading | None]:
    """The last row's headings. One with no unit takes that of a heading merged over it, such as "Duration (min)"."""
    headings = headings_of(rows[-1])
    above = headings_of(rows[-2]) if len(rows) > 1 else []
    placed = layout.place_columns(headings).values()
    first = next(at for at, heading in enumerate(headings) if heading is not None)
    spread = ""  # a heading that is written once stands over the run of robots that begins under it
    for at, (heading, group) in enumerate(zip(headings, chain(above, repeat(None)))):
        if group is not None or at in placed:
            is_unit = group and (units.symbol(group.unit) or _PATTERN_OR_CURRENCY.fullmatch(group.unit))
            spread = group.unit if group and is_unit and at > first and at not in placed else ""
        if heading is not None and not heading.unit:
            headings[at] = replace(heading, unit=group.unit if group and above.count(group) > 1 else spread)
    return headings


def _with_units_from(row: Cells, headings: Sequence[Heading | None], layout: Layout) -> list[Heading | None] | None:
    """The headings with the units of the row under them, or None if that is no row of units."""
    stated = [as_text(cell).strip("()[] ") for cell in row]
    stated = ["" if text.lower() in ("unit", "units", *DASHES) else text for text in stated]
    others = [text for text in stated if text and not units.symbol(text)]
    are_units = all(_PATTERN_OR_CURRENCY.fullmatch(text) or _LOAD_OR_RATE.fullmatch(text) for text in others)
    names = layout.place_columns(headings)[layout.required[0]] if layout.required else 0
    is_stated = any(stated) or not set(DASHES).isdisjoint(map(as_text, row))
    if not is_stated or any(stated[names : names + 1]) or not are_units or any(stated[len(headings) :]):
        return None
    return [
        replace(heading, unit=units.symbol(unit) or unit) if heading is not None and unit else heading
        for heading, unit in zip(headings, chain(stated, repeat("")))
    ]


def _is_ignored(column: Column, at: int, origin: Origin, hints: Hints) -> bool:
    heading = column.heading
    position = f"column {column_letters(at)}"
    names = [name for name in (heading.text, heading.name) if name]
    qualified = [f"{origin.name}!{name}" for name in (*names, position)]
    if not hints.ignores(*names, origin.reference(position), *qualified):
        return False
    hints.pass_over(origin.place(f"column {heading.text!r}" if heading.text else position))
    return True


def _account_for(
    columns: dict[int, Column],
    known: dict[str, Column],
    sheet: Sheet,
    header: Header,
    first: int,
    origin: Origin,
    hints: Hints,
) -> list[Column]:
    """Pass over the remarks, refuse what has no heading or one that is taken, and give the rest."""
    rest = []
    taken = {column.heading.key for column in known.values()}
    named: set[str] = set()
    for at, column in columns.items():
        heading = column.heading
        ignore = option("--ignore", [origin.reference(f"column {column_letters(at)}")])
        is_robot = any(map(heading.is_called, hints.robots))
        if not is_robot and (words.is_remark(heading) or heading.key in header.layout.unused):
            if column.filled.any():
                hints.pass_over(origin.place(f"column {heading.text!r}"))
        elif heading.text and (heading.key in taken or fold(heading.text) in named):
            origin.refuse(f"row {header.index + 1}: there are two columns {heading.text!r}. Keep one, or add {ignore}.")
        elif heading.text:
            named.add(fold(heading.text))
            rest.append(column)
        elif at == 0 and _counts_rows(column):
            hints.pass_over(origin.place("column A (row numbers)"))
        else:
            row = int(np.argmax(column.filled))
            place = origin.place(f"row {row + first + 1}")
            if sheet.separator and at >= len(sheet.top[header.index]):
                raise InputError(
                    f"{place} has more cells than the header. Is a decimal comma not in quotes? If not, add {ignore}."
                )
            raise InputError(
                f"{place}: column {column_letters(at)} holds {as_text(column[row])!r}, but has no heading. "
                f"Give it one, or add {ignore}."
            )
    return rest


def _counts_rows(column: Column) -> bool:
    texts = {as_text(cell) for cell in column.values[1:]}
    return any(texts == {str(number) for number in range(first, first + len(texts))} for first in (0, 1))


def _rows_to_read(table: Table, headings: Sequence[Heading]) -> BoolArray:
    columns = [*table.columns.values(), *table.others]
    filled = np.zeros(len(table), np.int64)
    for column in columns:
        filled += column.filled
    wanted = (filled > 0) & ~_ignored_rows(table, headings)
    for row in np.flatnonzero(wanted & (filled == 1)).tolist():
        text = next(as_text(column[row]) for column in columns if column.filled[row])
        if words.is_remark_line(text):
            table.hints.pass_over(f"{table.place(row)} (a remark)")
            table.hints.note([text])
            wanted[row] = False
    # A long table that was made for printing repeats its header.
    repeats = wanted.copy()
    for column in columns:
        if repeats.any():
            repeats &= np.array([as_text(cell) == column.heading.text for cell in column.values])[column.codes]
    return wanted & ~repeats


def _ignored_rows(table: Table, headings: Sequence[Heading]) -> BoolArray:
    """The rows that `ignore` names, by their number or by the name that they begin with."""
    hints, origin = table.hints, table.origin
    ignored = np.zeros(len(table), np.bool_)
    for name in hints.ignore:
        if match := re.search(r"row\s+(\d{1,9})$", name, re.IGNORECASE):
            rows = table.row_numbers == int(match[1])
            if rows.any() and hints.ignores(origin.reference(f"row {int(match[1])}"), f"{origin.name}!row {match[1]}"):
                hints.pass_over(origin.place(f"row {int(match[1])}"))
                ignored |= rows
    keys = [table[name] for name in (*table.layout.required, LABEL) if name in table.layout.text and name in table]
    for column in keys if hints.ignore else ():
        for code, cell in enumerate(column.values[1:], start=1):
            text = as_text(cell)
            if hints.ignores(text, text.rstrip(":"), parse_heading(text).name) and not any(
                heading.is_called(text) for heading in headings
            ):
                hints.pass_over(origin.place(f"row {text!r}"))
                ignored |= column.codes == code
    return ignored


def _without_empty_columns(table: Table) -> Table:
    empty = [column for column in table.others if not column.filled.any()]
    for column in empty:
        table.hints.pass_over(table.origin.place(f"column {column.heading.text!r} (empty)"))
    return replace(table, others=[column for column in table.others if column not in empty], empty=empty)
