"""Rows that may be about the fleet: headings and remarks among the robots, and robots' figures among the tasks."""

import re
from collections.abc import Sequence

import numpy as np

from lightning_magnet.files.cells import units
from lightning_magnet.files.cells.headings import COUNTED, names_a_robot, parse_heading, untagged
from lightning_magnet.files.cells.values import as_text
from lightning_magnet.files.tables.table import Table
from lightning_magnet.files.text import fold
from lightning_magnet.scheduling.formats.layouts import ROBOTS

FIGURES = ("battery", "capacity", "payload", "range", "endurance", "cost", "rate", "efficiency", "utilisation")
_FIGURE = re.compile(
    rf"((max|min|top|hourly)[a-z]*_)?({'|'.join(FIGURES)})(_(level|life|limit|capacity|%|per\w*))?|[a-z]+_time"
    r"|(max|min)(imum)?"
)


def doubt_figures(table: Table) -> None:
    """Under a column per robot, a row such as "Speed" or "Lift (kg)" may be about the robots, and be no task."""
    robots = {column.heading.name for column in table.others if names_a_robot(column.heading.name)}

    def is_figure(name: str) -> bool:
        if name[-1:].isdigit():
            return name in robots
        heading = parse_heading(name)
        has_unit = name.endswith((")", "]")) and units.symbol(heading.unit) not in (None, "d", "in")
        is_column = not ROBOTS.place_columns([heading]).keys().isdisjoint(("speed", "available", "shift_end", "shift"))
        return has_unit or is_column or name in robots or bool(_FIGURE.fullmatch(heading.key))

    # Whatever has a deadline, a place or a predecessor is a task.
    is_task = np.sum([column.filled for column in table.columns.values()], axis=0) > 1
    rows = [row for row, name in enumerate(table["task"].texts()) if not is_task[row] and is_figure(name)]
    table.doubt_rows(
        rows, "task", "would be read as naming tasks, but may head figures about the robots.", "they are tasks"
    )


def doubt_strays(table: Table, others: Sequence[Table]) -> None:
    """A row with nothing but a name is a robot if it is written as the sure ones are, or if the `others` name it."""
    names = table["robot"].texts()
    details = np.array([column.filled for key, column in table.columns.items() if key != "robot"], np.bool_)
    details = details.reshape(-1, len(table))
    is_described = np.count_nonzero(details, axis=0) > 0
    known = _named_elsewhere(others) | set(map(fold, table.hints.robots))
    sure = {
        name for name, described in zip(names, is_described) if described or fold(name) in known or names_a_robot(name)
    }
    stems = [untagged(name) for name in sure]
    longest = max(map(len, stems)) if sure else 2
    # Where every other robot has, say, a speed and a home, a row with neither is none.
    is_lacking = is_described.any() and np.count_nonzero(details[:, is_described].all(axis=1)) > 1

    def is_stray(name: str) -> bool:
        if name in sure or untagged(name) in stems:
            return False
        words = untagged(name)
        is_heading = name.endswith(":") or not {*COUNTED, "fleet"}.isdisjoint(words)
        is_heading |= names_a_robot(name.lower().removesuffix("s"))
        is_capitalised = not any(word[0].islower() for word in name.split())
        is_name = len(words) <= longest or (len(words) <= 3 and (is_capitalised or names_a_robot(f"{words[0]} 1")))
        is_aside = name.islower() and bool(sure) and not any(map(str.islower, sure))
        return bool(is_heading or is_aside or is_lacking or not is_name)

    rows = [row for row, name in enumerate(names) if name and is_stray(name)]
    table.doubt_rows(
        rows, "robot", "would be read as naming robots, but may be remarks or headings.", "they are robots"
    )


def _named_elsewhere(tables: Sequence[Table]) -> set[str]:
    names = []
    for table in tables:
        names += [
            name for column in (*table.others, *table.empty) for name in (column.heading.name, column.heading.text)
        ]
        names += map(as_text, table["robot"].values) if "robot" in table else ()
    return set(map(fold, names))
