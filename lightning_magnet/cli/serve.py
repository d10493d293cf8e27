"""The commands that serve a live fleet, and that play its journal again."""

import json
import logging
from pathlib import Path
from typing import Annotated, cast

import typer
from typer import Argument, Option

import lightning_magnet as lm
from lightning_magnet.cli.options import AsJson, Device, Output, Plot, Run, chosen_method
from lightning_magnet.cli.outputs import require_writable, show
from lightning_magnet.core.terminal import say

OwnMethod = Annotated[str | None, Option(help="As for simulate. By default the journal's, or auto.")]


def serve(
    journal: Annotated[
        Path, Argument(metavar="[JOURNAL]", help="The file of events. If it exists, the fleet goes on from its end.")
    ] = Path("fleet.jsonl"),
    method: OwnMethod = None,
    model: Run = None,
    device: Device = None,
    seed: Annotated[int | None, Option(help="The same seed and events give the same moves.")] = None,
    verbose: Annotated[bool, Option("--verbose", help="Log each move and its reason to standard error.")] = False,
    schema: Annotated[bool, Option("--schema", help="Print the JSON Schema of the lines, and stop.")] = False,
) -> None:
    """Run a live fleet: events as lines of JSON on standard input, and decisions on standard output."""
    if schema:
        print(json.dumps(lm.message_schema(), indent=2))
        return
    if verbose:
        logging.basicConfig(format="%(message)s")
        logging.getLogger("lightning_magnet").setLevel(logging.INFO)
    lm.serve(journal, method=chosen_method(method, model) if model else method, seed=seed, model=model, device=device)


def replay(
    journal: Annotated[Path, Argument(metavar="JOURNAL", help="A journal of serve.")],
    method: OwnMethod = None,
    model: Run = None,
    device: Device = None,
    as_json: AsJson = False,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Play a journal again, say whether the decisions are the same, and show the day that it records."""
    require_writable(output, plot, [journal])
    replayed = lm.replay(journal, method=method, model=model, device=device)
    show(cast(lm.Result, replayed.day), as_json, output, plot)
    if replayed.first_difference is None:
        say(f"All {replayed.events:,} events were answered as before.")
        return
    say(f"Event {replayed.first_difference:,} of {replayed.events:,} was answered otherwise. The day is as recorded.")
    raise typer.Exit(1)
