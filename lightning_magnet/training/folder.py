"""What a run folder holds, and who may write to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lightning_magnet.errors import InputError, located
from lightning_magnet.files.text import as_object, parse_json, read_text, require_version, write_json
from lightning_magnet.training.config import RunConfig, load_config, require_same, write_config

VERSION = 1
# Settings that change neither the weights nor the scores.
FREE_KEYS = ("output", "test", "wandb", "data.root", "data.workers", "trainer.enable_progress_bar")
_OUTPUTS = ("metrics.json", "model.json", "model.safetensors", "checkpoints", "report.html")


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.config_file = self.path / "config.yaml"
        self.checkpoints = self.path / "checkpoints"
        self.best_checkpoint, self.last_checkpoint = self.checkpoints / "best.ckpt", self.checkpoints / "last.ckpt"
        self._metrics_file = self.path / "metrics.json"

    def config(self) -> RunConfig:
        if not self.config_file.is_file():
            raise InputError(f"{self.path}: there is no config.yaml here. Give the folder of a run.")
        return load_config(self.config_file)

    def require_free_for(self, config: RunConfig) -> None:
        if self.config_file.exists():
            require_same(self.path, asdict(self.config()), asdict(config), FREE_KEYS)
        elif self.path.is_file() or any((self.path / name).exists() for name in _OUTPUTS):
            raise InputError(f"{self.path} holds other results, which would be lost. Give another output=FOLDER.")

    @contextmanager
    def claimed(self, config: RunConfig) -> Iterator[None]:
        """Hold the folder for this config, against other commands too."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise InputError(f"{self.path} is in use by another command.") from None
        with held:
            self.require_free_for(config)
            write_config(self.config_file, config)
            yield

    def metrics(self) -> dict[str, Any] | None:
        """The metrics, which are written last and so prove that the run finished."""
        if not self._metrics_file.exists():
            return None
        with located(self._metrics_file):
            metrics = as_object(parse_json(read_text(self._metrics_file)))
            require_version(metrics.get("version"), VERSION)
        return metrics

    def write_metrics(self, metrics: dict[str, Any]) -> None:
        write_json(self._metrics_file, {"version": VERSION} | metrics)
