"""Printing a result."""

import json
from collections.abc import Iterable

from lightning_magnet.cli.watching import number
from lightning_magnet.core.result import Result, Status
from lightning_magnet.files.writing import print_table, printable
from lightning_magnet.reports.saving import plan_table


def print_list(lines: Iterable[str]) -> None:
    for line in lines:
        print(f"  - {printable(line)}")


def print_result(result: Result, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
        return
    if result.plan is not None:
        headings, rows = plan_table(result)
        cells = [[f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in map(_tidy, row)] for row in rows]
        names = result.family.formats.plan_layout.text
        print_table(_headline(result), headings, cells, [heading not in names for heading in headings])
    elif result.status is Status.INFEASIBLE:
        print("infeasible: these cannot all hold")
        print_list(result.conflict)
    else:
        print(f"unknown: {result.method} found no plan, though there may be one. {_advice(result.method)}")
    if result.notes:
        print("Note:")
        print_list(result.notes)


def _tidy(cell: object) -> object:
    """Without the last digits of a sum's rounding."""
    return float(f"{cell:.12g}") if isinstance(cell, float) and abs(cell) < 1e6 else cell


def _advice(method: str) -> str:
    if method == "auto":
        return "Give it a longer --time-limit, or try --method exact."
    return "Give it a longer --time-limit." if method == "exact" else "Try --method auto."


def _headline(result: Result) -> str:
    line = f"{result.status}: {result.family.rules.objective_name} {number(result.objective or 0.0)}"
    if result.bound is not None and result.status is not Status.OPTIMAL:
        line += f", within {result.gap:.2%} of the bound {number(result.bound)}"
    solver = result.method if result.solver == result.method else f"{result.method} on {result.solver}"
    return f"{line} ({solver}, {result.seconds:.3g} s)"
