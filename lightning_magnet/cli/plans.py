"""The commands that work on users' own problems."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, cast

import typer
from typer import Argument, Option

import lightning_magnet as lm
from lightning_magnet.cli.results import print_result, print_verdict
from lightning_magnet.cli.watching import Watcher
from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.registry import LEARNED, family_named, family_of
from lightning_magnet.core.terminal import say
from lightning_magnet.files.hints import Hints
from lightning_magnet.files.plan_files import PlacedRows, PlanFile
from lightning_magnet.files.reading import Reading, files_of, read_with
from lightning_magnet.files.writing import printable
from lightning_magnet.reports.saving import PICTURE_SUFFIXES, PLAN_SUFFIXES

_INTERRUPTED = 130

ProblemFiles = Annotated[
    list[Path], Argument(metavar="FILE...", help="The problem: xlsx, JSON, a text format, or one or more CSV files.")
]
PlanPath = Annotated[Path, Argument(metavar="PLAN", help="A plan: JSON, CSV or xlsx.")]
Robots = Annotated[list[str] | None, Option(metavar="A,B", help="A table's columns that are robots. Repeatable.")]
Ignore = Annotated[list[str] | None, Option(metavar="A,B", help="Columns, rows or sheets to pass over. Repeatable.")]
TimeUnit = Annotated[str | None, Option(metavar="UNIT", help="Of a table's times that state none: s, min, h or d.")]
ShiftStart = Annotated[str | None, Option(metavar="TIME", help="When work can begin, such as 08:00, for clock times.")]
DoWhatFits = Annotated[bool, Option("--do-what-fits", help="For a schedule: drop the tasks that cannot be fitted in.")]
OwnFamily = Annotated[str | None, Option(metavar="MODULE:NAME", help="Your own family, if the problem is of it.")]
Method = Annotated[
    str | None, Option(help="auto (the default), exact, learned; search, greedy, quiz; dispatch, edf; or module:name.")
]
Run = Annotated[
    Path | None, Option(metavar="RUN", help="A run folder or checkpoint for 'learned', in place of the shipped model.")
]
Device = Annotated[str | None, Option(help="Where 'learned' runs: cpu, cuda or cuda:N. By default a GPU that works.")]
TimeLimit = Annotated[float | None, Option(metavar="SECONDS", help="The most time to take. A search uses all of it.")]
Samples = Annotated[int, Option(help="Plans that 'learned' or 'dispatch' draws, of which the best is kept.")]
Seed = Annotated[int, Option(help="Without a time limit, the same seed gives the same answer.")]
Start = Annotated[Path | None, Option(metavar="PLAN", help="A feasible plan to improve on.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON in place of a table.")]
Output = Annotated[Path | None, Option(metavar="FILE", help="Write the plan as .json, .csv or .xlsx.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the plan as an .html page, .png, .pdf or .svg.")]


def solve(
    files: ProblemFiles,
    robots: Robots = None,
    ignore: Ignore = None,
    time_unit: TimeUnit = None,
    shift_start: ShiftStart = None,
    do_what_fits: DoWhatFits = False,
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
    _require_writable(output, plot, files)
    hints = Hints(_names(robots), _names(ignore), time_unit, shift_start)
    reading, start_rows = _read(files, start, hints, family)

    def solved(progress: Watcher) -> lm.Result:
        return lm.solve(
            reading.problem,
            _chosen(method, model),
            time_limit,
            seed,
            model=model,
            samples=samples,
            device=device,
            start=start_rows,
            do_what_fits=do_what_fits,
            progress=progress,
        )

    _deliver(reading, solved, as_json, output, plot)


def replan(
    files: ProblemFiles,
    plan: PlanPath,
    now: Annotated[
        str | None,
        Option(
            metavar="TIME", help="For a schedule: the time now, as 40 or 09:30. Tasks that started before are kept."
        ),
    ] = None,
    lost: Annotated[
        list[str] | None, Option(metavar="NAME", help="A robot or agent that can do no more. Repeatable.")
    ] = None,
    done: Annotated[
        list[str] | None, Option(metavar="TASK", help="For an assignment: a task that succeeded. Repeatable.")
    ] = None,
    pin: Annotated[
        list[str] | None, Option(metavar="TASK", help="For a schedule: a task that keeps its robots. Repeatable.")
    ] = None,
    freeze: Annotated[
        str | None,
        Option(metavar="LENGTH", help="For a schedule: tasks due to start within this time stay as they are."),
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Plan for the objective alone, however much changes.")] = False,
    robots: Robots = None,
    ignore: Ignore = None,
    time_unit: TimeUnit = None,
    shift_start: ShiftStart = None,
    do_what_fits: DoWhatFits = False,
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
    _require_writable(output, plot, [*files, plan])
    hints = Hints(_names(robots), _names(ignore), time_unit, shift_start)
    reading, rows = _read(files, plan, hints, family)

    def replanned(progress: Watcher) -> lm.Result:
        return lm.replan(
            reading.problem,
            rows or (),
            now,
            lost=lost or (),
            done=done or (),
            pinned=pin or (),
            freeze=freeze or 0,
            fresh=fresh,
            do_what_fits=do_what_fits,
            method=_chosen(method, model),
            time_limit=time_limit,
            seed=seed,
            model=model,
            samples=samples,
            device=device,
            progress=progress,
        )

    _deliver(reading, replanned, as_json, output, plot)


def simulate(
    files: Annotated[
        list[Path] | None, Argument(metavar="[FILE...]", help="A scheduling problem, as for solve.")
    ] = None,
    generate: Annotated[
        str | None, Option(metavar="KIND", help="In place of a file: a generated day, such as arrivals:216x6.")
    ] = None,
    overrun: Annotated[
        float, Option(metavar="SHARE", help="The mean share by which tasks outlast their durations.")
    ] = 0,
    failure_rate: Annotated[float, Option(metavar="RATE", help="How often a robot fails, per unit of time.")] = 0,
    lost: Annotated[
        list[str] | None, Option(metavar="NAME=TIME", help="A robot that fails, and when. Repeatable.")
    ] = None,
    robots: Robots = None,
    ignore: Ignore = None,
    time_unit: TimeUnit = None,
    shift_start: ShiftStart = None,
    do_what_fits: Annotated[
        bool, Option("--do-what-fits", help="Judge the day as if every task were optional.")
    ] = False,
    method: Annotated[
        str | None,
        Option(
            help="auto (the default), learned-prices, priced, steady, replan, rule; one of solve's; or module:name."
        ),
    ] = None,
    model: Run = None,
    device: Device = None,
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="For each decision.")] = None,
    samples: Samples = 1,
    seed: Annotated[int, Option(help="Without a time limit, the same seed gives the same day.")] = 0,
    as_json: AsJson = False,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Play a day through time, in which each task is unknown until its release."""
    _require_writable(output, plot, files or [])
    if bool(files) == bool(generate):
        raise InputError("give either a problem's FILE or --generate KIND, such as --generate arrivals.")
    if generate and (robots or ignore or time_unit or shift_start):
        raise InputError("--robots, --ignore, --time-unit and --shift-start are for files. Leave them out.")
    reading = (
        _read(files, None, Hints(_names(robots), _names(ignore), time_unit, shift_start), None)[0] if files else None
    )
    result = lm.simulate(
        cast(lm.SchedulingProblem, reading.problem) if reading else str(generate),
        _chosen(method, model),
        seed,
        overrun=overrun,
        failure_rate=failure_rate,
        lost=_losses(lost or []),
        do_what_fits=do_what_fits,
        model=model,
        device=device,
        samples=samples,
        time_limit=time_limit,
    )
    if reading:
        say(printable(reading.summary()))
    _show(cast(lm.Result, result), as_json, output, plot)
    raise typer.Exit(1 if result.plan is None else 0)


def _losses(options: list[str]) -> dict[str | int, float | str]:
    losses: dict[str | int, float | str] = {}
    for option in options:
        name, _, time = option.rpartition("=")
        if not name or name in losses:
            raise InputError(f"--lost is {option!r}, but must name each robot once with its time, as in Rover=40.")
        losses[name] = time
    return losses


def check(
    files: ProblemFiles,
    plan: PlanPath,
    robots: Robots = None,
    ignore: Ignore = None,
    time_unit: TimeUnit = None,
    shift_start: ShiftStart = None,
    do_what_fits: DoWhatFits = False,
    family: OwnFamily = None,
    as_json: AsJson = False,
) -> None:
    """Score a plan, and name each constraint that it breaks."""
    hints = Hints(_names(robots), _names(ignore), time_unit, shift_start)
    reading, rows = _read(files, plan, hints, family)
    problem = reading.problem
    verdict = lm.check(problem, rows or (), do_what_fits=do_what_fits)
    say(printable(reading.summary()))
    print_verdict(problem, verdict, as_json)
    may_drop = family_of(problem).rules.all_optional is not None
    if not verdict.feasible and may_drop and lm.check(problem, rows or (), do_what_fits=True).feasible:
        say("The plan only leaves tasks out. If it was made with --do-what-fits, add that here too.")
    raise typer.Exit(0 if verdict.feasible else 1)


def _read(files: list[Path], plan: Path | None, hints: Hints, family: str | None) -> tuple[Reading, PlacedRows | None]:
    """The problem, and the rows of the plan if there is one. `--ignore` is about both."""
    if family is not None:
        family_named(family)  # once it is imported, its files are known by their keys
    reading = read_with(files, hints)
    rows = None if plan is None else family_of(reading.problem).formats.plan_rows(PlanFile(plan, hints))
    hints.require_all_matched()
    in_plan = [f"{what} of {plan}" for what in hints.passed_over[len(reading.passed_over) :]]
    return Reading(reading.problem, (*reading.passed_over, *in_plan)), None if rows is None else PlacedRows(rows)


def _names(options: list[str] | None) -> list[str]:
    """Each option lists names as a line of CSV does, so one with a comma in it stands in double quotes."""
    return [name for row in csv.reader(options or (), skipinitialspace=True) for name in row if name]


def _chosen(method: str | None, model: Path | None) -> str:
    return method or (LEARNED if model else "auto")


def _require_writable(output: Path | None, plot: Path | None, inputs: list[Path]) -> None:
    inputs = files_of(inputs) if inputs else []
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
    _show(result, as_json, output, plot)
    raise typer.Exit(_INTERRUPTED if watcher.interrupted else 1 if result.plan is None else 0)


def _show(result: lm.Result, as_json: bool, output: Path | None, plot: Path | None) -> None:
    try:
        print_result(result, as_json)
    finally:  # the files are wanted even if what reads the output, such as `head`, has gone
        for path in filter(None, (output, plot)):
            _write(result, path)


def _write(result: lm.Result, path: Path) -> None:
    if result.plan is not None or (path.suffix.lower() == ".json" and not path.exists()):
        lm.save(result, path)
    elif path.exists():
        say(printable(f"There is no plan to write. The old {path} is still there, unchanged."))


COMMANDS = (solve, check, replan, simulate)
