"""The look of every figure, and how one is saved."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib as mpl
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from lightning_magnet.core.arrays import Names
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.problem import PlanT, ProblemT
from lightning_magnet.files.replacing import replacing
from lightning_magnet.files.writing import printable
from lightning_magnet.planning.result import Result

# Okabe and Ito's colours, which stay apart for colour-blind readers, and three more.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31", "#7B3294", "#888888")
MARKERS = "osD^vPX*<>"
LABELLED = 40  # the most names along one axis

_SETTINGS = mpl.RcParams(
    {
        "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.grid": True,
        "grid.alpha": 0.3,
        "font.size": 10,
        "legend.frameon": False,
        "figure.constrained_layout.use": True,
        "pdf.fonttype": 42,
        "text.parse_math": False,  # a name such as $x$ is text
    }
)


@contextmanager
def style() -> Iterator[None]:
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def name_ticks(axis: Axis, names: Names) -> None:
    """Label an axis with users' names: all of them, or evenly spaced ones where they would not fit."""
    shown = range(0, names.count, 1 + names.count // (LABELLED + 1))
    labels = [shortened(str(names[at])) for at in shown]
    slanted = isinstance(axis, XAxis) and max(map(len, labels), default=0) > 3
    if slanted:
        axis.set_ticks(shown, labels, rotation=40, ha="right", rotation_mode="anchor")
    else:
        axis.set_ticks(shown, labels)


def shortened(name: str, room: int = 28) -> str:
    name = printable(name)
    return name if len(name) <= room else name[: room - 1] + "…"


@style()
def picture(figure: Figure, kind: str, dpi: int = 150) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=dpi)
    return buffer.getvalue()


@style()
def plan_figure(result: Result[ProblemT, PlanT]) -> Figure:
    if result.family.formats.draw is None or result.plan is None:
        raise InputError(f"there is no picture of this {result.family.name} result.")
    return result.family.formats.draw(result.problem, result.plan)


def render_plan(result: Result[ProblemT, PlanT]) -> Image.Image:
    """A picture of one size for any plan, as W&B's galleries need."""
    return ImageOps.pad(Image.open(io.BytesIO(picture(plan_figure(result), "png", 90))), (1000, 640), color="white")


def save_plan_figure(result: Result[ProblemT, PlanT], path: Path) -> None:
    with replacing(path) as partial:
        partial.write_bytes(picture(plan_figure(result), path.suffix.lower()[1:]))
