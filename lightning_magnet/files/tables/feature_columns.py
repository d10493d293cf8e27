"""The columns of a table that the user has named as features, as rows of numbers, and back again."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.feature_rows import rows_as_json
from lightning_magnet.files.cells.values import NO, YES, as_text, is_number, parse_number
from lightning_magnet.files.tables.columns import Column
from lightning_magnet.files.tables.hints import FEATURE_PREFIX
from lightning_magnet.files.tables.table import Table

# A feature's column in its table, and for each row the index of the task, robot or agent that it is about, or -1.
FeatureColumn = tuple[Table, Column, Sequence[int]]


def features_from(columns: Iterable[FeatureColumn], what: str, count: int) -> dict[str, Any]:
    """The arguments `WHAT_features` and `WHAT_feature_names` of a problem, if there are any columns."""
    found: dict[str, FloatArray] = {}
    for table, column, owners in columns:
        for name, numbers in _as_numbers(table, column).items():
            held = found.setdefault(name, np.full(count, np.nan))
            for row, (owner, number) in enumerate(zip(owners, numbers)):
                if owner >= 0 and number is not None:
                    if not np.isnan(held[owner]) and held[owner] != number:
                        table.origin.refuse(
                            f"row {table.row_numbers[row]}: {column.heading.text!r} is not as in an earlier row of "
                            f"this {what}, but a feature has one value for each {what}."
                        )
                    held[owner] = number
    if not found:
        return {}
    return {f"{what}_features": np.stack(list(found.values()), 1), f"{what}_feature_names": list(found)}


def _as_numbers(table: Table, column: Column) -> dict[str, list[float | None]]:
    """Numbers stay, yes and no become 1 and 0, and other words get a column each, such as "Kind=linen"."""
    name = column.heading.text
    texts = table.read(column, as_text)
    words = dict.fromkeys(text for text in texts if text is not None)
    if all(map(is_number, words)) or all(is_number(cell) for cell in column.values[1:]):
        return {name: table.read(column, lambda cell: parse_number(cell, table.mark))}
    if all(word.lower() in YES + NO for word in words):
        empty = None if any(word.lower() in NO for word in words) else 0.0  # or it is a column of marks
        return {name: [empty if text is None else float(text.lower() in YES) for text in texts]}
    _refuse_numbers_among_words(table, name, texts)
    return {
        f"{name}={word}": [None if text is None else float(text.casefold() == word) for text in texts]
        for word in dict.fromkeys(word.casefold() for word in words)
    }


def _refuse_numbers_among_words(table: Table, name: str, texts: Sequence[str | None]) -> None:
    """As words, 45 and 46 would have nothing to do with each other."""
    rows = [(row, text) for row, text in zip(table.row_numbers, texts) if text is not None]
    amounts = [text for _, text in rows if is_number(text.partition(" ")[0])]
    for row, text in rows if amounts else ():
        if not is_number(text):
            table.origin.refuse(
                f"row {row}: the feature {name!r} is {text!r}. Write only numbers in this column, with any unit in "
                f"its heading and an empty cell for unknown. If these are names, begin each with a word, as in "
                f"'{name} {amounts[0].partition(' ')[0]}'."
            )


def feature_columns(rows: FloatArray | None, names: Sequence[str] | None) -> dict[str, Sequence[float | None]]:
    """Under the headings by which they are read with no option."""
    columns = list(zip(*rows_as_json(rows) or ()))
    return {
        f"{FEATURE_PREFIX} {name}": cells
        for name, cells in zip(names or (f"feature {at}" for at in range(len(columns))), columns)
    }
