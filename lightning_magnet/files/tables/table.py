"""A table that has been read: its columns, their names and numbers, and where each row stands."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NoReturn, TypeVar

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells.headings import parse_heading
from lightning_magnet.files.cells.values import NOTHING, Cell, as_text, decimal_mark
from lightning_magnet.files.tables.columns import Column
from lightning_magnet.files.tables.hints import Hints, listed, option, suggestion
from lightning_magnet.files.tables.layout import LABEL, Layout

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
_MISSPELT = 0.8

T = TypeVar("T")


@dataclass(frozen=True)
class Origin:
    """The sheet or file that a table stands in."""

    name: str
    kind: str  # "sheet" or "file"
    alone: bool  # whether it is the only one, which then needs no mention

    def __str__(self) -> str:
        return f"{self.kind} {self.name!r}"

    @property
    def title(self) -> str:
        """The name less any file ending."""
        return Path(self.name).stem if self.kind == "file" else self.name

    def place(self, part: str) -> str:
        """A row or column, as a message names it."""
        return part if self.alone else f"{self}, {part}"

    def reference(self, part: str) -> str:
        """A row or column, as `--ignore` names it."""
        return part if self.alone else f"{self.name}!{part}"

    def refuse(self, message: str) -> NoReturn:
        raise InputError(message if self.alone else f"{self}: {message}")

    def doubt(self, hints: Hints, reason: str, seems: str) -> None:
        advice = f"To do without it, add {option('--ignore', [self.name])}."
        hints.doubt([self.name], f"the {self} {reason}. {advice}", seems)


@dataclass(frozen=True, eq=False)
class Table:
    """A table's rows, less those that are empty, remarks, or passed over at the user's word.

    Attributes:
        columns: The columns that the layout knows, under the layout's names.
        others: An open-ended layout's other columns, which its reader must use or refuse.
        identifiers: A column such as "ID", by which other cells may refer to rows.
        row_numbers: Each row's number in its sheet.
        titles: What stands above the header.
        empty: The other columns that hold nothing, which matter only if they are robots'.
        comments: Those on the cells of its workbook.
        features: The columns that the user has named as features, each headed by that name.
    """

    layout: Layout
    origin: Origin
    hints: Hints
    columns: dict[str, Column]
    others: list[Column]
    identifiers: Column | None
    row_numbers: IntArray
    titles: tuple[str, ...] = ()
    separator: str = ""
    empty: Sequence[Column] = ()
    comments: Collection[str] = ()
    features: Sequence[Column] = ()

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def __getitem__(self, column: str) -> Column:
        return self.columns[column]

    @property
    def numeric_columns(self) -> list[Column]:
        """The layout's columns that do not hold names."""
        return [column for name, column in self.columns.items() if name not in self.layout.text]

    @cached_property
    def mark(self) -> str:
        """The decimal mark, or nothing if the table does not show it."""
        proved = decimal_mark(column.values for column in (*self.numeric_columns, *self.others, *self.features))
        return proved or ("." if self.separator == "," else "")

    @property
    def key(self) -> str:
        """The column that names the rows."""
        return (*self.layout.required, LABEL)[0]

    @property
    def captions(self) -> list[str]:
        """Where a matrix may say what it holds: its corner, its sheet's name and its titles."""
        return [self[self.key].heading.text, self.origin.title, *self.titles]

    @property
    def caption_unit(self) -> str:
        return next(filter(None, (parse_heading(text).unit for text in self.captions)), "")

    def place(self, row: int) -> str:
        return self.origin.place(f"row {self.row_numbers[row]}")

    def select(self, rows: BoolArray) -> "Table":
        if rows.all():
            return self
        return replace(
            self,
            columns={name: column.select(rows) for name, column in self.columns.items()},
            others=[column.select(rows) for column in self.others],
            features=[column.select(rows) for column in self.features],
            empty=[column.select(rows) for column in self.empty],
            identifiers=None if self.identifiers is None else self.identifiers.select(rows),
            row_numbers=self.row_numbers[rows],
        )

    def read_values(self, column: Column, read: Callable[[Cell], T], blanks: Sequence[str] = NOTHING) -> list[T | None]:
        """What `read` makes of each distinct cell, with None for a blank one. An error is put at the cell's row."""
        found: list[T | None] = []
        for code, cell in enumerate(column.values):
            try:
                is_blank = isinstance(cell, str) and (not cell.strip() or cell.strip().lower() in blanks)
                found.append(None if is_blank else read(cell))
            except InputError as error:
                raise InputError(f"{self.place(column.first_row(code))}: {error}") from None
        return found

    def read(self, column: Column, read: Callable[[Cell], T], blanks: Sequence[str] = NOTHING) -> list[T | None]:
        """The same, row by row."""
        found = self.read_values(column, read, blanks)
        return [found[code] for code in column.codes.tolist()]

    def to_ignore(self, row: int) -> str:
        """The option that passes over one row."""
        return option("--ignore", [self.origin.reference(f"row {self.row_numbers[row]}")])

    def takes_as_written(self, *names: str) -> bool:
        """Whether the user has said that one of these is what it seems, or that the whole sheet is."""
        return self.hints.takes_as_written(*names, self.origin.name, self.origin.title)

    def doubt(self, names: Sequence[str], message: str, seems: str, row: int | None = None) -> None:
        """Refuse on suspicion, with the option that says of the `names` that they are what they seem."""
        if not self.takes_as_written():
            place = f"{self.place(row)}: " if row is not None else "" if self.origin.alone else f"{self.origin}: "
            self.hints.doubt(names, place + message, seems)

    def doubt_column(self, column: Column, reason: str, seems: str) -> None:
        heading = column.heading.text
        advice = f"To do without it, add {option('--ignore', [heading])}."
        self.doubt([heading], f"the column {heading!r} {reason} {advice}", seems)

    def doubt_rows(self, rows: Sequence[int], key: str, reason: str, seems: str) -> None:
        """The same for rows, which go by their names under `key`."""
        rows = [row for row in rows if not self.takes_as_written(as_text(self[key][row]))]
        if names := list(dict.fromkeys(as_text(self[key][row]) for row in rows)):
            advice = f"To do without such rows, add {option('--ignore', names)}."
            self.doubt(names, f"{listed(names)} {reason} {advice}", seems, rows[0])

    def doubt_sheet(self, reason: str, seems: str) -> None:
        if not self.takes_as_written():
            self.origin.doubt(self.hints, reason, seems)

    def refuse_columns(self, columns: Sequence[Column], advice: str = "") -> None:
        """Refuse these columns by name, if there are any. `advice` is a sentence on what else to do."""
        names = [column.heading.text for column in columns]
        if not names:
            return
        for column in columns:
            for name in self.layout.place_columns([column.heading]).keys() & self.columns.keys() - {self.key}:
                advice = f"{column.heading.text!r} means what {self[name].heading.text!r} does: make them one column."
        missing = [name for name in self.layout.known if name not in self.columns]
        near = next(filter(None, (suggestion(column.heading.key, missing, _MISSPELT) for column in columns)), "")
        meant = dict.fromkeys(self.layout.advice_on(column.heading) for column in columns)
        subject = f"the column {listed(names)} is" if len(names) == 1 else f"the columns {listed(names)} are"
        them = "it" if len(names) == 1 else "them"
        ignore = f"To do without {them}, add {option('--ignore', names)}."
        self.origin.refuse(" ".join(filter(None, [f"{subject} not understood.{near}", *meant, ignore, advice])))
