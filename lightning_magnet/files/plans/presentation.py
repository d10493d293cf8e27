"""A plan as a crew reads it: in their own terms, with tables and charts around it."""

import datetime
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.problem import PlanT, Problem, ProblemT, Row


class Percentage(float):
    """A number that is shown as a percentage."""


class ExactLength(str):
    """A length of time with its unit, as "3.919999 min". Files keep all its digits, and sheets and pages show few."""

    @property
    def amount(self) -> float:
        return float(self.split()[0])

    @property
    def unit(self) -> str:
        return self.split()[1]


@dataclass(frozen=True)
class ReportTable:
    """A sheet of a workbook, or a table on a page. A cell is text, a number, a time, or None."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""  # what its terms mean


class SummaryLine(NamedTuple):
    what: str
    value: object
    meaning: str = ""
    is_warning: bool = False


@dataclass(frozen=True)
class PlanReport:
    """What a family tells of a plan.

    Attributes:
        headline: What a crew asks first, such as how many tasks are late.
        details: Further lines of the summary.
        tables: Further sheets.
    """

    headline: Sequence[SummaryLine] = ()
    details: Sequence[SummaryLine] = ()
    tables: Sequence[ReportTable] = ()


class ShareBar(NamedTuple):
    name: object
    share: float  # of the bar that is filled
    amount: str  # beside the bar
    remark: str  # under it


class BarChart(NamedTuple):
    title: str
    note: str
    bars: Sequence[ShareBar]


@dataclass(frozen=True)
class Charts:
    """A page's charts.

    Attributes:
        playback: For a schedule, what the player draws its Gantt chart and its map from.
        bars: Charts with a bar for each name.
        grid: A table of counts, each of which is drawn as a dot.
    """

    playback: Mapping[str, object] | None = None
    bars: Sequence[BarChart] = ()
    grid: ReportTable | None = None


@dataclass(frozen=True)
class Remedy:
    """A change that would let a task in, with the proof of that.

    Attributes:
        text: The change, such as "a payload of 40 for Cart 2".
        problem: The problem with that change.
        rows: A plan of it that has the task in time, as `check` takes one.
    """

    text: str
    problem: Problem = field(repr=False)
    rows: list[Row] = field(repr=False)


@dataclass(frozen=True)
class Explanation:
    """Of a task that a plan leaves out or has late.

    Attributes:
        task: Its name.
        what: "dropped", "cancelled" or "late".
        reason: What blocks it.
        remedies: Each would let it in by itself. There may be others, or smaller ones.
    """

    task: str | int
    what: str
    reason: str
    remedies: tuple[Remedy, ...]

    def to_dict(self) -> dict[str, object]:
        """Its JSON form, which has only the text of each remedy."""
        remedies = [remedy.text for remedy in self.remedies]
        return {"task": self.task, "what": self.what, "reason": self.reason, "remedies": remedies}


def _nothing_to_explain(problem: object, plan: object, task: str | int | None) -> Iterable[Explanation]:
    raise InputError("only the tasks of a schedule can be explained. Leave out explain.")


def _as_they_are(problem: object, rows: list[Row]) -> list[Row]:
    return rows


def _as_number(problem: object, text: str) -> float:
    return _span_as_number(problem, "now", text)


def _span_as_number(problem: object, what: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{what} is {text!r}, but must be a number.") from None


def _no_report(problem: object, plan: object) -> PlanReport:
    return PlanReport()


def _no_charts(problem: object, plan: object) -> Charts:
    return Charts()


def _no_decimals(problem: object) -> None:
    return None


def _no_fields(problem: object, rows: list[Row]) -> Mapping[str, object]:
    return {}


def _no_words(problem: object, objective: float) -> str:
    return ""


@dataclass(frozen=True, kw_only=True)
class Presentation(Generic[ProblemT, PlanT]):
    """How a family puts its plans in the user's own terms. Every part is optional.

    Attributes:
        restate: Turns a plan's rows into those that people read, such as clock times for numbers.
        read_now: Turns the text of the time of a re-plan into a number.
        read_span: Likewise for a length of time, given what it is called in messages.
        decimals: How many decimals of a plan's numbers people need to see, if its numbers have a scale.
        objective_words: What follows the objective's number, such as its unit.
        result_fields: Further keys of a result's JSON form, from its rows.
        context_keys: Those of them that say how to read the rows, each of which is handed them when it is read back.
            Any that `restate` puts into the rows is a column of the plan's table.
        report: Gives the further sheets of a workbook, which a page shows too.
        sheet_names: Their names. They are passed over when a plan is read back.
        charts: Gives a page's charts.
        explain: Tells what blocks this task, or each that is dropped or late, and what would let it in.
    """

    restate: Callable[[ProblemT, list[Row]], list[Row]] = _as_they_are
    read_now: Callable[[ProblemT, str], float] = _as_number
    read_span: Callable[[ProblemT, str, str], float] = _span_as_number
    decimals: Callable[[ProblemT], int | None] = _no_decimals
    objective_words: Callable[[ProblemT, float], str] = _no_words
    result_fields: Callable[[ProblemT, list[Row]], Mapping[str, object]] = _no_fields
    context_keys: Sequence[str] = ()
    report: Callable[[ProblemT, PlanT], PlanReport] = _no_report
    sheet_names: Sequence[str] = ()
    charts: Callable[[ProblemT, PlanT], Charts] = _no_charts
    explain: Callable[[ProblemT, PlanT, str | int | None], Iterable[Explanation]] = _nothing_to_explain


def rounded(number: float, digits: int = 4) -> float:
    """To so many significant digits, but never coarser than two decimals."""
    return round(float(number), 2) if abs(number) >= 10 ** (digits - 2) else float(f"{number:.{digits}g}")


def with_decimals(number: float, decimals: int, grouped: bool = False) -> str:
    """With at most so many, but with three significant digits of a number that is too small for them."""
    if 0 < abs(number) < 10.0 ** (1 - decimals):
        return f"{number:.3g}"
    text = f"{number + 0.0:{',' * grouped}.{decimals}f}"
    return text.rstrip("0").removesuffix(".") if "." in text else text


def first_few(names: Sequence[str], most: int = 3) -> str:
    """As in "a; b; c; and 4 more"."""
    if len(names) > most + 1:
        names = [*names[:most], f"and {len(names) - most:,} more"]
    return "; ".join(names)


def shown(cell: object) -> str:
    """A cell as text."""
    if isinstance(cell, Percentage):
        return f"{cell:.1%}"
    if isinstance(cell, ExactLength):
        return f"{shown(rounded(cell.amount, 3))} {cell.unit}"
    if isinstance(cell, float):
        return f"{cell:.12g}"
    if isinstance(cell, datetime.datetime | datetime.time):
        return str(cell) if cell.second else str(cell).removesuffix(":00")
    return "" if cell is None else str(cell)
