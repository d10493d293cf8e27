"""The `magnet` command: argument parsing and printing only. Each command imports what it needs."""

import atexit
import sys

import typer

from lightning_magnet.cli import experiments, read, replan, serve, simulate, solve, stress
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.libraries import needing_libraries
from lightning_magnet.core.processes import before_exit
from lightning_magnet.core.terminal import say
from lightning_magnet.files.writing import printable

app = typer.Typer(
    help="Learned work allocation for robot teams.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_PLANNING = solve.solve, solve.check, stress.stress, read.read, replan.replan
for command in (*_PLANNING, simulate.simulate, serve.serve, serve.replay, *experiments.COMMANDS):
    app.command()(command)


def main() -> None:
    atexit.register(before_exit)
    try:
        with needing_libraries("this command"):
            app(prog_name="magnet")
    except InputError as error:
        say(printable(str(error)))
        sys.exit(2)
    except OSError as error:
        say(printable(f"{error.filename}: {error.strerror}." if error.filename else str(error)))
        sys.exit(2)
    except FloatingPointError as error:
        say(f"Training failed: {error}")
        sys.exit(1)
