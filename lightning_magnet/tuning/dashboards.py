"""The W&B views of training runs and of sweeps, as code."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from lightning_magnet.core.errors import InputError
from lightning_magnet.training.config import WandbConfig
from lightning_magnet.training.tracking.wandb_logger import STEP
from lightning_magnet.training.tracking.wandb_settings import project_of, resolve_mode
from lightning_magnet.tuning.config import Sweep

if TYPE_CHECKING:
    from wandb_workspaces.reports.v2 import CustomChart
    from wandb_workspaces.reports.v2.interface import PanelTypes
    from wandb_workspaces.workspaces import Workspace

_TRAINING = ("train/loss", "train/learning_rate", "train/gradient_norm", "train/problems_per_second")
_VALIDATION = ("val/gap", "val/solved", "val/loss")


def workspaces(entity: str, project: str, sweep: Sweep) -> "list[Workspace]":
    """The sweep's view shows its trials alone, and has an axis for each key of its space."""
    try:
        import wandb_workspaces.reports.v2 as panels
        import wandb_workspaces.workspaces as views
    except ImportError:
        raise InputError("dashboards need the 'dashboards' extra: pip install '.[dashboards]'.") from None

    def by_size(measure: str, title: str) -> "CustomChart":
        chart = panels.CustomChart.from_table("test/by_size", {"label": "size", "value": measure}, {"title": title})
        chart.chart_name = "wandb/bar/v0"
        return chart

    def view(name: str, sections: Mapping[str, "list[PanelTypes]"], runs: views.RunsetSettings) -> "Workspace":
        opened = [views.Section(name=title, panels=content, is_open=True) for title, content in sections.items()]
        return views.Workspace(entity=entity, project=project, name=name, sections=opened, runset_settings=runs)

    def curves(*names: str) -> "list[PanelTypes]":
        return [panels.LinePlot(title=name, x=STEP, y=[name]) for name in names]

    monitor = sweep.base.monitored
    gap, seconds = panels.SummaryMetric(monitor.metric), panels.SummaryMetric("val_seconds")
    shown: list[panels.Config | panels.SummaryMetric] = [
        *(panels.Config(parameter.key) for parameter in sweep.space),
        gap,
    ]
    axes = [panels.ParallelCoordinatesPlotColumn(metric=metric) for metric in shown]
    training: dict[str, list[PanelTypes]] = {
        "Training": curves(*_TRAINING),
        "Validation": curves(*dict.fromkeys([*_VALIDATION, monitor.key])),
        "Test split": [
            *(panels.BarPlot(title=name, metrics=[name]) for name in ("test_gap", "test_seconds")),
            by_size("gap", "Gap by problem size"),
            by_size("seconds", "Latency by problem size"),
            panels.WeavePanelSummaryTable(table_name="test/problems"),
            panels.MediaBrowser(title="Plans", media_keys=["test/plans"]),
        ],
    }
    trials: dict[str, list[PanelTypes]] = {
        "Trials": [
            *curves(monitor.key),
            panels.ScatterPlot(title=f"{monitor.measure.capitalize()} against inference time", x=seconds, y=gap),
        ],
        "Parameters": [
            panels.ParallelCoordinatesPlot(columns=axes),
            panels.ParameterImportancePlot(with_respect_to=monitor.metric),
        ],
    }
    of_the_sweep = [
        views.Metric("Group") == sweep.base.wandb.group,
        views.Metric("JobType") == sweep.base.wandb.job_type,
    ]
    return [
        view("Training", training, views.RunsetSettings()),
        view(f"Sweep {sweep.config.study}", trials, views.RunsetSettings(filters=of_the_sweep)),
    ]


def publish(entity: str, project: str | None, sweep: Sweep) -> list[str]:
    """Save the views in a W&B project, and return their addresses. Each call makes new views."""
    config = WandbConfig(mode="online", project=project or sweep.base.wandb.project)
    resolve_mode(config)
    return [workspace.save().url for workspace in workspaces(entity, project_of(config), sweep)]
