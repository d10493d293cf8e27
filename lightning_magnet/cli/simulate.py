"""The command that plays a day through time."""

from pathlib import Path
from typing import Annotated, cast

import typer
from typer import Argument, Option

import lightning_magnet as lm
from lightning_magnet.cli.inputs import read_inputs, with_reading_options
from lightning_magnet.cli.options import (
    AsJson,
    Device,
    LongOverruns,
    Noise,
    Output,
    Overrun,
    Plot,
    Run,
    Samples,
    chosen_method,
)
from lightning_magnet.cli.outputs import require_writable, show
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.terminal import say
from lightning_magnet.files.tables.hints import Hints
from lightning_magnet.files.writing import printable


@with_reading_options
def simulate(
    files: Annotated[
        list[Path] | None, Argument(metavar="[FILE...]", help="A scheduling problem, as for solve.")
    ] = None,
    generate: Annotated[
        str | None, Option(metavar="KIND", help="In place of a file: a generated day, such as arrivals:216x6.")
    ] = None,
    noise: Noise = 0,
    long_overruns: LongOverruns = 0,
    overrun: Overrun = 0,
    failure_rate: Annotated[float, Option(metavar="RATE", help="How often a robot fails, per unit of time.")] = 0,
    lost: Annotated[
        list[str] | None, Option(metavar="NAME=TIME", help="A robot that fails, and when. Repeatable.")
    ] = None,
    *,
    hints: Hints,
    do_what_fits: Annotated[
        bool, Option("--do-what-fits", help="Judge the day as if every task were optional.")
    ] = False,
    method: Annotated[
        str | None,
        Option(
            help="auto (the default), learned-prices, priced, steady, replan, nearest, rule; solve's; or module:name."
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
    require_writable(output, plot, files or [])
    if bool(files) == bool(generate):
        raise InputError("give either a problem's FILE or --generate KIND, such as --generate arrivals.")
    if generate and hints != Hints():
        raise InputError("options such as --robots, --ignore and --time-unit are for files. Leave them out.")
    reading = read_inputs(files, None, hints, None)[0] if files else None
    result = lm.simulate(
        cast(lm.SchedulingProblem, reading.problem) if reading else str(generate),
        chosen_method(method, model),
        seed,
        noise=noise,
        long_overruns=long_overruns,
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
    show(cast(lm.Result, result), as_json, output, plot)
    raise typer.Exit(1 if result.plan is None else 0)


def _losses(options: list[str]) -> dict[str | int, float | str]:
    losses: dict[str | int, float | str] = {}
    for option in options:
        name, _, time = option.rpartition("=")
        if not name or name in losses:
            raise InputError(f"--lost is {option!r}, but must name each robot once with its time, as in Rover=40.")
        losses[name] = time
    return losses
