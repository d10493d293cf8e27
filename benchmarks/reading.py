"""Reading large tables, against what the bare library takes to list the same cells."""

import csv
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import openpyxl
from measuring import UNSEEN, median_seconds, show

import lightning_magnet as lm

HEADER = ("agent", "task", "probability", "cost", "capacity", "reward")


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


def write_workbook(path: Path, probability_format: str) -> Path:
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    for row in [HEADER, *pair_rows(100, 1000)]:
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


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        too_many = ((f"Task {task}", 5, 7) for task in range(1_000_000))
        files = {
            "CSV, 1,000,000 pairs": write_csv(folder / "pairs.csv", HEADER, pair_rows(1000, 1000)),
            "xlsx, 100,000 pairs": write_workbook(folder / "plain.xlsx", "General"),
            "xlsx, 100,000 pairs in percent": write_workbook(folder / "percent.xlsx", "0.0%"),
            "CSV, 1,000,000 tasks": write_csv(folder / "tasks.csv", ("task", "Drone", "Rover"), too_many),
        }
        rows = []
        for title, path in files.items():
            ours, bare = median_seconds(
                lambda path=path: read_or_refuse(path), lambda path=path: list_cells(path), repeats=3
            )
            rows.append(
                {
                    "file": title,
                    "result": read_or_refuse(path),
                    "lm.read (s)": ours,
                    "csv or openpyxl (s)": bare,
                    "ratio": ours / bare,
                }
            )
    show("Reading tables", rows)


if __name__ == "__main__":
    main()
