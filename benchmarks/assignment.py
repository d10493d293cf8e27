"""Plan quality and speed of the assignment methods. Each command is one table of the docs."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer
from measuring import UNSEEN, in_fresh_process, problems, show

import lightning_magnet as lm
from lightning_magnet.assignment.family import ASSIGNMENT
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.search import improve
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options
from lightning_magnet.learning.model import Model, model_for
from lightning_magnet.reports import charts
from lightning_magnet.reports.style import picture

app = typer.Typer()
PUBLISHED_OPTIMA = {"wta_50x100x1": 3786.697722, "wta_50x100x2": 5397.161542, "wta_50x100x3": 5500.409984}


def solved(batch: list[lm.AssignmentProblem], method: str, **settings: object) -> list[lm.Result]:
    return [lm.solve(problem, method, **settings) for problem in [batch[0], *batch]][1:]


def values(results: list[lm.Result], name: str = "objective") -> np.ndarray:
    return np.array([getattr(result, name) for result in results])


def untrained() -> Model:
    torch.manual_seed(0)
    return Model(ASSIGNMENT, model_for(ASSIGNMENT, None).config).eval()


@app.command()
def quality(count: int = 40, model: Path | None = None) -> None:
    """Gaps to the best known plan: the best of all methods and of a search 30 times as long as `auto`."""
    rows = []
    for kind, shape in [
        *((kind, each.shape) for kind, each in ASSIGNMENT.generators.items()),
        ("continuous", (50, 50)),
    ]:
        batch = problems(kind, shape, count if shape != (50, 50) else count // 4)
        found = {"greedy": solved(batch, "greedy"), "untrained": solved(batch, "learned", model=untrained())}
        found |= {"learned": solved(batch, "learned", model=model), "auto": solved(batch, "auto")}
        longer = lm.solve_many(batch, "search", 30 * values(found["auto"], "seconds").mean(), seed=1)
        best = np.max([values(results) for results in (*found.values(), longer)], 0)
        row = {"kind": kind, "size": "{}x{}".format(*shape)}
        row |= {f"{name} (%)": 100 * (1 - values(results) / best).mean() for name, results in found.items()}
        row["auto certified (%)"] = 100 * values(found["auto"], "gap").mean()
        rows.append(
            row | {f"{name} (ms)": 1000 * values(found[name], "seconds").mean() for name in ("learned", "auto")}
        )
    show("Gap to the best known plan", rows)


@app.command()
def headline(count: int = 100, magnet: Path | None = None, plot: Path | None = None) -> None:
    """Every method on continuous 10x10 problems, against proved optima. `magnet` is a run of the published model."""
    batch = problems("continuous", (10, 10), count)
    found = {"quiz": solved(batch, "quiz")} | (
        {"MAGNET as published": solved(batch, "learned", model=magnet)} if magnet else {}
    )
    found |= {method: solved(batch, method) for method in ("greedy", "learned")}
    found |= {
        "learned, 16 samples": solved(batch, "learned", samples=16),
        "learned, batched": lm.solve_many(batch, "learned"),
    }
    found |= {method: solved(batch, method) for method in ("search", "auto", "exact", "highs-plain")}
    assert all(result.status == "optimal" for result in found["exact"])
    best = np.max([values(results) for results in found.values()], 0)
    records = pd.concat(
        pd.DataFrame({"method": name, "gap": 1 - values(results) / best, "seconds": values(results, "seconds")})
        for name, results in found.items()
    )
    means = records.groupby("method", sort=False).mean()
    rows = [
        {
            "method": name,
            "gap (%)": 100 * gap,
            "time (ms)": 1000 * seconds,
            "faster than exact": means["seconds"]["exact"] / seconds,
        }
        for name, (gap, seconds) in means.iterrows()
    ]
    show("Continuous 10x10", rows)
    if plot:
        plot.write_bytes(picture(charts.trade_off(records), plot.suffix[1:], dpi=120))


@app.command()
def ablation(count: int = 20) -> None:
    """The search from greedy's plan against the search from the network's, with the network's time counted."""
    rows = []
    for kind, shape in [
        ("continuous", (10, 10)),
        ("scarce", (10, 50)),
        ("correlated", (20, 20)),
        ("continuous", (50, 50)),
    ]:
        batch = problems(kind, shape, count)
        seconds, found = 2 * values(solved(batch, "learned"), "seconds").mean(), {"greedy": [], "learned": []}
        for problem, (start, objectives) in ((problem, item) for problem in batch for item in found.items()):
            deadline, graph = Deadline(seconds), PairGraph.of(problem)
            first = graph.attempts_of(lm.solve(problem, start).plan)
            objectives.append(graph.value(improve(graph, first, Options(deadline)).attempts))
        best = np.max([*found.values(), values(lm.solve_many(batch, "search", 4 * seconds, seed=1))], 0)
        gaps = {
            f"from {start} (%)": 100 * (1 - np.array(objectives) / best).mean() for start, objectives in found.items()
        }
        rows.append({"kind": kind, "size": "{}x{}".format(*shape), "time (ms)": 1000 * seconds, **gaps})
    show("The search's gap by its start, at equal time", rows)


@app.command()
def exact(count: int = 10, time_limit: float = 60) -> None:
    batch = problems("continuous", (15, 15), count)
    lm.solve(problems("continuous", (5, 5), 1)[0], "highs-plain")
    found = {
        method: [lm.solve(problem, method, time_limit) for problem in batch] for method in ("highs-plain", "highs")
    }
    seconds = {method: values(results, "seconds").mean() for method, results in found.items()}
    rows = [
        {
            "method": method,
            "proved": sum(values(results, "status") == "optimal"),
            "time (s)": seconds[method],
            "speed-up": seconds["highs-plain"] / seconds[method],
        }
        for method, results in found.items()
    ]
    show(f"Proving {count} continuous 15x15 problems", rows)


def solve_large(agents: int, reach: int | None) -> dict[str, object]:
    lm.solve(problems("continuous", (10, 10), 1)[0])
    if reach is None:
        batch = problems("continuous", (agents, agents), max(1, 500 // agents))
    else:
        rng, agent = np.random.default_rng(UNSEEN), np.repeat(np.arange(agents), reach)
        task = (agent + np.tile(np.arange(reach) ** 2, agents)) % agents
        pairs = agent, task, rng.uniform(0.1, 0.9, len(agent)), rng.uniform(0.5, 1, len(agent))
        batch = [lm.AssignmentProblem(rng.uniform(1, 3, agents), rng.uniform(1, 10, agents), pairs=pairs)]
    results, count = [lm.solve(problem) for problem in batch], len(batch[0].pairs.task)
    seconds, greedy = values(results, "seconds").mean(), values(solved(batch, "greedy"))
    row = {"size": f"{agents}x{agents}", "pairs": count, "time (s)": seconds, "per pair (us)": 1e6 * seconds / count}
    return row | {
        "certified (%)": 100 * values(results, "gap").mean(),
        "over greedy (%)": 100 * (values(results) / greedy - 1).mean(),
    }


@app.command()
def scale() -> None:
    cases = [(100, None), (300, None), (1000, None), (1000, 8), (10_000, 8)]
    measured = [in_fresh_process(solve_large, *case) for case in cases]
    show("auto at its defaults, on dense and sparse problems", [row | {"memory (GB)": peak} for row, peak in measured])


@app.command()
def unit_cost(folder: Path) -> None:
    """`folder` holds the wta_50x100 files of Andersen, Pavlikov and Toffolo."""
    rows = []
    for name, optimum in PUBLISHED_OPTIMA.items():
        problem = lm.read(folder / f"{name}.txt")
        greedy, _, started = lm.solve(problem, "greedy"), lm.solve(problem, time_limit=0.05), time.perf_counter()
        result = lm.solve(problem, time_limit=1)
        gaps = {
            "auto (%)": 100 * (1 - result.objective / optimum),
            "greedy (%)": 100 * (1 - greedy.objective / optimum),
        }
        rows.append(
            {"file": name, **gaps, "certified (%)": 100 * result.gap, "time (s)": time.perf_counter() - started}
        )
    show("Gap to the published optima", rows)


if __name__ == "__main__":
    app()
