"""The commands that work on users' own problems."""

import csv
import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import lightning_magnet as lm
from lightning_magnet.cli.results import print_list, print_result
from lightning_magnet.cli.watching import Watcher
from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.registry import LEARNED, family_named, family_of
from lightning_magnet.core.terminal import say
from lightning_magnet.files.reading import Reading, read_file
from lightning_magnet.files.writing import printable
from lightning_magnet.reports.saving import PICTURE_SUFFIXES, PLAN_SUFFIXES

_INTERRUPTED = 130

ProblemFile = Annotated[Path, Argument(metavar="FILE", help="The problem: JSON, CSV, xlsx or a text format.")]
PlanFile = Annotated[Path, Argument(metavar="PLAN", help="A plan: JSON, CSV or xlsx.")]
Robots = Annotated[list[str] | None, Option(metavar="A,B", help="A table's columns that are robots. Repeatable.")]
Ignore = Annotated[list[str] | None, Option(metavar="A,B", help="Columns, rows or sheets to pass over. Repeatable.")]
OwnFamily = Annotated[str | None, Option(metavar="MODULE:NAME", help="Your own family, if the problem is of it.")]
Method = Annotated[
    str | None, Option(help="auto (the default), exact, learned; search, greedy, quiz; dispatch, edf; or module:name.")
]
Run = Annotated[
    Path | None, Option(metavar="RUN", help="A run folder or checkpoint for 'learned', in place of the shipped model.")
]
Device = Annotated[str | None, Option(help="Where 'learned' runs: cpu, cuda or cuda:N. By default a GPU that works.")]
TimeLimit = Annotated[float | None, Option(metavar="SECONDS", help="Keep improving for this long.")]
Samples = Annotated[int, Option(help="Plans that 'learned' or 'dispatch' draws, of which the best is kept.")]
Seed = Annotated[int, Option(help="Without a time limit, the same seed gives the same answer.")]
Start = Annotated[Path | None, Option(metavar="PLAN", help="A feasible plan to improve on.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON in place of a table.")]
Output = Annotated[Path | None, Option(metavar="FILE", help="Write the plan as .json, .csv or .xlsx.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the plan as .png, .pdf or .svg.")]


def solve(
    file: ProblemFile,
    robots: Robots = None,
    ignore: Ignore = None,
    family: OwnFamily = None,
    method: Method = None,
    model: Run = None,
    device: Device = None,
    time_limit: TimeLimit = None,
    samples: Samples = 1,
    seed: Seed = 0,
    start: Start = None,
    as_json: AsJson = False,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Solve a problem. Ctrl-C stops early with the best plan so far."""
    _require_writable(output, plot, [file])
    reading = _read(file, robots, ignore, family)

    def solved(progress: Watcher) -> lm.Result:
        return lm.solve(
            reading.problem,
            _chosen(method, model),
            time_limit,
            seed,
            model=model,
            samples=samples,
            device=device,
            start=start,
            progress=progress,
        )

    _deliver(reading, solved, as_json, output, plot)


def replan(
    file: ProblemFile,
    plan: PlanFile,
    now: Annotated[
        float | None, Option(help="For a schedule: the time now. Tasks that started before it are kept.")
    ] = None,
    lost: Annotated[
        list[str] | None, Option(metavar="NAME", help="A robot or agent that can do no more. Repeatable.")
    ] = None,
    done: Annotated[
        list[str] | None, Option(metavar="TASK", help="For an assignment: a task that succeeded. Repeatable.")
    ] = None,
    robots: Robots = None,
    ignore: Ignore = None,
    family: OwnFamily = None,
    method: Method = None,
    model: Run = None,
    device: Device = None,
    time_limit: TimeLimit = None,
    samples: Samples = 1,
    seed: Seed = 0,
    as_json: AsJson = False,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Keep what has happened of PLAN, and plan the rest of the changed problem FILE."""
    _require_writable(output, plot, [file, plan])
    reading = _read(file, robots, ignore, family)

    def replanned(progress: Watcher) -> lm.Result:
        return lm.replan(
            reading.problem,
            plan,
            now,
            lost=lost or (),
            done=done or (),
            method=_chosen(method, model),
            time_limit=time_limit,
            seed=seed,
            model=model,
            samples=samples,
            device=device,
            progress=progress,
        )

    _deliver(reading, replanned, as_json, output, plot)


def check(
    file: ProblemFile,
    plan: PlanFile,
    robots: Robots = None,
    ignore: Ignore = None,
    family: OwnFamily = None,
    as_json: AsJson = False,
) -> None:
    """Score a plan, and name each constraint that it breaks."""
    reading = _read(file, robots, ignore, family)
    verdict = lm.check(reading.problem, plan)
    say(printable(reading.summary()))
    if as_json:
        fields = {"feasible": verdict.feasible, "objective": verdict.objective, "violations": verdict.violations}
        print(json.dumps(fields, indent=2))
    else:
        status = "feasible" if verdict.feasible else "infeasible"
        print(f"{status}: {family_of(reading.problem).rules.objective_name} {verdict.objective:.12g}")
        print_list(verdict.violations)
    raise typer.Exit(0 if verdict.feasible else 1)


def _read(file: Path, robots: list[str] | None, ignore: list[str] | None, family: str | None) -> Reading:
    if family is not None:
        family_named(family)  # once it is imported, its files are known by their keys
    return read_file(file, _names(robots), _names(ignore))


def _names(options: list[str] | None) -> list[str]:
    """Each option lists names as a line of CSV does, so one with a comma in it stands in double quotes."""
    return [name for row in csv.reader(options or (), skipinitialspace=True) for name in row if name]


def _chosen(method: str | None, model: Path | None) -> str:
    return method or (LEARNED if model else "auto")


def _require_writable(output: Path | None, plot: Path | None, inputs: list[Path]) -> None:
    for option, path, suffixes in (("--output", output, PLAN_SUFFIXES), ("--plot", plot, PICTURE_SUFFIXES)):
        if path is not None:
            require_known(f"{option} file ending", path.suffix.lower(), suffixes)
            if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
                raise InputError(f"{option} {path} would overwrite the input. Give another name.")


def _deliver(
    reading: Reading, solved: Callable[[Watcher], lm.Result], as_json: bool, output: Path | None, plot: Path | None
) -> None:
    watcher = Watcher(family_of(reading.problem).rules.objective_name, reading.summary())
    with watcher.watching():
        result = solved(watcher)
    print_result(result, as_json)
    for path in filter(None, (output, plot)):
        if result.plan is not None or (path.suffix.lower() == ".json" and not path.exists()):
            lm.save(result, path)
        elif path.exists():
            say(printable(f"There is no plan to write. The old {path} is still there, unchanged."))
    raise typer.Exit(_INTERRUPTED if watcher.interrupted else 1 if result.plan is None else 0)


COMMANDS = (solve, check, replan)
