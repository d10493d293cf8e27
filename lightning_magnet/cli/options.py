"""The options that the commands which make a plan share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from lightning_magnet.planning.registry import LEARNED

DoWhatFits = Annotated[bool, Option("--do-what-fits", help="For a schedule: drop the tasks that cannot be fitted in.")]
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
Noise = Annotated[float, Option(metavar="SPREAD", help="Of legs' and tasks' true times: 0.15 is about 15% either way.")]
LongOverruns = Annotated[float, Option(metavar="SHARE", help="The share of tasks that take four times as long.")]
Overrun = Annotated[float, Option(metavar="SHARE", help="The mean share by which tasks outlast their durations.")]


def chosen_method(method: str | None, model: Path | None) -> str:
    return method or (LEARNED if model else "auto")


Explain = Annotated[
    bool, Option("--explain", help="For each task that is dropped or late: what blocks it, and what would let it in.")
]
