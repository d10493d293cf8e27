"""A run's record in Weights & Biases. The names logged here are the same for every model."""

import json
import os
import secrets
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast

import pandas as pd
from lightning_fabric.loggers.logger import rank_zero_experiment
from pydantic import ValidationError
from pytorch_lightning.loggers import WandbLogger
from pytorch_lightning.utilities import rank_zero_only

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.result import Result
from lightning_magnet.files.replacing import write_text
from lightning_magnet.files.settings import without_secrets
from lightning_magnet.training.config import RunConfig, WandbConfig
from lightning_magnet.training.folder import Metrics

if TYPE_CHECKING:
    import wandb

STEP = "trainer/global_step"
STOPPED_EARLY = "stopped-early"
_PICTURES = 3
_LARGEST_PICTURED = 2000  # the product of a problem's two sizes

Mode = Literal["offline", "online", "disabled"]


def project_of(config: WandbConfig) -> str:
    return config.project or os.environ.get("WANDB_PROJECT") or "lightning-magnet"


def resolve_mode(config: WandbConfig) -> Mode:
    """The mode to run in. What W&B would refuse only once training had begun is refused here."""
    mode: str = config.mode or os.environ.get("WANDB_MODE") or "offline"
    mode = {"dryrun": "offline", "run": "online"}.get(mode, mode)
    require_known("W&B mode", mode, ("offline", "online", "disabled"))
    if mode == "disabled":
        return "disabled"
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    for key, setting in (("project", {"project": project_of(config)}), ("tags", {"run_tags": tuple(config.tags)})):
        try:
            wandb.Settings.model_validate(setting)
        except (wandb.errors.UsageError, ValueError) as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise InputError(f"wandb.{key}: {cause}") from None
    if mode == "online" and not _has_key():
        raise InputError(
            "W&B is set to online, but has no key. Run `wandb login`, set WANDB_API_KEY, or use wandb.mode=offline."
        )
    return cast(Mode, mode)


def _has_key() -> bool:
    """Asks W&B itself, which knows the host that `wandb login --host` saved."""
    from wandb.sdk import wandb_setup
    from wandb.sdk.lib.wbauth import read_netrc_auth

    settings = wandb_setup.singleton().settings.model_copy()
    settings.update_from_env_vars(dict(os.environ))
    return bool(settings.api_key or settings.identity_token_file or read_netrc_auth(host=settings.base_url))


class RunLogger(WandbLogger):
    """Lightning's W&B logger for a run folder. It opens its W&B run on first use, which is on rank 0 alone.

    W&B cannot resume a run offline, so what is logged is also kept in a file, and logged again after an
    interruption. An offline record refers to nothing outside its own folder, so it can be moved.
    """

    def __init__(self, config: RunConfig, mode: Mode) -> None:
        self.folder = Path(config.output).resolve()
        super().__init__(name=config.wandb.name or self.folder.name, save_dir=self.folder)
        self.run_config, self.mode = config, mode
        self.facts: dict[str, object] = {}  # for the W&B config, such as the commit
        self.resumed_at: float = float("inf")  # the step from which what was logged earlier is trained again
        self._journal = self.folder / "wandb" / "logged.jsonl"
        self._run: wandb.Run | None = None

    @property
    @rank_zero_experiment
    def experiment(self) -> "wandb.Run":
        if self._run is None:
            self._run = self._experiment = self._open()
        return self._run

    def _open(self) -> "wandb.Run":
        import wandb

        id_file, names, online = self.folder / "wandb-id", self.run_config.wandb, self.mode == "online"
        if not id_file.exists():
            write_text(id_file, secrets.token_hex(6))
        settings = wandb.Settings(
            mode=self.mode,
            silent=True,
            console="off",
            x_disable_meta=True,  # or it records the command line, where a database password can stand
            disable_git=True,  # and the remote's address; the commit is among the facts
            save_code=False,
            x_save_requirements=False,
            **({} if online else {"x_disable_stats": True, "x_disable_machine_info": True}),  # type: ignore[arg-type]
        )
        run = wandb.init(
            id=id_file.read_text().strip(),
            name=names.name or self.folder.name,
            project=project_of(names),
            entity=names.entity,
            group=names.group,
            tags=names.tags or None,
            job_type=names.job_type,
            dir=self.folder,
            config=without_secrets(self.run_config) | self.facts,
            resume="allow" if online else None,
            reinit="create_new",
            settings=settings,
        )
        run.define_metric(STEP)
        run.define_metric("*", step_metric=STEP, step_sync=False)
        lines = self._journal.read_text().split("\n")[:-1] if self._journal.exists() else []
        earlier = [line for line in lines if json.loads(line)[STEP] < self.resumed_at]
        write_text(self._journal, "".join(f"{line}\n" for line in earlier))
        for line in () if run.resumed else earlier:
            run.log(json.loads(line))
        return run

    def log_hyperparams(self, params: object) -> None:
        """The run's config already holds them all."""

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        super().log_metrics(metrics, step)
        with self._journal.open("a") as journal:
            print(json.dumps({**metrics, STEP: step or 0}), file=journal)

    def _table(self, key: str, data: pd.DataFrame) -> "wandb.Table":
        import wandb

        table = wandb.Table(dataframe=data)
        if self.mode == "offline":  # an unbound table becomes an artifact, which is staged under an absolute path
            table.bind_to_run(self.experiment, key, "summary")
        return table

    def log_split(self, split: str, records: pd.DataFrame) -> None:
        import wandb

        by_size = records.groupby("size", sort=False)[["gap", "seconds"]].mean().reset_index()
        tables = {f"{split}/problems": records, f"{split}/by_size": by_size}
        logged: dict[str, object] = {key: self._table(key, data) for key, data in tables.items()}
        for measure, title in (("gap", "Gap by problem size"), ("seconds", "Latency by problem size")):
            key = f"{split}/{measure}_by_size"
            logged[key] = wandb.plot.bar(self._table(f"{key}_table", by_size), "size", measure, title=title)
        self.experiment.log(logged)

    def log_plans(self, split: str, results: Sequence[Result]) -> None:
        import wandb

        from lightning_magnet.reports.style import render_plan

        small = [each for each in results if each.problem.shape[0] * each.problem.shape[1] <= _LARGEST_PICTURED]
        drawn = [each for each in small if each.plan is not None and each.family.formats.draw is not None]
        if drawn:
            self.experiment.log({f"{split}/plans": [wandb.Image(render_plan(each)) for each in drawn[:_PICTURES]]})

    def log_outcome(self, metrics: Metrics, model_files: Sequence[Path]) -> None:
        import wandb

        run = self.experiment
        run.summary.update(metrics)
        if metrics.get("stopped_early"):
            run.tags = (*(run.tags or ()), STOPPED_EARLY)
        if self.mode == "offline":
            for path in model_files:
                run.save(shutil.copy(path, run.dir), base_path=run.dir, policy="end")
            return
        artifact = wandb.Artifact(f"model-{run.id}", type="model", metadata=metrics)
        for path in model_files:
            artifact.add_file(str(path))
        run.log_artifact(artifact, aliases=["best"])

    def close(self, failed: bool) -> None:
        if self._run is not None:
            self._run.finish(exit_code=int(failed))
