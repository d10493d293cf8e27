"""A run's record in Weights & Biases. The names logged here are the same for every model."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.result import Result
from lightning_magnet.reports.style import render_plan
from lightning_magnet.training.config import RunConfig, WandbConfig

_PICTURES = 3
_LARGEST_PICTURED = 2000  # the product of a problem's two sizes


def resolve_mode(config: WandbConfig) -> str:
    """The mode to run in. Online without a key is refused here, since W&B would only fail once training began."""
    mode = config.mode or os.environ.get("WANDB_MODE") or "offline"
    mode = {"dryrun": "offline", "run": "online"}.get(mode, mode)
    require_known("W&B mode", mode, ("offline", "online", "disabled"))
    if mode == "online" and not _has_key():
        raise InputError(
            "W&B is set to online, but has no key. Run `wandb login`, set WANDB_API_KEY, or use wandb.mode=offline."
        )
    return mode


def _has_key() -> bool:
    from requests.utils import get_netrc_auth

    stored = get_netrc_auth(os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai"))
    return bool(os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE") or stored)


class Tracker:
    """Opens its W&B run on first use, which is on rank 0 alone."""

    def __init__(self, config: RunConfig) -> None:
        self.config, self.mode = config, resolve_mode(config.wandb)
        self.folder = Path(config.output).resolve()
        self._run: Any = None
        self._epochs_logged = 0

    @property
    def run(self) -> Any:
        if self._run is None:
            self._run = self._open()
        return self._run

    def _open(self) -> Any:
        # Artifacts are staged in the run folder, so that an offline run can be moved and synced elsewhere.
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        os.environ["WANDB_DATA_DIR"] = str(self.folder / "wandb")
        import wandb

        id_file = self.folder / "wandb-id"
        if not id_file.exists():
            id_file.write_text(hashlib.sha256(os.urandom(16)).hexdigest()[:12])
        # W&B would otherwise record the command line, where a database password can stand.
        private = {"x_disable_meta": True, "x_disable_machine_info": True, "disable_git": True, "console": "off"}
        offline = {"x_disable_stats": True} if self.mode == "offline" else {"resume": "allow"}
        names = {key: value for key, value in asdict(self.config.wandb).items() if key != "mode"}
        run = wandb.init(
            **names,
            id=id_file.read_text().strip(),
            name=self.folder.name,
            dir=self.folder,
            config=asdict(self.config),
            reinit="create_new",
            settings=wandb.Settings(mode=self.mode, silent=True, **private, **offline),  # type: ignore[arg-type]
        )
        run.define_metric("*", step_metric="epoch", step_sync=False)
        self._epochs_logged = run.step if run.resumed else 0
        return run

    def log_epochs(self, history: list[dict[str, float]]) -> None:
        """An offline run cannot be resumed, so after an interruption the earlier epochs are logged again."""
        if self.mode != "disabled":
            run = self.run
            for epoch in history[self._epochs_logged :]:
                run.log(epoch)
            self._epochs_logged = len(history)

    def log_split(self, split: str, records: pd.DataFrame, results: Sequence[Result]) -> None:
        if self.mode == "disabled":
            return
        run = self.run
        import wandb

        by_size = (
            records.groupby("size", sort=False).agg(gap=("gap", "mean"), seconds=("seconds", "mean")).reset_index()
        )
        table = wandb.Table(dataframe=by_size)
        drawn = [
            r for r in results if r.plan is not None and r.problem.shape[0] * r.problem.shape[1] <= _LARGEST_PICTURED
        ]
        run.log(
            {
                f"{split}/problems": wandb.Table(dataframe=records),
                f"{split}/by_size": wandb.Table(dataframe=by_size),
                f"{split}/gap_by_size": wandb.plot.bar(table, "size", "gap", title="Gap by problem size"),
                f"{split}/seconds_by_size": wandb.plot.bar(table, "size", "seconds", title="Latency by problem size"),
                **(
                    {f"{split}/plans": [wandb.Image(render_plan(result)) for result in drawn[:_PICTURES]]}
                    if drawn
                    else {}
                ),
            }
        )

    def log_outcome(self, metrics: dict[str, Any], files: Sequence[Path]) -> None:
        if self.mode == "disabled":
            return
        run = self.run
        import wandb

        run.summary.update(metrics)
        artifact = wandb.Artifact(f"model-{run.id}", type="model", metadata=metrics)
        for path in files:
            artifact.add_file(str(path))
        run.log_artifact(artifact, aliases=["best"])

    def __enter__(self) -> "Tracker":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._run is not None:
            self._run.finish(exit_code=int(error is not None))
