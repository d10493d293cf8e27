"""The learned scheduler, with no search after it, beside the dispatch rule given the same time."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import cpu_clock
import numpy as np
import pandas as pd
import typer
from measuring import of_kind, show
from public_sets import KNOWN, job_shop_library, team_problems

import lightning_magnet as lm
from lightning_magnet.evaluation import statistics
from lightning_magnet.scheduling.family import SCHEDULING

app = typer.Typer(callback=cpu_clock.options)
Model = Annotated[Path | None, typer.Option(help="A run's folder, in place of the shipped model.")]
Kinds = Annotated[list[str] | None, typer.Argument(help="As in data.problems. By default every built-in kind.")]
SAMPLES = 64


def contest(problems: Sequence[lm.SchedulingProblem], model: Path | None) -> dict[str, list[lm.Result]]:
    """Each rival gets the time that the network took on that problem."""
    for method in ("dispatch", "learned"):
        lm.solve(problems[0], method, model=model if method == "learned" else None)
    results = {}
    for name, samples in (("one pass", 1), (f"{SAMPLES} samples", SAMPLES)):
        results[name] = [lm.solve(each, "learned", model=model, samples=samples, threads=1) for each in problems]
        results[f"rule, as long as {name}"] = [lm.solve(r.problem, "dispatch", r.seconds) for r in results[name]]
    return results


def milliseconds(results: dict[str, list[lm.Result]]) -> str:
    return " / ".join(f"{1000 * np.mean([r.seconds for r in each]):.0f}" for each in list(results.values())[::2])


def rank(result: lm.Result) -> tuple[float, float]:
    return (np.inf, np.inf) if result.plan is None else (round(result.dropped_value or 0, 9), result.objective)


@app.command()
def kinds(names: Kinds = None, count: int = 20, model: Model = None) -> None:
    """Percent over the best plan that any of them or `auto` found. Where tasks are optional, in dropped value too."""
    rows = []
    for kind in names or SCHEDULING.generators:
        results = contest(of_kind(kind, count), model)
        sampled, rule = list(results.values())[2:]
        searched = [lm.solve(result.problem, "auto", result.seconds, threads=1) for result in sampled]
        everyone = results | {"auto, as long": searched}
        best = [min(each, key=rank) for each in zip(*everyone.values())]
        solvable = [at for at, result in enumerate(best) if result.plan is not None]
        row: dict[str, object] = {"kind": kind, "n": len(solvable), "ms": milliseconds(results)}
        for name, found in everyone.items():
            row[name] = _over([found[at] for at in solvable], [best[at] for at in solvable])
        wins = sum(rank(ours) < rank(theirs) for ours, theirs in zip(sampled, rule))
        losses = sum(rank(ours) > rank(theirs) for ours, theirs in zip(sampled, rule))
        rows.append(row | {"wins : losses": f"{wins} : {losses}"})
    show("Percent over the best; [more value dropped]; (problems with no plan)", rows)


def _over(results: list[lm.Result], best: list[lm.Result]) -> str:
    pairs = [(ours, theirs) for ours, theirs in zip(results, best) if ours.plan is not None]
    text = f"{100 * np.mean([ours.objective / theirs.objective - 1 for ours, theirs in pairs]):.2f}" if pairs else ""
    if pairs and best[0].dropped_value is not None:
        text += f" [{np.mean([(ours.dropped_value or 0) - (theirs.dropped_value or 0) for ours, theirs in pairs]):.1f}]"
    return text + (f" ({len(results) - len(pairs)})" if len(pairs) < len(results) else "")


def _over_known(name: str, problems: list[lm.SchedulingProblem], known: list[float], model: Path | None) -> dict:
    results = contest(problems, model)
    over = {
        method: 100 * np.mean([r.objective for r in found] / np.array(known) - 1) for method, found in results.items()
    }
    return {"set": name, "n": len(problems), "ms": milliseconds(results)} | over


@app.command()
def shops(folders: list[Path], library: Path | None = None, largest: int = 600, model: Model = None) -> None:
    """Folders of Brandimarte's, Kacem's and Taillard's files. `library` is JobShopLib's benchmark_instances.json."""
    rows = []
    for title, prefix in (("Brandimarte", "mk"), ("Kacem", "k"), ("Taillard", "ta")):
        paths = [folder / f"{name}.txt" for name in KNOWN if name.startswith(prefix) for folder in folders]
        if paths := [path for path in paths if path.exists()]:
            rows.append(_over_known(title, list(map(lm.read, paths)), [KNOWN[path.stem] for path in paths], model))
    for title, instances in job_shop_library(json.loads(library.read_text()), largest).items() if library else ():
        problems, known = map(list, zip(*instances))
        rows.append(_over_known(title, problems, known, model))
    show("Percent over the best known makespan", rows)


@app.command()
def teams(folders: list[Path], model: Model = None) -> None:
    """Each folder holds a test set as problems.jsonl."""
    rows = []
    for folder in folders:
        results = contest(team_problems(folder), model)
        means = {method: f"{np.mean([r.objective for r in found]):.2f}" for method, found in results.items()}
        rows.append({"set": folder.name, "ms": milliseconds(results)} | means)
    show("Mean makespan", rows)


@app.command()
def start(names: Kinds = None, count: int = 5, times: float = 3, model: Model = None) -> None:
    """`auto` from one pass of the network, against `auto` alone. Both get `times` as long as that pass takes."""
    rows = []
    for kind in names or ("standard:500x20", "job-shop:2000x20", "varied-shop:1000x20", "teams:500x50", "tours:500x10"):
        problems, changes, seconds = of_kind(kind, count), [], []
        lm.solve(of_kind(kind.partition(":")[0], 1)[0], "learned", model=model)
        for problem in problems:
            first = lm.solve(problem, "learned", model=model, threads=1)
            alone = lm.solve(problem, "auto", times * first.seconds, threads=1)
            if first.plan is not None and alone.plan is not None:
                helped = lm.solve(problem, "auto", (times - 1) * first.seconds, start=first, threads=1)
                changes.append(100 * (helped.objective / alone.objective - 1))
                seconds.append(times * first.seconds)
        change = statistics.mean_gap(pd.DataFrame(changes))
        rows.append({"kind": kind, "limit (s)": np.mean(seconds), "change (%)": change.mean, "±": change.margin})
    show("The objective with the network's start, against without", rows)


if __name__ == "__main__":
    app()
