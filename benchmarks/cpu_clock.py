"""Time limits in CPU time, for measuring on a machine that is busy with other work."""

import time
from types import SimpleNamespace
from typing import Annotated

import typer

from lightning_magnet.core import clock


def options(
    cpu_cores: Annotated[
        int, typer.Option(help="Run our clock on the CPU time of this process, shared over so many cores.")
    ] = 0,
) -> None:
    """CP-SAT keeps its own time, and so stays on the wall clock."""
    if cpu_cores:
        vars(clock)["time"] = SimpleNamespace(perf_counter=lambda: time.process_time() / cpu_cores)
