"""Fills the tables of the README and the manual from benchmarks/results/. Run it as `python docs/tables.py`.

A table stands between `<!-- results: NAME -->` and `<!-- end -->`, and is made from NAME.csv. To show a part, give a
mapping, as in `{name: NAME, rows: [auto], columns: [method, gap (%)]}`. Rows go by their first cells.
"""

import re
from pathlib import Path

import pandas as pd
import yaml

from lightning_magnet.reports.tables import SPREAD, ResultTable

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RESULTS = ROOT / "benchmarks" / "results"
BLOCK = re.compile(r"^(<!-- results: ([^\n]*) -->\n).*?^(<!-- end -->)", re.MULTILINE | re.DOTALL)


def table(name: str, rows: list[str] | None = None, columns: list[str] | None = None) -> str:
    data = pd.read_csv(RESULTS / f"{name}.csv", keep_default_na=False, na_values=[""])
    data = data.rename(columns=lambda heading: re.sub(" ci95$", SPREAD, heading))
    if rows is not None:
        data = data.set_index(data.columns[0]).loc[rows].reset_index()
    if columns is not None:
        data = data[[*columns, *(column + SPREAD for column in columns if column + SPREAD in data)]]
    shown = ResultTable(name, "", data)
    lines = ["| " + " | ".join(row) + " |\n" for row in [shown.headings, *shown.cells]]
    lines.insert(1, "|---" * len(shown.headings) + "|\n")
    return "".join(lines)


def filled(text: str) -> str:
    def block(match: re.Match[str]) -> str:
        wanted = yaml.safe_load(match[2])
        return match[1] + (table(**wanted) if isinstance(wanted, dict) else table(wanted)) + match[3]

    return BLOCK.sub(block, text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page.read_text()))
