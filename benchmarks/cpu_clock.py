"""An option of the timing scripts, for a machine that is busy with other work."""

from typing import Annotated

import typer

from lightning_magnet.core import clock


def options(
    context: typer.Context,
    cpu_time: Annotated[bool, typer.Option(help="Count the CPU time of this process, which has one thread.")] = False,
) -> None:
    if cpu_time:
        context.with_resource(clock.on_cpu_time())
