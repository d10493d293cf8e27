"""The files that a command reads, and the options that say how to read them."""

import csv
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lightning_magnet.files.plans.tables import PlacedRows, PlanFile
from lightning_magnet.files.tables.hints import Hints
from lightning_magnet.planning.reading import Reading, read_with
from lightning_magnet.planning.registry import family_named, family_of

ProblemFiles = Annotated[
    list[Path], Argument(metavar="FILE...", help="The problem: xlsx, JSON, a text format, or one or more CSV files.")
]
PlanPath = Annotated[Path, Argument(metavar="PLAN", help="A plan: JSON, CSV or xlsx.")]
Robots = Annotated[list[str] | None, Option(metavar="A,B", help="A table's columns that are robots. Repeatable.")]
Ignore = Annotated[list[str] | None, Option(metavar="A,B", help="Columns, rows or sheets to pass over. Repeatable.")]
AsWritten = Annotated[
    list[str] | None, Option(metavar="A,B", help="Columns, rows or sheets that are what they seem. Repeatable.")
]
Features = Annotated[list[str] | None, Option(metavar="A,B", help="Columns that a model reads. Repeatable.")]
TimeUnit = Annotated[str | None, Option(metavar="UNIT", help="Of a table's times that state none: s, min, h or d.")]
ShiftStart = Annotated[str | None, Option(metavar="TIME", help="When work can begin, such as 08:00, for clock times.")]
OwnFamily = Annotated[str | None, Option(metavar="MODULE:NAME", help="Your own family, if the problem is of it.")]


def _hints(
    robots: Robots = None,
    ignore: Ignore = None,
    as_written: AsWritten = None,
    features: Features = None,
    time_unit: TimeUnit = None,
    shift_start: ShiftStart = None,
) -> Hints:
    return Hints(_names(robots), _names(ignore), time_unit, shift_start, _names(as_written), _names(features))


def _names(options: list[str] | None) -> list[str]:
    """Each option lists names as a line of CSV does, so one with a comma in it stands in double quotes."""
    return [name for row in csv.reader(options or (), skipinitialspace=True) for name in row if name]


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading, in place of its parameter `hints`."""
    options = inspect.signature(_hints).parameters

    @functools.wraps(command)
    def run(**given: object) -> None:
        reading = {name: given.pop(name) for name in options}
        command(**given, hints=_hints(**reading))  # type: ignore[arg-type]

    parameters = []
    for parameter in inspect.signature(command).parameters.values():
        if parameter.name == "hints":
            parameters += [option.replace(kind=parameter.kind) for option in options.values()]
        else:
            parameters.append(parameter)
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run


def read_inputs(
    files: list[Path], plan: Path | None, hints: Hints, family: str | None
) -> tuple[Reading, PlacedRows | None]:
    """The problem, and the rows of the plan if there is one. `--ignore` is about both."""
    if family is not None:
        family_named(family)  # once it is imported, its files are known by their keys
    reading = read_with(files, hints)
    formats = family_of(reading.problem).formats
    rows = None if plan is None else formats.placed_rows(PlanFile(plan, hints), reading.problem)
    hints.require_all_matched()
    in_plan = [f"{what} of {plan}" for what in hints.passed_over[len(reading.passed_over) :]]
    return Reading(reading.problem, (*reading.passed_over, *in_plan)), rows
