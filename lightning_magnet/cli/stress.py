"""The command that asks whether a plan will hold."""

import json
from typing import Annotated, cast

from typer import Option

import lightning_magnet as lm
from lightning_magnet.cli.inputs import PlanPath, ProblemFiles, read_inputs, with_reading_options
from lightning_magnet.cli.options import AsJson, LongOverruns, Noise, Overrun
from lightning_magnet.core.terminal import say
from lightning_magnet.files.tables.hints import Hints
from lightning_magnet.files.writing import print_table, printable


@with_reading_options
def stress(
    files: ProblemFiles,
    plan: PlanPath,
    noise: Noise = 0.15,
    long_overruns: LongOverruns = 0,
    overrun: Overrun = 0,
    *,
    hints: Hints,
    runs: Annotated[int, Option(help="How often the plan is followed.")] = 1000,
    seed: Annotated[int, Option(help="The same seed gives the same answer.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Will this plan hold? Follow it many times under noise, and give each task's chance of being on time."""
    reading, rows = read_inputs(files, plan, hints, None)
    problem = cast(lm.SchedulingProblem, reading.problem)
    test = lm.stress(
        problem, rows or (), noise=noise, long_overruns=long_overruns, overrun=overrun, runs=runs, seed=seed
    )
    say(printable(reading.summary()))
    if as_json:
        print(json.dumps(test.to_dict(), indent=2))
        return

    def time(moment: float | None) -> str:
        return "" if moment is None else problem.describe_time(moment)

    headings = ["task", "planned finish", "95% finish by", "due", "on time"]
    cells = [
        [str(row["task"]), *(time(row[key]) for key in ("finish", "finish_95", "due")), _chance(row["on_time"])]
        for row in test.tasks
    ]
    title = f"The whole plan holds in {_chance(test.holds)} of {test.runs:,} runs"
    print_table(title, headings, cells, [False, True, True, True, True])
    for row in test.tasks:
        if row["due"] is not None and row["finish"] > row["due"] + problem.tolerance:
            print(printable(f"Task {row['task']!r} is late even as planned. A missed soft deadline fails a run too."))
    for row in test.robots:
        for key, what in (("in_shift", "is done within its shift"), ("above_reserve", "stays above its reserve")):
            if row[key] < 1:
                print(printable(f"Robot {row['robot']!r} {what} in {_chance(row[key])} of the runs."))


def _chance(share: float) -> str:
    """Never rounded to none or all."""
    return f"{share:.0%}" if share in (0, 1) or 0.01 <= share <= 0.99 else f"{min(max(share, 0.001), 0.999):.1%}"
