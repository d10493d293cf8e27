"""The part of a family that puts its problems and plans into files, and reads them back."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeAlias, runtime_checkable

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.problem import Carryover, PlanT, ProblemT, Row
from lightning_magnet.files.number_lines import NumberLines
from lightning_magnet.files.plans import carryover
from lightning_magnet.files.plans.presentation import Presentation, ReportTable
from lightning_magnet.files.plans.tables import KEPT, PlacedRows, PlanFile, read_plan_table
from lightning_magnet.files.tables.collecting import TableFormat
from lightning_magnet.files.tables.layout import Layout
from lightning_magnet.files.tables.table import SUFFIXES
from lightning_magnet.files.text import as_rows, parse_json, read_text, require_version, spell_keys_as

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESULT_VERSION = 1


@runtime_checkable
class _Result(Protocol):
    def plan_fields(self) -> dict[str, Any]: ...


PlanSource: TypeAlias = _Result | str | PathLike[str] | PlanFile | PlacedRows | Mapping[str, Any] | Sequence[Row]
# Each problem of a file that holds many, with its place in the file and its plan if it has one.
DatasetReader: TypeAlias = Callable[[Path], Iterable[tuple[str, ProblemT, PlanT | None]]]


@dataclass(frozen=True, kw_only=True)
class Formats(Generic[ProblemT, PlanT]):
    """A family's problems and plans in files. JSON is all that a family needs.

    Attributes:
        json_keys: The keys of a problem's JSON form, by which a file is known for one of this family.
        from_dict: Makes a problem from that form.
        plan_key: The key under which a result's JSON lists the plan's rows.
        plan_layout: The columns of those rows.
        plan_to_rows: Gives a plan's rows, in the problem's own names.
        side_rows: Rows that a result lists apart from the others: by their key, the column that only they have.
        plan_from_rows: Makes a plan from rows, which are keyed by where each stands for the sake of messages.
        table: The problem as a spreadsheet.
        to_tables: Gives a problem's sheets, in the plainest form that `table` reads.
        from_text: Reads a file of bare numbers, or gives None if it is in another family's layout.
        from_keywords: Reads a text whose own words mark its format, or gives None if they are not there.
        dataset_readers: By file ending, the readers of files that hold many problems.
        draw: Makes a picture of a plan.
        presentation: How plans are put in the user's own terms, in tables, workbooks and pages.
    """

    json_keys: Collection[str]
    from_dict: Callable[[dict[str, Any]], ProblemT]
    plan_key: str
    plan_layout: Layout
    plan_to_rows: Callable[[ProblemT, PlanT], list[Row]]
    plan_from_rows: Callable[[ProblemT, Mapping[str, Row]], PlanT]
    side_rows: Mapping[str, str] = field(default_factory=dict)
    table: TableFormat[ProblemT] | None = None
    to_tables: Callable[[ProblemT], list[ReportTable]] | None = None
    from_text: Callable[[NumberLines], ProblemT | None] | None = None
    from_keywords: Callable[[str], ProblemT | None] | None = None
    dataset_readers: Mapping[str, DatasetReader[ProblemT, PlanT]] = field(default_factory=dict)
    draw: "Callable[[ProblemT, PlanT], Figure] | None" = None
    presentation: Presentation[ProblemT, PlanT] = field(default_factory=Presentation)

    @property
    def further_columns(self) -> tuple[str, ...]:
        """Those that a plan's table may have beside its layout's."""
        return *self.side_rows.values(), *self.presentation.context_keys

    def rows_by_key(self, rows: list[Row]) -> dict[str, list[Row]]:
        """A plan's rows as a result lists them. A key of `side_rows` is there only if it has any."""
        listed = {self.plan_key: rows}
        for key, column in self.side_rows.items():
            if apart := [row for row in rows if column in row]:
                listed[key] = apart
                listed[self.plan_key] = [row for row in listed[self.plan_key] if column not in row]
        return listed

    def read_plan(self, problem: ProblemT, source: PlanSource) -> PlanT:
        return self.plan_from_rows(problem, self.plan_rows(source))

    def plan_rows(self, source: PlanSource) -> dict[str, Row]:
        """A plan's rows, keyed by where each stands. Those that a re-planned result kept count too."""
        return self.placed_rows(source).rows

    def placed_rows(self, source: PlanSource, problem: ProblemT | None = None) -> PlacedRows:
        """Those rows, with what the plan carries over. They are not handed a context that is `problem`'s own."""
        if isinstance(source, PlacedRows):
            return source
        if isinstance(source, str | PathLike):
            source = PlanFile(Path(source))
        if isinstance(source, _Result):
            return self._listed_rows(source.plan_fields(), problem)
        if not isinstance(source, PlanFile):
            return self._listed_rows(source, problem)
        with located(source.path):
            if source.path.suffix.lower() in SUFFIXES:
                shown = self.presentation
                context = (*self.further_columns, *carryover.COLUMNS)
                table = read_plan_table(source, self.plan_layout, shown.sheet_names, context)
                placed = PlacedRows(*carryover.from_columns(table))
            else:
                placed = self._listed_rows(parse_json(read_text(source.path)), problem)
        return PlacedRows({f"{source.path}: {place}": row for place, row in placed.rows.items()}, placed.carryover)

    def _listed_rows(self, value: object, problem: ProblemT | None) -> PlacedRows:
        context_keys = self.presentation.context_keys

        def placed(name: str, rows: object) -> dict[str, Row]:
            known = {*self.plan_layout.known, *self.further_columns}
            listed = as_rows(name, rows)
            if known.issuperset(chain.from_iterable(listed.values())):
                return listed
            return as_rows(name, spell_keys_as(rows, known))

        if not isinstance(value, Mapping):
            return PlacedRows(placed(self.plan_key, value))
        fields = spell_keys_as(
            value, ["version", KEPT, self.plan_key, *self.side_rows, *context_keys, *Carryover._fields]
        )
        require_version(fields.get("version", RESULT_VERSION), RESULT_VERSION)
        if self.plan_key not in fields:
            raise InputError(f"'{self.plan_key}' is missing, so this is no plan for this kind of problem.")
        rows = placed(KEPT, fields.get(KEPT, [])) | placed(self.plan_key, fields[self.plan_key])
        for key in self.side_rows:
            rows |= placed(key, fields.get(key, []))
        context = {key: fields[key] for key in context_keys if key in fields}
        own = {} if problem is None else self.presentation.result_fields(problem, [])
        if context and context != {key: own[key] for key in context_keys if key in own}:
            rows = {place: row | context for place, row in rows.items()}
        return PlacedRows(rows, carryover.from_fields(fields))
