"""What benchmarks/fleets.mk needs beside `magnet evaluate`: parts of public sets, and a large fleet's first plan."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import typer
from measuring import in_fresh_process, problems, show

import lightning_magnet as lm
from lightning_magnet.core import clock

app = typer.Typer()


@app.command()
def part(source: Path, target: Path, pattern: str = "", travel_alone: bool = False) -> None:
    """Make a benchmark of the problems whose names match. For travel alone, the best known values do not hold."""
    known = pd.read_csv(source / "best-known.csv")
    known = known[[bool(re.search(pattern, name)) for name in known["problem"]]]
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    for path in source.iterdir():
        if path.stem not in set(known["problem"]) or path.suffix == ".sol":
            continue
        if travel_alone:
            lm.save(replace(lm.read(path), objective={"travel": 1}), target / f"{path.stem}.json")
        else:
            shutil.copy(path, target)
    if not travel_alone:
        known.to_csv(target / "best-known.csv", index=False)


def _first_plan(seconds: float) -> dict[str, object]:
    lm.solve(problems("hospital", (60, 5), 1)[0], time_limit=0.1, threads=1)  # so that loading is not timed
    (problem,) = problems("hospital", (2000, 50), 1)
    with clock.on_cpu_time():
        began = clock.now()
        first = lm.solve(problem, threads=1, time_limit=seconds, progress=lambda seen: seen.objective is not None)
        took = clock.now() - began
        result = lm.solve(problem, threads=1, time_limit=seconds)
    return {
        "first plan (s)": took,
        "its objective": first.objective,
        f"objective after {seconds:g} s": result.objective,
        "stops at chargers": len(result.charging),
    }


@app.command()
def scale(seconds: float = 10) -> None:
    """The first plan's time includes its check."""
    row, peak = in_fresh_process(_first_plan, seconds)
    show("1,000 shipments on 50 robots with batteries", [row | {"peak memory (GB)": peak}], "fleet-scale")


if __name__ == "__main__":
    app()
