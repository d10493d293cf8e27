"""The time and the memory of `auto` on large assignment problems, each in a process of its own."""

import time
from typing import Annotated

import typer
from measuring import UNSEEN, in_fresh_process, problems, show

import lightning_magnet as lm
from lightning_magnet.assignment.family import ASSIGNMENT
from lightning_magnet.datasets.recipes import Recipe

app = typer.Typer()


def solve_large(kind: str, threads: int) -> dict[str, object]:
    lm.solve(problems("continuous", (40, 40), 1)[0])
    problem = Recipe.parse(ASSIGNMENT, kind).draw(UNSEEN)
    started = time.process_time()
    result = lm.solve(problem, threads=threads)
    return {
        "problem": kind,
        "possible pairs": len(problem.pairs.task),
        "CPU time (s)": time.process_time() - started,
        "certified, of the collected reward (%)": 100 * result.gap,
        "of the missed (%)": 100 * result.missed_gap,
    }


@app.command()
def main(
    kinds: Annotated[list[str] | None, typer.Argument(help="Each as KIND:AGENTSxTASKS.")] = None, threads: int = 1
) -> None:
    rows = []
    for kind in kinds or ["sparse:10000x10000", "continuous:1000x1000"]:
        row, peak = in_fresh_process(solve_large, kind, threads)
        rows.append(row | {"memory (GB)": peak})
    show("auto with no time limit", rows, "assignment-scale")


if __name__ == "__main__":
    app()
