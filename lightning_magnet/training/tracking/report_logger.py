"""An evaluation's record in Weights & Biases: its tables, its figures and its main means."""

import io
from typing import TYPE_CHECKING

from PIL import Image

from lightning_magnet.learning.stored.code_record import release
from lightning_magnet.reports.report import Report
from lightning_magnet.reports.style import picture
from lightning_magnet.training.evaluation_config import EvaluationConfig
from lightning_magnet.training.tracking.wandb_logger import RunLogger
from lightning_magnet.training.tracking.wandb_settings import Mode

if TYPE_CHECKING:
    import wandb


class _ReportLogger(RunLogger):
    def _if_nothing_is_logged(self) -> str:
        return f"Nothing is logged, but the report is whole in {self.folder.path}."

    def log_report(self, report: Report) -> None:
        self._take_a_new_id()  # each evaluation is a W&B run of its own, though its folder is used again
        self._keep_and_send(lambda run: self._log_report(report, run))

    def _log_report(self, report: Report, run: "wandb.Run") -> None:
        import wandb

        tables = {table.name: table.numbers for table in report.tables} | {"records": report.records}
        logged: dict[str, object] = {
            f"tables/{name}": self._table(run, f"tables/{name}", data.astype(object).where(data.notna(), None))
            for name, data in tables.items()
        }
        for chart in report.charts:
            image = Image.open(io.BytesIO(picture(chart.figure, "png")))
            logged[f"figures/{chart.name}"] = wandb.Image(image, caption=chart.title)
        run.log(logged)
        means = report.records.groupby("method", sort=False)[["gap", "solved", "seconds"]].mean()
        for method, row in means.iterrows():
            run.summary.update({f"{measure}/{method}": mean for measure, mean in row.dropna().items()})


def log_report(report: Report, config: EvaluationConfig, mode: Mode) -> None:
    if "job_type" not in config.wandb.model_fields_set:
        config = config.model_copy(update={"wandb": config.wandb.changed(job_type="evaluation")})
    logger = _ReportLogger(config, mode)
    logger.facts = {"release": release()}
    logger.log_report(report)
    logger.close(failed=False)
