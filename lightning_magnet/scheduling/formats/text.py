"""The text formats: the four files of the ScheduleNet code, and classic and flexible job shop files."""

from itertools import accumulate, islice
from pathlib import Path
from typing import Any

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import as_count, as_number, machine_names
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.files.number_lines import NumberLines
from lightning_magnet.scheduling.formats import routing
from lightning_magnet.scheduling.problem import SchedulingProblem

_PARTS = {"dur": None, "ddl": "task deadline", "wait": "task after delay", "loc": "x y"}
_LINE_ENDS = "the line ends"
_UNKNOWN = "this is none of the known formats."

Job = list[dict[int, float]]  # for each operation, its duration on each machine that can do it


def from_text(text: NumberLines) -> SchedulingProblem | None:
    """The problem, or None if the file is of another format."""
    prefix, mark, part = text.path.stem.rpartition("_")
    if mark and part.lower() in _PARTS:
        spelling = str.upper if part.isupper() else str.lower
        return _four_files({name: text.path.with_stem(f"{prefix}_{spelling(name)}") for name in _PARTS})
    if (shipments := routing.from_li_lim(text)) is not None:
        return shipments
    header = next(iter(text), None)
    return _job_shop(text) if header is not None and len(header[1]) in (2, 3) else None


def _part(path: Path, columns: str | None, tasks: int = 0) -> list[Any]:
    """A file's rows, all of one length, with 1-based task numbers made 0-based."""
    with located(path.name):
        lines = NumberLines.read(path).lines
        names = columns.split() if columns else ["duration"] * len(next(iter(lines.values()), []))
        rows = []
        for number, values in lines.items():
            with located(f"line {number}"):
                if len(values) != len(names):
                    cut_off = " Is the file cut off?" if len(values) < len(names) and number == max(lines) else ""
                    raise InputError(f"expected {len(names)} numbers, but found {len(values)}.{cut_off}")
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


def _job_shop(text: NumberLines) -> SchedulingProblem:
    lines = iter(text)
    first, header = next(lines)
    with located(f"line {first}"):
        job_count = as_count("the number of jobs", header[0])
        machines = as_count("the number of machines", header[1])
        limits.require_at_most(job_count, limits.SCHEDULING_TASKS, "jobs")
        limits.require_at_most(machines, limits.SCHEDULING_ROBOTS, "machines")
    body = dict(islice(lines, job_count + 1))
    jobs = _jobs(body, machines)
    if len(jobs) > job_count:
        raise InputError(f"{_UNKNOWN} As a job shop it has {job_count} jobs, but more lines follow.")
    if len(jobs) < job_count:
        raise InputError(
            f"line {first}: as a job shop it has {job_count} jobs, but {len(jobs)} lines follow. Is it cut off?"
        )
    operations = [operation for job in jobs for operation in job]
    limits.require_at_most(len(operations), limits.SCHEDULING_TASKS, "operations")
    firsts = {0, *accumulate(map(len, jobs))}
    waits = [{"task": task, "after": task - 1} for task in range(len(operations)) if task not in firsts]
    used = {machine for operation in operations for machine in operation}
    if {0, machines} <= used:
        raise InputError(f"it uses both machine 0 and machine {machines}, but has only {machines} machines.")
    # Where neither end is used, both readings give the same problem but for the robots' numbers.
    base = int(machines in used or (0 not in used and len(header) == 3))
    duration = [[operation.get(machine + base) for machine in range(machines)] for operation in operations]
    return SchedulingProblem(duration, waits=waits, robots=machine_names(machines) if base else None)


def _jobs(body: dict[int, list[float]], machines: int) -> list[Job]:
    """The jobs in the flexible layout, or else in the classic one. If neither fits, the better fit is reported."""
    failures = []
    for read in (_flexible_job, _classic_job):
        jobs = []
        try:
            for number, values in body.items():
                with located(f"line {number}"):
                    jobs.append(read(values, machines))
        except InputError as error:
            failures.append((len(jobs), error))
        else:
            return jobs
    sound_lines, failure = max(failures, key=lambda each: each[0])
    if 0 < sound_lines == len(body) - 1 and _LINE_ENDS in str(failure):
        raise InputError(f"{failure} Is the file cut off?")
    raise failure if sound_lines else InputError(f"{_UNKNOWN} As a job shop: {failure}")


def _classic_job(values: list[float], machines: int) -> Job:
    """Pairs of a machine and a duration, as many as there are machines."""
    if len(values) < 2 * machines:
        raise InputError(f"{_LINE_ENDS} after {len(values)} of {2 * machines} numbers.")
    job = [
        {as_count("a machine", as_number("a machine", machine, most=machines)): as_number("a duration", duration)}
        for machine, duration in zip(values[::2], values[1::2])
    ]
    if len(values) > 2 * machines:
        raise InputError(f"there are numbers left after the job's {machines} operations.")
    return job


def _flexible_job(numbers: list[float], machines: int) -> Job:
    """The number of operations, and for each a count and that many pairs of a machine and a duration."""
    values = iter(numbers)

    def take(name: str, most: float = limits.MAGNITUDE) -> float:
        if (value := next(values, None)) is None:
            raise InputError(f"{_LINE_ENDS} where {name} should be.")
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
