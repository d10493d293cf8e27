"""How closely plans follow those of a company's planners, on days that are planned from earlier days alone."""

import logging
import runpy
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import pytorch_lightning as pl
import typer
from human_route_costs import Distances, WeekdayCounts, WeightedCounts
from human_route_days import DEPOT, PlannedDay, example_of, problem_of, records_in, routes_of
from measuring import show
from scipy import stats
from torch.utils.data import DataLoader

import lightning_magnet as lm
from lightning_magnet.reports.tables import SPREAD

app = typer.Typer()

BASELINE = "counts by weekday"
WEEK = 7
EPOCHS = 20

Trainer = partial(
    pl.Trainer,
    accelerator="cpu",
    limit_val_batches=0,
    logger=False,
    enable_checkpointing=False,
    enable_progress_bar=False,
    enable_model_summary=False,
)


def trained(folder: str, before: int, seed: int, solved_epochs: int) -> lm.PlannerModule:
    """On the days before this one, but for the first week, which has no past."""
    days, distance = records_in(folder)
    examples = [example_of(day, distance) for day in days[WEEK:before]]
    pl.seed_everything(seed, verbose=False)
    loader = DataLoader(examples, batch_size=8, shuffle=True, collate_fn=list)
    settings = {"family": "scheduling", "seed": seed, "options": {"folder": folder}, "hidden_size": 16}
    settings |= {"weight_decay": 0.01, "schedule": "cosine"}
    module = lm.PlannerModule(WeightedCounts, likelihood_epochs=EPOCHS, learning_rate=0.03, **settings)
    Trainer(max_epochs=EPOCHS).fit(module, loader)
    if solved_epochs:
        weights = module.state_dict()
        module = lm.PlannerModule(WeightedCounts, likelihood_epochs=0, noise=0.1, learning_rate=0.003, **settings)
        module.load_state_dict(weights)
        Trainer(max_epochs=solved_epochs).fit(module, loader)
    return module


def measured(folder: str, day: PlannedDay, module: lm.PlannerModule, seed: int) -> list[float]:
    """The differences of arcs and of routes by the data's own scorer, and the kilometres."""
    distance = records_in(folder).distance
    routes = routes_of(day, lm.solve(problem_of(day, distance), "learned", model=module, seed=seed, threads=1))
    scorer = runpy.run_path(str(Path(folder) / "score.py"))
    length = sum(distance[[DEPOT, *route], [*route, DEPOT]].sum() for route in routes)
    return [scorer["arc_difference"](routes, day.routes), scorer["route_difference"](routes, day.routes), length]


def with_interval(heading: str, values: np.ndarray) -> dict[str, float]:
    return {heading: values.mean(), heading + SPREAD: stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)}


@app.command()
def compare(
    folder: str,
    validation: Annotated[int, typer.Option(help="Plan so many days before the test days, in place of those.")] = 0,
    solved_epochs: Annotated[int, typer.Option(help="Of the Fenchel-Young loss, after those of the likelihood.")] = 0,
    seed: int = 0,
) -> None:
    """The network is trained afresh before each seventh day that it plans."""
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    every_day = records_in(folder).days
    days = [day for day in every_day if day.test]
    days = every_day[days[0].day - validation : days[0].day] if validation else days
    modules = {
        name: lm.PlannerModule(scorer, family="scheduling", options={"folder": folder, **options})
        for name, scorer, options in (
            ("shortest routes", Distances, {}),
            (BASELINE, WeekdayCounts, {}),
            (f"{BASELINE}, at the cost -p", WeekdayCounts, {"linear": True}),
        )
    }
    found: dict[str, list[list[float]]] = {}
    for at, day in enumerate(days):
        if at % WEEK == 0:
            modules["network"] = trained(folder, day.day, seed, solved_epochs)
        for name, module in modules.items():
            found.setdefault(name, []).append(measured(folder, day, module, seed))
    rows = []
    for name, figures in found.items():
        arcs, routes, length = np.transpose(figures)
        rows.append(
            {
                "costs": name,
                **with_interval("arcs that differ (%)", arcs),
                **with_interval("over the counts (points)", arcs - np.transpose(found[BASELINE])[0]),
                **with_interval("route difference (%)", routes),
                "km": length.mean(),
            }
        )
    show(f"The planners' routes on {len(days)} days", rows, None if validation else "human-routes")


if __name__ == "__main__":
    app()
