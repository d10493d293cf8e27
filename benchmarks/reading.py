"""Reading large tables, against what the bare library takes to list the same cells."""

import csv
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cpu_clock
import numpy as np
import openpyxl
import typer
from measuring import UNSEEN, median_seconds, show

import lightning_magnet as lm

HEADER = ("agent", "task", "probability", "cost", "capacity", "reward")

app = typer.Typer(add_completion=False)


def pair_rows(agents: int, tasks: int) -> Iterator[tuple[object, ...]]:
    rng = np.random.default_rng(UNSEEN)
    rewards = rng.integers(1, 100, tasks).tolist()
    for agent in range(agents):
        probabilities = rng.uniform(0.05, 0.95, tasks).round(6).tolist()
        costs = rng.uniform(1, 3, tasks).round(2).tolist()
        for task in range(tasks):
            yield f"Drone {agent}", f"Cell {task}", probabilities[task], costs[task], 10, rewards[task]


def write_csv(path: Path, header: tuple[str, ...], rows: Iterator[tuple[object, ...]]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_workbook(path: Path, agents: int, probability_format: str) -> Path:
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    for row in [HEADER, *pair_rows(agents, 1000)]:
        sheet.append(row)
    for cell in sheet["C"][1:]:
        cell.number_format = probability_format
    book.save(path)
    return path


def list_cells(path: Path) -> int:
    if path.suffix == ".xlsx":
        return sum(map(len, openpyxl.load_workbook(path, read_only=True).worksheets[0].values))
    with path.open(newline="") as file:
        return sum(map(len, csv.reader(file)))


def read_or_refuse(path: Path) -> str:
    try:
        return repr(lm.read(path))
    except lm.InputError:
        return "refused"


@app.command()
def main(context: typer.Context, agents: int = 1000, repeats: int = 1, cpu_time: bool = False) -> None:
    """The CSV files have 1,000 rows for each of `agents`, and the workbooks a tenth of that."""
    cpu_clock.options(context, cpu_time)
    count = 1000 * agents
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        too_many = ((f"Task {task}", 5, 7) for task in range(count))
        files = {
            f"CSV, {count:,} pairs": write_csv(folder / "pairs.csv", HEADER, pair_rows(agents, 1000)),
            f"xlsx, {count // 10:,} pairs": write_workbook(folder / "plain.xlsx", agents // 10, "General"),
            f"xlsx, {count // 10:,} pairs in percent": write_workbook(folder / "percent.xlsx", agents // 10, "0.0%"),
            f"CSV, {count:,} tasks": write_csv(folder / "tasks.csv", ("task", "Drone", "Rover"), too_many),
        }
        rows = []
        for title, path in files.items():
            ours, bare = median_seconds(partial(read_or_refuse, path), partial(list_cells, path), repeats=repeats)
            rows.append(
                {
                    "file": title,
                    "result": read_or_refuse(path),
                    "lm.read (s)": ours,
                    "csv or openpyxl (s)": bare,
                    "ratio": ours / bare,
                }
            )
    show("Reading tables", rows, "reading")


if __name__ == "__main__":
    app()
