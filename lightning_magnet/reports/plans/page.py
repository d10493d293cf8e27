"""A plan as one self-contained page, with Plotly's charts and the report's tables."""

import html
from collections.abc import Sequence
from pathlib import Path

from lightning_magnet.core.arrays import Names
from lightning_magnet.files.plans.presentation import Charts, ReportTable, shown
from lightning_magnet.files.replacing import write_text
from lightning_magnet.files.sheets.names import SUMMARY_SHEET
from lightning_magnet.files.writing import printable

# Okabe and Ito's colours less black, which marks the time, and three more.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#8C6D31", "#7B3294", "#999933", "#44AA99")
WARNING = "#D55E00"
LAYOUT: dict[str, object] = {
    "font": {"family": "system-ui, sans-serif", "size": 12},
    "margin": {"l": 50, "r": 20, "t": 75, "b": 45},  # at the top, a row for the toolbar and two for the legend
    "hovermode": "closest",
    "hoverlabel": {"align": "left", "bgcolor": "white"},
}
_MOST_ROWS = 5000
_MOST_LABELS = 40
_HERE = Path(__file__).parent


def chart_text(text: object) -> str:
    """Users' text for a chart. Plotly would read tags in it."""
    return html.escape(printable(str(text)), quote=False)


def hover_text(title: object, details: Sequence[tuple[str, object]]) -> str:
    """A title, and a line for each detail that is not None."""
    lines = [f"{chart_text(name)}: {chart_text(shown(value))}" for name, value in details if value is not None]
    return "<br>".join([f"<b>{chart_text(title)}</b>", *lines])


def name_axis(names: Names, downwards: bool = False) -> dict[str, object]:
    """An axis with a place for each name, and labels for as many as fit."""
    labelled = range(0, names.count, 1 + names.count // (_MOST_LABELS + 1))
    ends = [-0.6, names.count - 0.4]
    return {
        "tickvals": list(labelled),
        "ticktext": [chart_text(str(names[at])[:30]) for at in labelled],
        "range": ends[::-1] if downwards else ends,
        "zeroline": False,
        "automargin": True,
    }


def write_page(path: Path, charts: Charts, tables: Sequence[ReportTable]) -> None:
    from jinja2 import Environment
    from plotly.offline import get_plotlyjs

    template = Environment(autoescape=True).from_string((_HERE / "page.html").read_text(encoding="utf-8"))
    page = template.render(
        title=path.stem,
        summary=next(table for table in tables if table.title == SUMMARY_SHEET),
        tables=[table for table in tables if table.title != SUMMARY_SHEET],
        most_rows=_MOST_ROWS,
        shown=lambda cell: printable(shown(cell)),
        charts=charts,
        plotly=get_plotlyjs() if charts.figures else "",
        script=(_HERE / "page.js").read_text(encoding="utf-8"),
    )
    write_text(path, page)
