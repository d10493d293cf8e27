"""How far each assignment method runs past its time limit, on large and oddly shaped problems.

A method keeps its promise if it ends within 10% plus 0.3 s of the limit, or refuses the problem at once.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated

import numpy as np
import typer
from measuring import UNSEEN, show

import lightning_magnet as lm
from lightning_magnet.assignment.generators import GENERATORS
from lightning_magnet.core import clock

METHODS = ["auto", "search", "greedy", "quiz", "exact", "highs-plain", "learned"]
Draw = Callable[[np.random.Generator], lm.AssignmentProblem]


def dense(
    agents: int, tasks: int, capacity: float, most_probability: float, rng: np.random.Generator
) -> lm.AssignmentProblem:
    shape = (agents, tasks)
    probability = most_probability * rng.uniform(0.1, 1, shape)
    return lm.AssignmentProblem(
        np.full(agents, capacity), rng.uniform(1, 10, tasks), probability, rng.uniform(1, 1.5, shape)
    )


def alike(agents: int, tasks: int, rng: np.random.Generator) -> lm.AssignmentProblem:
    return lm.AssignmentProblem(np.full(agents, 2.5), np.ones(tasks), np.full((agents, tasks), 1e-3))


def ring(size: int, rng: np.random.Generator) -> lm.AssignmentProblem:
    """Each agent can do three nearby tasks."""
    agent = np.repeat(np.arange(size), 3)
    task = (agent + np.tile([0, 1, 7], size)) % size
    pairs = (agent, task, rng.uniform(0.1, 0.9, len(agent)), rng.uniform(0.5, 1, len(agent)))
    return lm.AssignmentProblem(rng.uniform(1, 3, size), rng.uniform(1, 10, size), pairs=pairs)


def cases(shrink: int) -> Iterator[tuple[str, Draw]]:
    def size(full: int) -> int:
        return max(min(full, 10), full // shrink)

    for kind, side in [("correlated", 30), ("correlated", 100), ("spatial", 300), ("continuous", 1000)]:
        yield f"{kind} {side}x{side}", partial(GENERATORS[kind].draw, (size(side), size(side)))
    for side in (2500, 5000):
        yield f"{side}x{side}", partial(dense, size(side), size(side), 3, 0.9)
    yield "1x100,000, capacity 30,000", partial(dense, 1, size(100_000), size(30_000), 0.9)
    yield "1x1,000,000, capacity 900,000", partial(dense, 1, size(1_000_000), size(900_000), 0.9)
    yield "50x10, capacity 900,000", partial(dense, size(50), 10, size(900_000), 1e-6)
    yield "30x30, capacity 300", partial(dense, size(30), size(30), size(300), 0.01)
    yield "20x100,000", partial(dense, size(20), size(100_000), 50, 0.9)
    yield "5,000x1", partial(dense, size(5000), 1, 3, 1e-4)
    yield "1,000,000x1", partial(dense, size(1_000_000), 1, 3, 1e-6)
    yield "10,000x100, all alike", partial(alike, size(10_000), size(100))
    for nodes in (1000, 40_000, 1_000_000):
        yield f"sparse {nodes:,}x{nodes:,}", partial(ring, size(nodes))


def timed(problem: lm.AssignmentProblem, method: str, time_limit: float) -> tuple[float, bool]:
    """The whole call's seconds, less the loading of code, and whether the problem was refused."""
    started = clock.now()
    try:
        lm.solve(problem, method, time_limit)
    except lm.InputError:
        return clock.now() - started, True
    return clock.now() - started, False


def main(
    time_limit: Annotated[list[float] | None, typer.Option(help="By default 0.1, 1 and 5.")] = None,
    method: Annotated[list[str] | None, typer.Option(help="By default all.")] = None,
    only: Annotated[str, typer.Option(help="Run the problems whose name holds this text.")] = "",
    tiny: Annotated[bool, typer.Option(help="Shrink every problem, to see that the benchmark runs.")] = False,
) -> None:
    """Print the seconds past the limit, with a star where the promise is broken."""
    methods = method or METHODS
    limits = time_limit or ([0.01] if tiny else [0.1, 1, 5])
    for name in methods:
        lm.solve(GENERATORS["continuous"].draw((5, 5), np.random.default_rng(UNSEEN)), name)
    rows = []
    broken = 0
    for label, draw in cases(shrink=10_000 if tiny else 1):
        if only not in label:
            continue
        problem = draw(np.random.default_rng(UNSEEN))
        for limit in limits:
            row = {"problem": label, "limit (s)": f"{limit:g}"}
            for name in methods:
                seconds, refused = timed(problem, name, limit)
                late = seconds > (0.3 if refused else 1.1 * limit + 0.3)
                broken += late
                row[name] = ("refused" if refused else f"{seconds - limit:+.2f}") + "*" * late
            rows.append(row)
    show("Seconds past the time limit", rows)
    print(f"{broken} of {len(rows) * len(methods)} solves broke the promise.")


if __name__ == "__main__":
    typer.run(main)
