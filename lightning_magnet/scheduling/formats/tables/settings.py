"""The table of settings, which hold for the whole problem."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells.headings import parse_heading
from lightning_magnet.files.cells.values import as_text
from lightning_magnet.files.tables.hints import suggestion
from lightning_magnet.files.tables.table import Table
from lightning_magnet.scheduling.formats.facts import Fact, names_in
from lightning_magnet.scheduling.formats.layouts import SETTING_NAMES


def read_settings(tables: Sequence[Table]) -> dict[str, Fact]:
    """Each setting that has a value, as a column of one row under the setting's own name.

    Any number of rows may be "As written", each of which does what the option of that name does.
    """
    settings: dict[str, Fact] = {}
    for table in tables:
        for row, label in enumerate(names_in(table, "setting")):
            heading = parse_heading(label)
            name = next(iter(SETTING_NAMES.place_columns([heading])), None)
            if name is None or name in settings:
                trouble = "is not understood" if name is None else "is given twice"
                near = suggestion(heading.key, SETTING_NAMES.known) if name is None else ""
                raise InputError(
                    f"{table.place(row)}: the setting {label!r} {trouble}.{near} "
                    f"To do without it, add {table.to_ignore(row)}."
                )
            if name == "as_written":
                table.hints.vouch_for([as_text(table["value"][row])])
            elif table["value"].filled[row]:
                line = table.select(np.arange(len(table)) == row)
                settings[name] = Fact(line, replace(line["value"], heading=heading), name, [0], 1)
    return settings
