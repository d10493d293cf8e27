"""The two text formats: the four files of the ScheduleNet code, and flexible job shop files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import as_count, as_number
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.files.text import NumberLines
from lightning_magnet.scheduling.problem import SchedulingProblem

_PARTS = {"dur": None, "ddl": "task deadline", "wait": "task after delay", "loc": "x y"}


def from_text(text: NumberLines) -> SchedulingProblem | None:
    """The problem, or None if the file is of another format."""
    prefix, mark, part = text.path.stem.rpartition("_")
    if mark and part.lower() in _PARTS:
        spelling = str.upper if part.isupper() else str.lower
        return _four_files({name: text.path.with_stem(f"{prefix}_{spelling(name)}") for name in _PARTS})
    lines = list(text.lines.items())
    return _job_shop(lines) if lines and len(lines[0][1]) in (2, 3) else None


def _part(path: Path, columns: str | None, tasks: int = 0) -> list[Any]:
    """A file's rows, all of one length, with 1-based task numbers made 0-based."""
    with located(path.name):
        lines = NumberLines.read(path).lines
        names = columns.split() if columns else ["duration"] * len(next(iter(lines.values()), []))
        rows = []
        for number, values in lines.items():
            with located(f"line {number}"):
                if len(values) != len(names):
                    raise InputError(f"expected {len(names)} numbers, but found {len(values)}. Is the file cut off?")
                rows.append([_value(name, value, tasks) for name, value in zip(names, values)])
        return rows


def _value(name: str, value: float, tasks: int) -> float:
    if name in ("task", "after"):
        return as_count("the task", as_number("the task", value, 1, tasks)) - 1
    return as_number(f"the {name}", value, -limits.MAGNITUDE if name in "xy" else 0)


def _four_files(paths: dict[str, Path]) -> SchedulingProblem:
    duration = _part(paths["dur"], None)
    deadlines, waits, location = (_part(paths[name], _PARTS[name], len(duration)) for name in ("ddl", "wait", "loc"))
    if len(location) != len(duration):
        raise InputError(f"{paths['dur'].name} has {len(duration)} tasks, but {paths['loc'].name} has {len(location)}.")
    return SchedulingProblem(
        duration,
        location,
        safety_radius=1,
        deadlines=[dict(zip(("task", "time"), row)) for row in deadlines],
        waits=[dict(zip(("task", "after", "delay"), row)) for row in waits],
    )


def _job_shop(lines: list[tuple[int, list[float]]]) -> SchedulingProblem:
    (first, header), *body = lines
    with located(f"line {first}"):
        jobs, machines = (as_count("the number of jobs", header[0]), as_count("the number of machines", header[1]))
        limits.require_at_most(machines, limits.SCHEDULING_ROBOTS, "machines")
        if len(body) != jobs:
            raise InputError(f"as a job shop file it has {jobs} jobs, but {len(body)} lines follow. Is it cut off?")
    operations: list[dict[int, float]] = []
    waits = []
    for number, values in body:
        with located(f"line {number}"):
            job = _job(iter(values), machines)
        waits += [{"task": len(operations) + at, "after": len(operations) + at - 1} for at in range(1, len(job))]
        operations += job
    limits.require_at_most(len(operations), limits.SCHEDULING_TASKS, "operations")
    used = {machine for operation in operations for machine in operation}
    if {0, machines} <= used:
        raise InputError(f"it uses both machine 0 and machine {machines}, but has only {machines} machines.")
    # Where neither end is used, both readings give the same problem but for the robots' numbers.
    base = int(machines in used or (0 not in used and len(header) == 3))
    return SchedulingProblem(
        [[op.get(machine + base) for machine in range(machines)] for op in operations], waits=waits
    )


def _job(values: Iterator[float], machines: int) -> list[dict[int, float]]:
    def take(name: str, most: float = limits.MAGNITUDE) -> float:
        if (value := next(values, None)) is None:
            raise InputError(f"the line ends where {name} should be. Is the file cut off?")
        return as_number(name, value, most=most)

    def count(name: str, most: float = limits.MAGNITUDE) -> int:
        return as_count(name, take(name, most))

    job = [
        {count("a machine", machines): take("a duration") for _ in range(count("a number of machines"))}
        for _ in range(count("the number of operations"))
    ]
    if next(values, None) is not None:
        raise InputError(f"there are numbers left after the job's {len(job)} operations.")
    return job
