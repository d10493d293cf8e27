"""A run's record in Weights & Biases. The names logged here are the same for every model."""

import json
import os
import secrets
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import pandas as pd
from lightning_fabric.loggers.logger import rank_zero_experiment
from pytorch_lightning.loggers import WandbLogger
from pytorch_lightning.loggers.logger import DummyLogger
from pytorch_lightning.utilities import rank_zero_only

from lightning_magnet.core.terminal import say
from lightning_magnet.files.replacing import write_text
from lightning_magnet.files.settings import without_secrets
from lightning_magnet.planning.result import Result
from lightning_magnet.training.config import RunConfig
from lightning_magnet.training.evaluation_config import EvaluationConfig
from lightning_magnet.training.folder import Metrics, RunFolder
from lightning_magnet.training.tracking.wandb_settings import Mode, project_of

if TYPE_CHECKING:
    import wandb

STEP = "trainer/global_step"
STOPPED_EARLY = "stopped-early"
_PICTURES = 3
_LARGEST_PICTURED = 2000  # the product of a problem's two sizes
# Seconds to wait for the server. W&B's own wait at the end of a run has no limit.
_PATIENCE = {"init_timeout": 30.0, "finish_timeout": 300.0}

Message = Callable[["wandb.Run"], object]


class RunLogger(WandbLogger):
    """Lightning's W&B logger for a run folder. It opens its W&B run on first use, which is on rank 0 alone.

    All that is logged is also kept, the curves in a file. So it can be sent again to a new record: after an
    interruption, since W&B cannot resume a run offline, and after a fault of W&B, which never ends a training.
    An offline record refers to nothing outside its own folder, so it can be moved.
    """

    def __init__(self, config: RunConfig | EvaluationConfig, mode: Mode, notify: Callable[[str], None] = say) -> None:
        self.folder = RunFolder(Path(config.output).resolve())
        super().__init__(name=config.wandb.name or self.folder.path.name, save_dir=self.folder.path)
        self.run_config, self.mode = config, mode
        self.facts: dict[str, object] = {}  # for the W&B config, such as the commit
        self.resumed_at: float = float("inf")  # the step from which what was logged earlier is trained again
        self._notify = notify
        self._records = self.folder.path / "wandb"
        self._journal = self._records / "logged.jsonl"
        self._id_file = self.folder.path / "wandb-id"
        self._run: wandb.Run | None = None
        self._has_begun = False
        self._messages: list[Message] = []  # all but the curves
        self._faults = 0

    @property
    @rank_zero_experiment
    def experiment(self) -> "wandb.Run":
        """W&B's run, or where none can be opened, Lightning's stand-in that takes any call."""
        self._begin()
        return self._run or cast("wandb.Run", DummyLogger().experiment)

    # Keeping a record whole

    def _begin(self) -> None:
        if self._has_begun:
            return
        self._has_begun = True
        earlier = [row for row in self._curves() if row[STEP] < self.resumed_at]
        write_text(self._journal, "".join(f"{json.dumps(row)}\n" for row in earlier))
        if not self._id_file.exists():
            self._take_a_new_id()
        self.folder.unlogged.touch()
        self._open()

    def _curves(self) -> list[dict[str, float]]:
        lines = self._journal.read_text().split("\n") if self._journal.exists() else [""]
        return [json.loads(line) for line in lines[:-1]]  # the last is empty, or was cut off by a kill

    def _take_a_new_id(self) -> None:
        write_text(self._id_file, secrets.token_hex(6))

    def _open(self) -> None:
        """Start a record, and send it all that it lacks."""
        curves, older = self._curves(), list(self._records.glob("offline-run-*"))
        try:
            self._run = self._experiment = run = self._init()
            run.define_metric(STEP)
            run.define_metric("*", step_metric=STEP, step_sync=False)
            for row in () if run.resumed else curves:
                run.log(row)
            for message in self._messages:
                message(run)
        except Exception as error:  # W&B raises its own errors, and those of its sockets and futures
            self._recover(error)
            return
        # The new record holds all that these did, and `wandb sync` would upload each of them.
        for path in older:
            if not Path(run.dir).is_relative_to(path):
                (self._records / "superseded").mkdir(exist_ok=True)
                path.rename(self._records / "superseded" / f"{path.name}-{secrets.token_hex(2)}")

    def _init(self) -> "wandb.Run":
        import wandb

        names, online = self.run_config.wandb, self.mode == "online"
        settings: dict[str, object] = {
            "mode": self.mode,
            "silent": True,
            "console": "off",
            "x_disable_meta": True,  # or it records the command line, where a database password can stand
            "disable_git": True,  # and the remote's address; the commit is among the facts
            "save_code": False,
            "x_save_requirements": False,
            "finish_timeout_raises": True,
        }
        settings |= {name: value for name, value in _PATIENCE.items() if f"WANDB_{name.upper()}" not in os.environ}
        if not online:
            settings |= {"x_disable_stats": True, "x_disable_machine_info": True}
        return wandb.init(
            id=self._id_file.read_text().strip(),
            name=names.name or self.folder.path.name,
            project=project_of(names),
            entity=names.entity,
            group=names.group,
            tags=names.tags or None,
            job_type=names.job_type,
            dir=self.folder.path,
            config=without_secrets(self.run_config) | self.facts,
            resume="allow" if online else None,
            reinit="create_new",
            settings=wandb.Settings(**settings),  # type: ignore[arg-type]
        )

    def _send(self, message: Message) -> None:
        if self._run is not None:
            try:
                message(self._run)
            except Exception as error:
                self._recover(error)

    def _recover(self, error: Exception) -> None:
        """Go on in a new record. It has a new id, since the server may hold part of the old one, or have deleted it."""
        fault = f"W&B failed ({type(error).__name__}: {' '.join(str(error).split())})."
        broken, self._run = self._run, None
        if broken is not None and self.mode == "offline":  # an online one would wait for its server
            with suppress(Exception):
                broken.finish(exit_code=1)
        self._faults += 1
        if self.mode == "offline" and self._faults > 1:
            self._notify(f"{fault} {self._if_nothing_is_logged()}")
            return
        if self.mode == "online" and self._faults == 1 and "deleted" in str(error):
            self._notify(f"{fault} This training goes on as a new W&B run.")
        else:
            self.mode = "offline"
            self._notify(f"{fault} It is logged offline. To upload it, run: wandb sync {self._records}/offline-run-*")
        self._take_a_new_id()
        self._open()

    def _if_nothing_is_logged(self) -> str:
        again = f"magnet train {self.folder.config_file}"
        return f"Training goes on, and its curves are kept. To log them later, run: {again}"

    def _keep_and_send(self, message: Message) -> None:
        self._begin()
        self._messages.append(message)
        self._send(message)

    def close(self, failed: bool) -> None:
        while self._run is not None:
            run = self._run
            self._send(lambda run: run.finish(exit_code=int(failed)))
            if self._run is run:
                self._run = None
                self.folder.unlogged.unlink(missing_ok=True)

    # What is logged

    def log_hyperparams(self, params: object) -> None:
        """The run's config already holds them all."""

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self._begin()
        row = {**metrics, STEP: step or 0}
        with self._journal.open("a") as journal:
            print(json.dumps(row), file=journal)
        self._send(lambda run: run.log(row))

    def log_split(self, split: str, records: pd.DataFrame) -> None:
        self._keep_and_send(partial(self._log_tables, split, records))

    def _table(self, run: "wandb.Run", key: str, data: pd.DataFrame) -> "wandb.Table":
        import wandb

        made = wandb.Table(dataframe=data, allow_mixed_types=True)
        if self.mode == "offline":  # an unbound table becomes an artifact, which is staged under an absolute path
            made.bind_to_run(run, key, "summary")
        return made

    def _log_tables(self, split: str, records: pd.DataFrame, run: "wandb.Run") -> None:
        import wandb

        table = partial(self._table, run)
        by_size = records.groupby("size", sort=False)[["gap", "seconds"]].mean().reset_index()
        tables = {f"{split}/problems": records, f"{split}/by_size": by_size}
        logged: dict[str, object] = {key: table(key, data) for key, data in tables.items()}
        for measure, title in (("gap", "Gap by problem size"), ("seconds", "Latency by problem size")):
            key = f"{split}/{measure}_by_size"
            logged[key] = wandb.plot.bar(table(f"{key}_table", by_size), "size", measure, title=title)
        run.log(logged)

    def log_plans(self, split: str, results: Sequence[Result]) -> None:
        import wandb

        from lightning_magnet.reports.style import render_plan

        small = [each for each in results if each.problem.shape[0] * each.problem.shape[1] <= _LARGEST_PICTURED]
        drawn = [each for each in small if each.plan is not None and each.family.formats.draw is not None]
        if pictures := [render_plan(each) for each in drawn[:_PICTURES]]:
            self._keep_and_send(lambda run: run.log({f"{split}/plans": [wandb.Image(each) for each in pictures]}))

    def log_outcome(self, metrics: Metrics, model_files: Sequence[Path]) -> None:
        self._keep_and_send(partial(self._log_outcome, metrics, model_files))

    def _log_outcome(self, metrics: Metrics, model_files: Sequence[Path], run: "wandb.Run") -> None:
        import wandb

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
