"""The implicit line graph against PyG's layers on the explicit one, and what pruning saves."""

from collections.abc import Callable
from functools import partial

import cpu_clock
import torch
import typer
from measuring import in_fresh_process, median_seconds, problems, show

import lightning_magnet as lm
from lightning_magnet.assignment.family import ASSIGNMENT
from lightning_magnet.assignment.learning.grid import PairGrid
from lightning_magnet.assignment.learning.inputs.expansion import Expansion
from lightning_magnet.assignment.learning.layers.backbones import BACKBONES
from lightning_magnet.assignment.learning.layers.line_graph import ImplicitLineGraph, Nodes, explicit_line_graph
from lightning_magnet.files.starter_files import HOME
from lightning_magnet.learning.devices import device_named
from lightning_magnet.learning.model import Model
from lightning_magnet.training.config import load_config

app = typer.Typer()
DEVICE = device_named(None)
Job = Callable[[], object]
_CALLS = 10
_PRUNING_FACTORS = (0.5, 0.3, 0.1)


def model_of(backbone: str, **settings: object) -> Model:
    torch.manual_seed(0)
    config = load_config(HOME / "experiments" / f"magnet-{backbone}.yaml").model
    return Model(ASSIGNMENT, config).with_settings(**settings).to(DEVICE)


def finished(job: Job, calls: int = 1) -> None:
    for _ in range(calls):
        job()
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()


def solve_large(backbone: str, size: int) -> float:
    return lm.solve(problems("continuous", (size, size), 1)[0], "learned", model=model_of(backbone)).seconds


def race(implicit: Job, explicit: Job) -> tuple[float, float]:
    """The seconds of one call of each."""
    # The fast side is repeated, as in a real model, or it would only ever meet caches that the slow side emptied.
    fast, slow = median_seconds(partial(finished, implicit, _CALLS), partial(finished, explicit), repeats=3)
    return fast / _CALLS, slow


def speed_row(backbone: str, grid: PairGrid, size: int, repeats: int) -> dict[str, object]:
    implicit = model_of(backbone)
    explicit = model_of(backbone, explicit=True)
    seconds = {}
    if backbone != "gprgnn":  # whose layers are linear
        nodes = Nodes(grid.live, None, grid.capacity, grid.reward)
        values = torch.rand(*grid.live.shape, 32, device=DEVICE)
        layer = partial(implicit.scorer.layers[0], values, values)
        seconds["layer", size] = race(
            partial(layer, ImplicitLineGraph(nodes)), partial(layer, explicit_line_graph(nodes))
        )
    seconds["model", size] = race(partial(implicit.scorer, grid), partial(explicit.scorer, grid))
    small = problems("continuous", (10, 10), 10)

    def solve_small(model: Model) -> None:
        for problem in small:
            lm.solve(problem, "learned", model=model)

    totals = median_seconds(partial(solve_small, implicit), partial(solve_small, explicit), repeats=repeats)
    seconds["solve", 10] = [total / len(small) for total in totals]
    row: dict[str, object] = {"backbone": backbone}
    for (name, side), (fast, slow) in seconds.items():
        row |= {f"{name} at {side}x{side} (ms)": 1000 * fast, f"{name} speed-up": slow / fast}
    return row


def pruning_row(backbone: str, grid: PairGrid, repeats: int) -> dict[str, object]:
    scorers = [model_of(backbone, pruning_factor=factor).scorer for factor in (None, *_PRUNING_FACTORS)]
    whole, *pruned = median_seconds(*(partial(finished, partial(scorer, grid)) for scorer in scorers), repeats=repeats)
    saved = {f"saved at {factor} (%)": 100 * (1 - time / whole) for factor, time in zip(_PRUNING_FACTORS, pruned)}
    return {"backbone": backbone, "unpruned (ms)": 1000 * whole, **saved}


@app.command()
@torch.no_grad()
def main(context: typer.Context, size: int = 30, largest: int = 0, repeats: int = 9, cpu_time: bool = False) -> None:
    cpu_clock.options(context, cpu_time)
    grid = PairGrid.of([Expansion.of(problems("continuous", (size, size), 1)[0])], [[0]], DEVICE)
    speed, pruning = [], []
    for backbone in BACKBONES:
        row = speed_row(backbone, grid, size, repeats)
        if largest:
            seconds, memory = in_fresh_process(solve_large, backbone, largest)
            row |= {f"{largest}x{largest} (s)": seconds, f"{largest}x{largest} (GB)": memory}
        speed.append(row)
        pruning.append(pruning_row(backbone, grid, repeats))
    show("The implicit line graph, and how many times faster it is than the explicit one", speed, "line-graph")
    show(f"Scoring time at {size}x{size} with pruning", pruning, "line-graph-pruning")


if __name__ == "__main__":
    app()
