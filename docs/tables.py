"""Fills the tables of the README and the manual from benchmarks/results/. Run it as `python docs/tables.py`.

A table stands between `<!-- results: NAME -->` and `<!-- end -->`, and is made from NAME.csv. To show a part, give a
mapping, as in `{name: NAME, rows: [auto], columns: [method, gap (%)]}`. Rows go by their first cells. To give
them plainer names too, write `rows: {auto: our search}`.
"""

import re
from pathlib import Path

import pandas as pd
import yaml

from lightning_magnet.reports.tables import SPREAD, ResultTable

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "docs" / "results.md"]
RESULTS = ROOT / "benchmarks" / "results"
BLOCK = re.compile(r"^(<!-- results: ([^\n]*) -->\n).*?^(<!-- end -->)", re.MULTILINE | re.DOTALL)
PLAINER = {
    "dispatch, in that time": "dispatch, given the time of one pass",
    "dispatch, in the time of 64": "dispatch, given the time of 64 samples",
    "auto, in the time of 64": "auto, given the time of 64 samples",
}


def table(name: str, rows: list[str] | dict[str, str] | None = None, columns: list[str] | None = None) -> str:
    data = pd.read_csv(RESULTS / f"{name}.csv", keep_default_na=False, na_values=[""])
    data = data.rename(columns=lambda heading: re.sub(" ci95$", SPREAD, heading))
    data = data.replace("^'-", "-", regex=True)  # the apostrophe only keeps spreadsheets from running the cell
    if rows is not None:
        data = data.set_index(data.columns[0]).loc[list(rows)].reset_index()
    data = data.replace(rows if isinstance(rows, dict) else PLAINER)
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
