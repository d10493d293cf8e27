"""The W&B views of training runs and of sweeps, as code."""

from typing import Any

from lightning_magnet.core.errors import InputError
from lightning_magnet.training.config import WandbConfig
from lightning_magnet.training.tracking import resolve_mode

TUNED = (
    "model.backbone",
    "model.hidden_size",
    "model.depth",
    "model.dropout",
    "model.pruning_factor",
    "model.l1_weight",
    "optimizer.learning_rate",
)


def workspaces(entity: str, project: str) -> list[Any]:
    try:
        import wandb_workspaces.reports.v2 as panels
        import wandb_workspaces.workspaces as views
    except ImportError:
        raise InputError("dashboards need the 'dashboards' extra: pip install '.[dashboards]'.") from None

    def by_size(measure: str, title: str) -> Any:
        chart = panels.CustomChart.from_table("test/by_size", {"label": "size", "value": measure}, {"title": title})
        chart.chart_name = "wandb/bar/v0"
        return chart

    def view(name: str, sections: dict[str, list[Any]]) -> Any:
        opened = [views.Section(name=title, panels=content, is_open=True) for title, content in sections.items()]
        return views.Workspace(entity=entity, project=project, name=name, sections=opened)

    curves = [panels.LinePlot(title=name, x="epoch", y=[name]) for name in ("train/loss", "val/gap", "val/solved")]
    gap, seconds = panels.SummaryMetric("val_gap"), panels.SummaryMetric("val_seconds")
    shown: list[Any] = [*map(panels.Config, TUNED), gap]
    axes = [panels.ParallelCoordinatesPlotColumn(metric=metric) for metric in shown]
    training = {
        "Curves": curves,
        "Test split": [
            *(panels.BarPlot(title=name, metrics=[name]) for name in ("test_gap", "test_seconds")),
            by_size("gap", "Gap by problem size"),
            by_size("seconds", "Latency by problem size"),
            panels.WeavePanelSummaryTable(table_name="test/problems"),
            panels.MediaBrowser(title="Plans", media_keys=["test/plans"]),
        ],
    }
    sweep = {
        "Trials": [curves[1], panels.ScatterPlot(title="Gap against inference time", x=seconds, y=gap)],
        "Parameters": [
            panels.ParallelCoordinatesPlot(columns=axes),
            panels.ParameterImportancePlot(with_respect_to="val_gap"),
        ],
    }
    return [view("Training", training), view("Sweep", sweep)]


def publish(entity: str, project: str) -> list[str]:
    """Save the views in a W&B project, and return their addresses. Each call makes new views."""
    resolve_mode(WandbConfig(mode="online"))
    return [workspace.save().url for workspace in workspaces(entity, project)]
