"""Learn from one folder of dispatch-waves days, and play another. docs/how-to/dispatch-waves.md explains how.

    python examples/dispatch_waves/run.py TRAIN TEST OUTPUT

The competition's data is by ORTEC (Kool and others, 2022), under CC BY-NC 4.0, which forbids commercial use.
"""

import json
from pathlib import Path
from typing import Annotated

import torch
import typer
from days import cost, play, read_day
from hindsight import cached_plan
from policy import PrizePolicy
from practice import practise
from prizes import examples_of, train

app = typer.Typer(add_completion=False)


def days_in(folder: Path) -> list[Path]:
    if not (paths := sorted(folder.glob("*.npz"))):
        raise typer.BadParameter(f"{folder} has no days. Give a folder of .npz files.")
    return paths


@app.command()
def main(
    training: Annotated[Path, typer.Argument(metavar="TRAIN", help="A folder of days to learn from.")],
    test: Annotated[Path, typer.Argument(help="A folder of days to play.")],
    output: Annotated[Path, typer.Argument(help="Where each day's plan goes, as DAY.json.")],
    seconds: Annotated[float, typer.Option(min=0, help="Of CPU time on one core, for each wave.")] = 2.0,
    epochs: Annotated[int, typer.Option(min=0, help="With 0, the prizes are the network's first guess.")] = 8,
    iterations: Annotated[int, typer.Option(min=0, help="Of the search for each plan in hindsight.")] = 200_000,
    practice: Annotated[int, typer.Option(min=0, help="Fresh days, each played twice to correct the prizes.")] = 240,
    cache: Annotated[
        Path | None, typer.Option(help="Keeps the plans in hindsight. By default OUTPUT/hindsight.")
    ] = None,
) -> None:
    torch.set_num_threads(1)
    training_days, test_days = days_in(training), days_in(test)
    examples = []
    for path in training_days:
        day, plan = read_day(path), cached_plan(path, iterations, cache or output / "hindsight")
        examples += examples_of(day, plan)
        print(f"{path.stem}: {cost(day, plan):,} s of driving in hindsight", flush=True)

    print(f"Training on {len(examples)} waves", flush=True)
    policy = PrizePolicy(train(examples, epochs), seconds)
    print(f"Practising on {practice} days", flush=True)
    practise(policy, examples, [read_day(path).site for path in training_days], practice)

    output.mkdir(parents=True, exist_ok=True)
    for path in test_days:
        day = read_day(path)
        plan = play(day, policy)
        (output / f"{path.stem}.json").write_text(json.dumps([trip._asdict() for trip in plan]))
        print(f"{path.stem}: {cost(day, plan):,} s of driving", flush=True)


if __name__ == "__main__":
    app()
