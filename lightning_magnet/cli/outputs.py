"""Handing a result over: on the terminal, in files, and as the exit status."""

from collections.abc import Callable
from pathlib import Path

import typer

import lightning_magnet as lm
from lightning_magnet.cli.results import print_result
from lightning_magnet.cli.watching import Watcher
from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.terminal import say
from lightning_magnet.files.writing import printable
from lightning_magnet.planning.reading import Reading, files_of
from lightning_magnet.reports.plans.saving import PICTURE_SUFFIXES, PLAN_SUFFIXES

_INTERRUPTED = 130


def require_writable(output: Path | None, plot: Path | None, inputs: list[Path]) -> None:
    inputs = files_of(inputs) if inputs else []
    for option, path, suffixes in (("--output", output, PLAN_SUFFIXES), ("--plot", plot, PICTURE_SUFFIXES)):
        if path is not None:
            require_known(f"{option} file ending", path.suffix.lower(), suffixes)
            if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
                raise InputError(f"{option} {path} would overwrite the input. Give another name.")


def deliver(
    reading: Reading,
    solved: Callable[[Watcher], lm.Result],
    as_json: bool,
    output: Path | None,
    plot: Path | None,
    explain: bool = False,
) -> None:
    watcher = Watcher(reading.problem, reading.summary())
    with watcher.watching():
        result = solved(watcher)
    show(result, as_json, output, plot, explain)
    raise typer.Exit(_INTERRUPTED if watcher.interrupted else 1 if result.plan is None else 0)


def show(result: lm.Result, as_json: bool, output: Path | None, plot: Path | None, explain: bool = False) -> None:
    try:
        print_result(result, as_json, explain)
    finally:  # the files are wanted even if what reads the output, such as `head`, has gone
        for path in filter(None, (output, plot)):
            _write(result, path)


def _write(result: lm.Result, path: Path) -> None:
    if result.plan is not None or (path.suffix.lower() == ".json" and not path.exists()):
        lm.save(result, path)
    elif path.exists():
        say(printable(f"There is no plan to write. The old {path} is still there, unchanged."))
