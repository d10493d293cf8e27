"""The implicit line graph against PyG's layers on the explicit one, and what pruning saves."""

from functools import partial

import cpu_clock
import torch
import typer
from measuring import in_fresh_process, median_seconds, problems, show

import lightning_magnet as lm
from lightning_magnet.assignment.family import ASSIGNMENT
from lightning_magnet.assignment.learning.backbones import BACKBONES
from lightning_magnet.assignment.learning.expansion import Expansion
from lightning_magnet.assignment.learning.grid import PairGrid
from lightning_magnet.assignment.learning.line_graph import ImplicitLineGraph, Nodes, explicit_line_graph
from lightning_magnet.files.starter_files import HOME
from lightning_magnet.learning.devices import device_named
from lightning_magnet.learning.model import Model
from lightning_magnet.training.config import load_config

app = typer.Typer()
DEVICE = device_named(None)


def model_of(backbone: str, **settings: object) -> Model:
    torch.manual_seed(0)
    config = load_config(HOME / "experiments" / f"magnet-{backbone}.yaml").model
    return Model(ASSIGNMENT, config).with_settings(**settings).to(DEVICE)


def finished(job: torch.nn.Module, *arguments: object, repeats: int = 1) -> None:
    for _ in range(repeats):
        job(*arguments)
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()


def solve_large(backbone: str, size: int) -> float:
    return lm.solve(problems("continuous", (size, size), 1)[0], "learned", model=model_of(backbone)).seconds


@app.command()
@torch.no_grad()
def main(size: int = 50, largest: int = 200, repeats: int = 25, cpu_cores: int = 0) -> None:
    """With `cpu_cores`, times are processor time."""
    cpu_clock.options(cpu_cores)
    grid = PairGrid.of([Expansion.of(problems("continuous", (size, size), 1)[0])], [[0]], DEVICE)
    nodes, small = Nodes(grid.live, None, grid.capacity, grid.reward), problems("continuous", (10, 10), 10)
    graphs, values = (
        (ImplicitLineGraph(nodes), explicit_line_graph(nodes)),
        torch.rand(*grid.live.shape, 32, device=DEVICE),
    )
    speed, pruning = [], []
    for backbone in BACKBONES:
        models, row = (model_of(backbone), model_of(backbone, explicit=True)), {"backbone": backbone}
        layer = models[0].scorer.layers[0]
        # The fast side is repeated, as in a real model, or it would only ever meet caches that the slow side emptied.
        races = {
            f"layer at {size}x{size}": [
                partial(finished, layer, values, values, g, repeats=n) for g, n in zip(graphs, (10, 1))
            ],
            f"model at {size}x{size}": [partial(finished, m.scorer, grid, repeats=n) for m, n in zip(models, (10, 1))],
            "solve at 10x10": [
                lambda m=m: [lm.solve(problem, "learned", model=m) for problem in small] for m in models
            ],
        }
        for name, race in races.items():
            if backbone != "gprgnn" or not name.startswith("layer"):
                implicit, explicit = median_seconds(*race, repeats=repeats if name.startswith("solve") else 3)
                implicit, explicit = implicit / 10, explicit / (10 if name.startswith("solve") else 1)
                row |= {f"{name} (ms)": 1000 * implicit, f"{name.split()[0]} speed-up": explicit / implicit}
        if largest:
            seconds, memory = in_fresh_process(solve_large, backbone, largest)
            row |= {f"{largest}x{largest} (s)": seconds, f"{largest}x{largest} (GB)": memory}
        speed.append(row)
        factors = (None, 0.5, 0.3, 0.1)
        whole, *pruned = median_seconds(
            *(partial(finished, model_of(backbone, pruning_factor=f).scorer, grid) for f in factors), repeats=repeats
        )
        saved = {f"saved at {factor} (%)": 100 * (1 - time / whole) for factor, time in zip(factors[1:], pruned)}
        pruning.append({"backbone": backbone, "unpruned (ms)": 1000 * whole, **saved})
    show("The implicit line graph, and how many times faster it is than the explicit one", speed)
    show(f"Scoring time at {size}x{size} with pruning", pruning)


if __name__ == "__main__":
    app()
