"""Plan quality and speed of the assignment methods. Each command is one table of docs/assignment-results.md.

An excess is the reward that a plan misses, over what the best plan of the run misses. A certified gap is the share of
a plan's missed reward that its own bound does not account for. Both are in percent.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import cpu_clock
import numpy as np
import pandas as pd
import typer
from measuring import UNSEEN, in_fresh_process, problems, show

import lightning_magnet as lm
from lightning_magnet.assignment.family import ASSIGNMENT
from lightning_magnet.assignment.generators import unit_cost as draw_unit_cost
from lightning_magnet.datasets.example import Example
from lightning_magnet.evaluation.comparison import ComparedMethod, MethodResults, compare_to_best
from lightning_magnet.learning.stored.models import model_for
from lightning_magnet.reports import charts
from lightning_magnet.reports.style import picture

app = typer.Typer(callback=cpu_clock.options)
Cases = Annotated[list[str] | None, typer.Option("--case", help="KIND or KIND:AGENTSxTASKS. It may be repeated.")]
PUBLISHED_MISSED = {"wta_50x100x1": 1734.302278, "wta_50x100x2": 123.838458, "wta_50x100x3": 20.590016}
LARGE = ["continuous:50x50", "continuous:300x600", "correlated:200x200"]
LARGE += [f"unit-cost-{capacity}:300x600" for capacity in (1, 2, 3)]
_PAIRS_AT_FULL_COUNT = 1600


@dataclass(frozen=True)
class OnOneThread(ComparedMethod):
    """Timed by the processor's clock, which other work on the machine does not disturb."""

    def enter(self, examples: Sequence[Example]) -> MethodResults:
        def solve(problem: lm.AssignmentProblem, time_limit: float | None) -> lm.Result:
            settings = {"seed": self.seed, "samples": self.samples, "model": self.model, "threads": 1}
            started = time.process_time()
            result = lm.solve(problem, self.method, time_limit, **settings)
            return replace(result, seconds=time.process_time() - started)

        if self.warm_up:
            solve(problems("continuous", (40, 40), 1)[0], 0.3)
            solve(problems("continuous", (6, 6), 1)[0], 1 if self.time_limit else None)
        results = [solve(example.problem, self.time_limit) for example in examples]
        return MethodResults(self, examples, results, [np.nan] * len(results))


def drawn(case: str, count: int) -> list[lm.AssignmentProblem]:
    """Fewer of a large size. `unit-cost-2` is `unit-cost` with a capacity of 2."""
    kind, _, size = case.partition(":")
    agents, tasks = map(int, size.split("x")) if size else ASSIGNMENT.generators[kind].shape
    count = max(min(count, 2), min(count, count * _PAIRS_AT_FULL_COUNT // (agents * tasks)))
    if kind in ASSIGNMENT.generators:
        return problems(kind, (agents, tasks), count)
    capacity = int(kind.removeprefix("unit-cost-"))
    seeds = ([UNSEEN, agents, tasks, capacity, at] for at in range(count))
    return [draw_unit_cost((agents, tasks), np.random.default_rng(seed), capacity) for seed in seeds]


def compared(compared_methods: Sequence[ComparedMethod], batch: list[lm.AssignmentProblem]) -> pd.DataFrame:
    """The records, with each plan's `excess` and `certified` gap."""
    records = compare_to_best(compared_methods, batch)
    missed = np.array([problem.worth.sum() for problem in batch])[records["problem"]] - records["objective"]
    bound = records["objective"] / (1 - records["certified_gap"])
    return records.assign(
        excess=100 * records["missed_excess"],
        certified=100 * (bound - records["objective"]) / missed,
        proved=records["status"] == "optimal",
        ms=1000 * records["seconds"],
    )


def means(records: pd.DataFrame) -> pd.DataFrame:
    return records.groupby("method", sort=False).mean(numeric_only=True)


@app.command()
def headline(count: int = 40, size: int = 10, magnet: Path | None = None, plot: Path | None = None) -> None:
    """Every method on continuous problems, against proved optima. `magnet` is a run of the published model."""
    shipped = model_for(ASSIGNMENT, None)
    compared_methods = [OnOneThread(method, method) for method in ("quiz", "greedy")]
    if magnet:
        compared_methods.append(OnOneThread("MAGNET as published", model=model_for(ASSIGNMENT, magnet)))
    batch = drawn(f"continuous:{size}x{size}", count)
    learned = OnOneThread("learned", model=shipped)
    seconds = compared([learned], batch)["seconds"].mean()
    compared_methods += [
        learned,
        OnOneThread("learned, commit_least=1", model=shipped.with_settings(commit_least=1)),
        OnOneThread("learned, 16 samples", model=shipped, samples=16),
        OnOneThread("auto", "auto"),
        OnOneThread("exact, in the time of learned", "exact", time_limit=seconds),
        OnOneThread("exact, to a proof", "exact"),
    ]
    records = compared(compared_methods, batch)
    rows = [
        {"method": name, "excess": mean["excess"], "gap (%)": 100 * mean["gap"], "time (ms)": mean["ms"]}
        for name, mean in means(records).iterrows()
    ]
    show(f"Continuous {size}x{size}", rows)
    if plot:
        figure = charts.trade_off(records.assign(gap=records["missed_excess"]))
        figure.axes[0].set_ylabel("excess of missed reward (%)")
        plot.write_bytes(picture(figure, plot.suffix[1:], dpi=120))


@app.command()
def quality(cases: Cases = None, count: int = 20, model: Path | None = None, longer: float = 0.01) -> None:
    """The best plan is that of all methods, and of `auto` with `longer` * (agents + tasks) ** 0.75 seconds."""
    network = model_for(ASSIGNMENT, model)
    rows = []
    for case in cases or [*ASSIGNMENT.generators, *LARGE]:
        batch = drawn(case, count)
        compared_methods = [
            OnOneThread("greedy", "greedy"),
            OnOneThread("learned", model=network),
            OnOneThread("auto", "auto"),
            OnOneThread("longer", "auto", time_limit=longer * sum(batch[0].shape) ** 0.75, seed=1),
        ]
        mean = means(compared(compared_methods, batch))
        excess = {name: mean["excess"][name] for name in ("greedy", "learned", "auto")}
        times = {f"{name} (ms)": mean["ms"][name] for name in ("learned", "auto")}
        rows.append({"case": case, **excess, "certified": mean["certified"]["auto"], **times})
    show("Excess of missed reward", rows)


@app.command()
def proofs(cases: Cases = None, count: int = 3, time_limit: float = 60, plain: bool = False) -> None:
    """The time to a proof. With `plain`, also that of plain outer approximation."""
    compared_methods = [
        OnOneThread(method, method, time_limit=time_limit) for method in ["exact"] + ["highs-plain"] * plain
    ]
    rows = []
    for case in cases or ["continuous:10x10", "continuous:15x15", *LARGE[-3:]]:
        for method, records in compared(compared_methods, drawn(case, count)).groupby("method", sort=False):
            row = {"case": case, "method": method, "proved": f"{records['proved'].sum()} of {len(records)}"}
            rows.append(row | {"mean (s)": records["seconds"].mean(), "most (s)": records["seconds"].max()})
    show("Time to a proof", rows)


@app.command()
def limited(cases: Cases = None, count: int = 3, time_limit: float = 5) -> None:
    """`auto` under a time limit. No plan is further from the optimum than its certified gap."""
    rows = []
    for case in cases or LARGE[-3:]:
        records = compared([OnOneThread("auto", "auto", time_limit=time_limit)], drawn(case, count))
        row = {"case": case, "proved": f"{records['proved'].sum()} of {len(records)}"}
        rows.append(row | {"worst certified": records["certified"].max(), "mean (s)": records["seconds"].mean()})
    show(f"auto with {time_limit:g} s", rows)


def solve_large(case: str, threads: int) -> dict[str, object]:
    lm.solve(problems("continuous", (40, 40), 1)[0])
    (problem,) = drawn(case, 1)
    started = time.process_time()
    result = lm.solve(problem, threads=threads)
    row = {"case": case, "pairs": len(problem.pairs.task), "time (s)": result.seconds}
    row |= {"processor (s)": time.process_time() - started, "certified, collected": 100 * result.gap}
    return row | {"certified, missed": 100 * result.missed_gap}


@app.command()
def scale(cases: Cases = None, threads: int = 1) -> None:
    cases = cases or ["continuous:300x300", "continuous:1000x1000", "sparse:1000x1000", "sparse:10000x10000"]
    measured = [in_fresh_process(solve_large, case, threads) for case in cases]
    show("auto with no time limit", [row | {"memory (GB)": peak} for row, peak in measured])


@app.command()
def public(folder: Path, time_limit: float = 5) -> None:
    """`folder` holds the wta_50x100 files of Andersen, Pavlikov and Toffolo. Excesses are over their optima."""
    compared_methods = [OnOneThread(method, method) for method in ("greedy", "learned", "auto")]
    compared_methods.append(OnOneThread(f"auto, {time_limit:g} s", "auto", time_limit=time_limit))
    rows = []
    for name, least in PUBLISHED_MISSED.items():
        problem = lm.read(folder / f"{name}.txt")
        mean = means(compared(compared_methods, [problem]))
        excess = 100 * ((problem.worth.sum() - mean["objective"]) / least - 1)
        last = mean.iloc[-1]
        rows.append({"file": name, **excess.round(4), "proved": bool(last["proved"]), "in (s)": last["seconds"]})
    show("Excess over the published optima", rows)


if __name__ == "__main__":
    app()
