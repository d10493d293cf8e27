"""The commands that solve a problem and check a plan."""

import typer

import lightning_magnet as lm
from lightning_magnet.cli.inputs import OwnFamily, PlanPath, ProblemFiles, read_inputs, with_reading_options
from lightning_magnet.cli.options import (
    AsJson,
    Device,
    DoWhatFits,
    Explain,
    Method,
    Output,
    Plot,
    Run,
    Samples,
    Seed,
    Start,
    TimeLimit,
    chosen_method,
)
from lightning_magnet.cli.outputs import deliver, require_writable
from lightning_magnet.cli.results import print_verdict
from lightning_magnet.cli.watching import Watcher
from lightning_magnet.core.terminal import say
from lightning_magnet.files.tables.hints import Hints
from lightning_magnet.files.writing import printable
from lightning_magnet.planning.registry import family_of


@with_reading_options
def solve(
    files: ProblemFiles,
    *,
    hints: Hints,
    do_what_fits: DoWhatFits = False,
    family: OwnFamily = None,
    method: Method = None,
    model: Run = None,
    device: Device = None,
    time_limit: TimeLimit = None,
    samples: Samples = 1,
    seed: Seed = 0,
    start: Start = None,
    explain: Explain = False,
    as_json: AsJson = False,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Solve a problem. Ctrl-C stops early with the best plan so far."""
    require_writable(output, plot, files)
    reading, start_rows = read_inputs(files, start, hints, family)

    def solved(progress: Watcher) -> lm.Result:
        return lm.solve(
            reading.problem,
            chosen_method(method, model),
            time_limit,
            seed,
            model=model,
            samples=samples,
            device=device,
            start=start_rows,
            do_what_fits=do_what_fits,
            progress=progress,
        )

    deliver(reading, solved, as_json, output, plot, explain)


@with_reading_options
def check(
    files: ProblemFiles,
    plan: PlanPath,
    *,
    hints: Hints,
    do_what_fits: DoWhatFits = False,
    family: OwnFamily = None,
    as_json: AsJson = False,
) -> None:
    """Score a plan, and name each constraint that it breaks."""
    reading, rows = read_inputs(files, plan, hints, family)
    problem = reading.problem
    verdict = lm.check(problem, rows or (), do_what_fits=do_what_fits)
    say(printable(reading.summary()))
    print_verdict(problem, verdict, as_json)
    may_drop = family_of(problem).rules.all_optional is not None
    if not verdict.feasible and may_drop and lm.check(problem, rows or (), do_what_fits=True).feasible:
        say("The plan only leaves tasks out. If it was made with --do-what-fits, add that here too.")
    raise typer.Exit(0 if verdict.feasible else 1)
