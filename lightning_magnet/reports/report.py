"""A report: tables and figures, printed, saved one by one, and gathered in a self-contained page."""

import base64
import os
import platform
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata
from itertools import product
from pathlib import Path

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from lightning_magnet.core.errors import require_known
from lightning_magnet.files.replacing import replacing, write_text
from lightning_magnet.files.writing import print_table
from lightning_magnet.reports.style import picture
from lightning_magnet.reports.tables import ResultTable

_PACKAGES = (
    "lightning-magnet",
    "torch",
    "pytorch-lightning",
    "torch-geometric",
    "numpy",
    "numba",
    "highspy",
    "ortools",
    "optuna",
)
_PAGES = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)


@dataclass(frozen=True)
class Chart:
    name: str  # of its files
    title: str
    figure: Figure
    note: str = ""


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """What an evaluation, a sweep or a study found.

    Attributes:
        tables: Each with its `numbers` as a DataFrame, and a `latex()`.
        charts: Each with its Matplotlib `figure`.
        records: Every measurement that the tables summarise.
        folder: Where `report.html` was written.
        outdates: The names of tables and figures that an earlier report of this kind may have left there.
    """

    title: str
    tables: list[ResultTable]
    charts: list[Chart] = field(default_factory=list)
    config: str = ""
    records: pd.DataFrame = field(default_factory=pd.DataFrame)
    folder: Path | None = None
    outdates: Sequence[str] = ()

    def table(self, name: str) -> pd.DataFrame:
        """The numbers of the table whose files are called `name`, such as "results" or "paired"."""
        require_known("table", name, [table.name for table in self.tables])
        return next(table.numbers for table in self.tables if table.name == name)

    def print(self) -> None:
        defined: dict[str, str] = {}  # each term is defined under the first table that uses it
        for table in (table for table in self.tables if table.printed):
            print_table(table.title, table.headings, table.cells, table.numeric)
            terms = [f"  {term}: {meaning}." for term, meaning in table.terms.items() if term not in defined]
            print(*filter(None, [table.note, *terms]), "", sep="\n")
            defined |= table.terms

    def write(self, folder: Path) -> "Report":
        """Write `report.html`, and each table and figure under `report/`."""
        parts, images = folder / "report", []
        for name, ending in product(self.outdates, ("csv", "tex", "pdf", "png")):
            (parts / f"{name}.{ending}").unlink(missing_ok=True)
        for table in self.tables:
            write_text(parts / f"{table.name}.csv", table.csv())
            write_text(parts / f"{table.name}.tex", table.latex())
        if len(self.records):
            write_text(parts / "records.csv", ResultTable("records", "", self.records).csv())
        for chart in self.charts:
            for kind in ("pdf", "png"):
                content = picture(chart.figure, kind)
                with replacing(parts / f"{chart.name}.{kind}") as partial:
                    partial.write_bytes(content)
            images.append(base64.b64encode(content).decode())
        page = _PAGES.get_template("page.html").render(report=self, images=images, setting=setting(), zip=zip)
        write_text(folder / "report.html", page)
        return replace(self, folder=folder)


def _processor() -> str:
    cpu_info = Path("/proc/cpuinfo")
    for line in cpu_info.read_text().splitlines() if cpu_info.exists() else ():
        if "model name" in line:
            return line.partition(":")[2].strip()
    return platform.machine()


def setting() -> dict[str, str]:
    """The hardware and versions that figures were measured with."""
    facts = {"CPU": f"{_processor()}, {os.cpu_count()} cores"}
    if (torch := sys.modules.get("torch")) is not None:
        facts["GPU"] = torch.cuda.get_device_name() if torch.cuda.is_available() else "none"
        facts["torch threads"] = str(torch.get_num_threads())
    facts |= {"system": platform.system(), "Python": platform.python_version()}
    return facts | {name: metadata.version(name) for name in _PACKAGES}
