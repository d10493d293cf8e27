"""What the tasks have to be carried, and how much the robots carry, in one unit."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.files.cells import units
from lightning_magnet.files.tables.amounts import Amounts, common_unit
from lightning_magnet.files.tables.table import Table
from lightning_magnet.scheduling.formats.facts import Facts, names_in
from lightning_magnet.scheduling.formats.tables.transport import Ends

_MASSES = ("g", "kg", "t", "lb", "lbs")


def read_loads(listed: Facts, ends: Ends, robots: Facts, pairs: Sequence[Table]) -> dict[str, Any]:
    """A problem's `payload`, `shipments` and `deliveries`. `pairs` are the tables that name two tasks for each load."""
    of_pairs = [Amounts.of(table, table["load"], "load") for table in pairs]
    unit = _load_unit([*(fact.amounts for fact in (*robots.among("payload"), *listed.among("load"))), *of_pairs])
    load = np.full(len(listed), np.nan)
    for fact in listed.among("load"):
        load = fact.numbers(fact.amounts.to(unit))
    payload = None
    for fact in robots.among("payload"):
        if fact.column.heading.key == "capacity" and "load" not in listed and not pairs:
            fact.refuse(
                "would be what each robot can carry, but no task has a 'Load'. A battery's goes under 'Battery'."
            )
        payload = [None if np.isnan(most) else most for most in fact.numbers(fact.amounts.to(unit)).tolist()]
        for task in np.flatnonzero(ends.is_job & np.isnan(load))[:1].tolist():
            raise InputError(
                f"{listed.place_of(task)}: the robots have payloads, but the job {listed.names[task]!r} has no "
                "'Load'. Give it one, or 0 if it takes no room."
            )
    rows = list(zip(ends.first.tolist(), ends.last.tolist(), np.nan_to_num(load).tolist()))
    shipments = [{"pickup": first, "dropoff": last, "load": each} for first, last, each in rows if first != last]
    for table, amounts in zip(pairs, of_pairs):
        named = zip(names_in(table, "pickup_task"), names_in(table, "dropoff_task"), amounts.to(unit).tolist())
        for row, (pickup, dropoff, each) in enumerate(named):
            with located(table.place(row)):
                if np.isnan(each):
                    raise InputError("load is empty. Give one, or 0 if it takes no room.")
                shipments.append(
                    {"pickup": ends.tasks.index(pickup), "dropoff": ends.tasks.index(dropoff), "load": each}
                )
    deliveries = [{"task": first, "load": each} for first, last, each in rows if first == last and each]
    return {"payload": payload, "shipments": shipments, "deliveries": deliveries}


def _load_unit(columns: Sequence[Amounts]) -> str:
    """Masses are converted. Any other unit, such as "totes", must be the same throughout."""
    first = common_unit(columns, "Put the unit in the heading, as in '(kg)'.")
    for amounts in columns:
        heading = amounts.column.heading.text
        for unit in filter(None, amounts.units):
            if unit not in (*_MASSES, *units.LENGTH) and units.symbol(unit) is not None:
                is_a_battery = amounts.what == "payload" and unit in ("Wh", "kWh", "Ah", "mAh", *units.TIME)
                advice = "If it is the battery's, head it 'Battery'." if is_a_battery else "Use one such as kg."
                amounts.table.origin.refuse(f"{heading!r} is in {unit}, which is no unit of a load. {advice}")
            if unit != first and not {unit, first} <= set(_MASSES):
                amounts.table.origin.refuse(
                    f"{heading!r} is in {unit}, but other loads are in {first}. Only g, kg, t and lb can be mixed."
                )
    return first
