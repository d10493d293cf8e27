"""Rows of a table of robots that may be no robots: remarks, and the headings of sections."""

from collections.abc import Sequence

import numpy as np

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells import as_text
from lightning_magnet.files.headings import names_a_robot, words_of
from lightning_magnet.files.hints import fold, listed, option
from lightning_magnet.files.table import Table


def refuse_strays(table: Table, others: Sequence[Table]) -> None:
    """A row with nothing but a name is a robot if it is named as the rest are, or if one of the `others` names it."""
    names = table["robot"].texts()
    details = [column.filled for key, column in table.columns.items() if key != "robot" and column.filled.any()]
    is_described = np.any(details, axis=0) if details else np.zeros(len(table), np.bool_)
    known = _named_elsewhere(table, others)
    is_sure = is_described | np.array([fold(name) in known or names_a_robot(name) for name in names], np.bool_)
    models = [name for name, sure in zip(names, is_sure) if sure] or names[:1]
    patterns = [_words(name) for name in models]
    longest = max([1, *map(len, patterns)]) + (not details)
    always_filled = sum(bool(filled[is_described].all()) for filled in details)
    are_plain = all(map(names_a_robot, models))
    is_set_apart = np.diff(table.row_numbers, prepend=table.row_numbers[:1]) > 1
    strays = []
    for row in np.flatnonzero(~is_sure).tolist():
        words = _words(names[row])
        if not words or words in patterns:
            continue
        is_heading = names[row].endswith(":") or (names[row].endswith("s") and are_plain and bool(details))
        is_heading |= names_a_robot(names[row].removesuffix("s"))
        is_heading |= are_plain and names[row].isupper() and len(words[0]) > 4 and names[row].isalpha()
        is_unlike = len(words) > longest or (len(words) > 1 and len(models) > 1 and not any(patterns))
        if is_unlike or always_filled > 1 or is_heading or (is_set_apart[row] and (are_plain or len(words) > 1)):
            strays.append(row)
    if strays:
        labels = [names[row] for row in strays]
        raise InputError(
            f"{table.place(strays[0])}: {listed(labels)} would be read as naming robots, but may be remarks or "
            f"headings. To do without such rows, add {option('--ignore', labels)}. "
            f"For any that are robots, add {option('--robots', labels)} instead."
        )


def _words(name: str) -> list[str]:
    """Less the numbers and letters that tell one of a series from another."""
    return [stem for word in words_of(name) if len(stem := word.rstrip("0123456789")) > 1]


def _named_elsewhere(table: Table, others: Sequence[Table]) -> set[str]:
    names = [*table.hints.robots]
    for other in others:
        names += [name for column in other.others for name in (column.heading.name, column.heading.text)]
        if other is not table and "robot" in other:
            names += map(as_text, other["robot"].values)
    return set(map(fold, names))
