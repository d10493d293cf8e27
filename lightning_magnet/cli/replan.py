"""The command that plans again after a change."""

from typing import Annotated

from typer import Option

import lightning_magnet as lm
from lightning_magnet.cli.inputs import OwnFamily, PlanPath, ProblemFiles, read_inputs, with_reading_options
from lightning_magnet.cli.options import (
    AsJson,
    Device,
    DoWhatFits,
    Method,
    Output,
    Plot,
    Run,
    Samples,
    Seed,
    TimeLimit,
    chosen_method,
)
from lightning_magnet.cli.outputs import deliver, require_writable
from lightning_magnet.cli.watching import Watcher
from lightning_magnet.files.tables.hints import Hints


@with_reading_options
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
        list[str] | None, Option(metavar="NAME", help="A robot or agent that can do no more, until --back. Repeatable.")
    ] = None,
    back: Annotated[
        list[str] | None, Option(metavar="NAME", help="A robot or agent that was lost, and is back. Repeatable.")
    ] = None,
    cancel: Annotated[
        list[str] | None, Option(metavar="TASK", help="A task that is no longer wanted. Repeatable.")
    ] = None,
    done: Annotated[
        list[str] | None, Option(metavar="TASK", help="For an assignment: a task that succeeded. Repeatable.")
    ] = None,
    refill: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="For an assignment: an agent that has its whole capacity again. Repeatable."),
    ] = None,
    refill_all: Annotated[bool, Option("--refill-all", help="For an assignment: refill every agent.")] = False,
    pin: Annotated[
        list[str] | None, Option(metavar="TASK", help="For a schedule: a task that keeps its robots. Repeatable.")
    ] = None,
    freeze: Annotated[
        str | None,
        Option(metavar="LENGTH", help="For a schedule: tasks due to start within this time stay as they are."),
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Plan for the objective alone, however much changes.")] = False,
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
    as_json: AsJson = False,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Keep what has happened of PLAN, and plan the rest of the changed problem FILE."""
    require_writable(output, plot, [*files, plan])
    reading, rows = read_inputs(files, plan, hints, family)

    def replanned(progress: Watcher) -> lm.Result:
        return lm.replan(
            reading.problem,
            rows or (),
            now,
            lost=lost or (),
            back=back or (),
            cancel=cancel or (),
            done=done or (),
            refill=refill_all or refill or (),
            pinned=pin or (),
            freeze=freeze or 0,
            fresh=fresh,
            do_what_fits=do_what_fits,
            method=chosen_method(method, model),
            time_limit=time_limit,
            seed=seed,
            model=model,
            samples=samples,
            device=device,
            progress=progress,
        )

    deliver(reading, replanned, as_json, output, plot)
