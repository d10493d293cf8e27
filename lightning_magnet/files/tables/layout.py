"""The columns that a kind of table has, and the row that is its header."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter

from lightning_magnet.files.cells.headings import Heading, is_remark, names_a_robot, parse_heading, words_of
from lightning_magnet.files.cells.values import as_text, is_number
from lightning_magnet.files.sheets.sheet import Cells

LABEL = "label"  # a grid's first column


@dataclass(frozen=True, eq=False)
class Layout:
    """The columns of one kind of table.

    Attributes:
        required: The columns by which the table is known.
        optional: Its other columns.
        text: The columns of names, which are never read as numbers.
        aliases: For a column, the other headings that it may have, parted by spaces and the likeliest first.
        advice: For headings that are too doubtful to be aliases, parted by spaces, a sentence on what to write.
        unused: Columns that have no bearing on the result, and are passed over.
        open_ended: Whether other headings are names, of robots for example, which the table's reader must account for.
        grid: Whether the first column names the rows, whatever its heading.
        most_rows: The limit on what the rows list, and its name.
        most_robots: The limit on columns that robots head.
        sheet_names: What its sheet may be called, which decides only where the headings fit another layout as well.
        hidden_counts: Whether hidden and struck-out cells count like any other, and need not be asked about.
    """

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    advice: Mapping[str, str] = field(default_factory=dict)
    unused: tuple[str, ...] = ()
    open_ended: bool = False
    grid: bool = False
    most_rows: tuple[int, str] | None = None
    most_robots: int | None = None
    sheet_names: tuple[str, ...] = ()
    hidden_counts: bool = False

    @property
    def known(self) -> tuple[str, ...]:
        return self.required + self.optional

    @cached_property
    def _meanings(self) -> dict[str, list[tuple[int, str]]]:
        """For each heading less its spaces, the columns that it may stand for, each with its rank.

        The required columns rank first, and their own names before their aliases.
        """
        spellings = []
        for columns in (self.required, self.optional):
            spellings += [(column, column) for column in columns]
            spellings += [(alias, column) for column in columns for alias in self.aliases.get(column, "").split()]
        meanings: dict[str, list[tuple[int, str]]] = {}
        for rank, (spelling, column) in enumerate(spellings):
            meanings.setdefault(spelling.replace("_", "").lower(), []).append((rank, column))
        return meanings

    def advice_on(self, heading: Heading) -> str:
        key = heading.key.replace("_", "")
        return next((text for keys, text in self.advice.items() if key in keys.replace("_", "").split()), "")

    def place_columns(self, headings: Sequence[Heading | None]) -> dict[str, int]:
        """Where each of this layout's columns stands among `headings`."""
        claims = [
            (rank, at, column)
            for at, heading in enumerate(headings)
            if heading is not None
            for rank, column in self._meanings.get(heading.key.replace("_", ""), ())
        ]
        placed: dict[str, int] = {}
        for _, at, column in sorted(claims):
            if column not in placed and at not in placed.values():
                placed[column] = at
        return placed


@dataclass(frozen=True)
class Header:
    """The row of a sheet that heads a table."""

    index: int
    layout: Layout
    columns: tuple[str, ...]  # those of the layout that it has


def headings_of(row: Cells) -> list[Heading | None]:
    return [parse_heading(text) if (text := as_text(cell)) else None for cell in row]


def find_header(rows: Sequence[Cells], layouts: Sequence[Layout], sheet_name: str = "") -> Header | None:
    """The row with the most headings of one of `layouts`. Of layouts that fit alike, the first is taken."""
    found: list[tuple[tuple[bool, int, int, bool, int], Header]] = []
    for index, texts in _possible_headers(rows):
        below = rows[index + 1] if index + 1 < len(rows) else ()
        headings = headings_of(rows[index])
        # "Drone" may head a column of drones' names, but not when numbers stand under it.
        for at, heading in enumerate(headings):
            cells = (row[at] for row in rows[index + 1 :] if at < len(row))
            if heading is not None and names_a_robot(heading.name) and any(map(is_number, cells)):
                headings[at] = None
        is_plain = False
        is_figures = 2 * sum(map(is_number, texts)) >= len(texts)  # as a matrix's row for a "Drone" is
        # A matrix has the same names down as across, and one of them may be "Charger".
        is_figures |= len({as_text(row[0]) for row in rows[index + 1 :] if row}.intersection(texts[1:])) > 1
        for layout in (layout for layout in layouts if layout.open_ended or not is_figures):
            placed = layout.place_columns(headings)
            if not layout.grid and placed.keys() >= set(layout.required):
                is_named = not set(layout.sheet_names).isdisjoint(words_of(sheet_name))
                # An "ID" may name the tasks, but beside "From", "To" and "Distance" it only numbers lanes.
                telling = sum(not is_remark(heading) for at in placed.values() if (heading := headings[at]))
                merit = (len(set(texts)) == len(texts), len(placed), len(texts), is_named, telling)
                found.append((merit, Header(index, layout, tuple(placed))))
                is_plain |= set(layout.required) <= {text.lower() for text in texts}
        if is_plain and 2 * sum(map(is_number, below)) >= sum(cell != "" for cell in below) > 0:
            break  # the table has begun, and whatever follows is part of it
    return max(found, key=itemgetter(0))[1] if found else _grid_header(rows, layouts)


def _possible_headers(rows: Sequence[Cells]) -> Iterator[tuple[int, list[str]]]:
    """Each row that is neither a title nor plainly under a header, with its filled cells."""
    filled = [[text for cell in row if (text := as_text(cell))] for row in rows]
    widest = max(map(len, filled), default=0)
    widest_of_words = 0
    for index, texts in enumerate(filled):
        has_numbers = any(map(is_number, texts))
        is_title = len(texts) < min(widest, 2)
        is_body = has_numbers and widest_of_words >= max(3, widest - 1)
        if texts and not is_title and not is_body:
            yield index, texts
        if not has_numbers:
            widest_of_words = max(widest_of_words, len(set(texts)))


def _grid_header(rows: Sequence[Cells], layouts: Sequence[Layout]) -> Header | None:
    """A grid's header is its first row that reaches as far to the right as most rows do."""
    ends = [max((at for at, cell in enumerate(row) if as_text(cell)), default=0) for row in rows]
    wide = sorted(end for end in ends if end)
    for layout in layouts:
        if layout.grid and len(wide) > 1:
            index = next(at for at, end in enumerate(ends) if end >= wide[len(wide) // 2])
            return Header(index, layout, tuple(layout.place_columns(headings_of(rows[index]))))
    return None
