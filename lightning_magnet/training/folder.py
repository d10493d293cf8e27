"""What a run folder holds, and who may write to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.datasets.splits import Splits
from lightning_magnet.files.text import as_object, parse_json, read_text, require_version, write_json
from lightning_magnet.training.config import RunConfig, first_difference, load_config, write_config

VERSION = 1
# Settings that change neither the weights nor the scores.
FREE_KEYS = ("output", "test", "compare_with", "wandb", "data.root", "data.workers", "trainer.enable_progress_bar")
_OUTPUTS = ("metrics.json", "model.json", "model.safetensors", "checkpoints", "report.html")


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.config_file = self.path / "config.yaml"
        self.checkpoints = self.path / "checkpoints"
        self.best_checkpoint, self.last_checkpoint = (self.checkpoints / "best.ckpt", self.checkpoints / "last.ckpt")
        self._metrics_file, self._source_file = self.path / "metrics.json", self.path / "source.json"
        self.seen_file = self.path / "seen.json"

    def config(self) -> RunConfig:
        if not self.config_file.is_file():
            raise InputError(f"{self.path}: there is no config.yaml here. Give the folder of a run.")
        return load_config(self.config_file)

    def require_free_for(self, config: RunConfig) -> None:
        if self.config_file.exists():
            if difference := first_difference(asdict(self.config()), asdict(config), FREE_KEYS):
                raise InputError(
                    f"{self.path} was made with {difference}. Give another output=FOLDER, or delete this one."
                )
            if self._source_file.exists() and self._read(self._source_file)["content"] != config.identity()["content"]:
                raise InputError(
                    f"{config.data.source} has changed since {self.path} was made. Give another output=FOLDER."
                )
        elif self.path.is_file() or any((self.path / name).exists() for name in _OUTPUTS):
            raise InputError(f"{self.path} holds other results, which would be lost. Give another output=FOLDER.")

    def require_no_run(self) -> None:
        """For reports of other kinds, which would overwrite a run's or a sweep's."""
        if self.config_file.exists() or (self.path / "best.yaml").exists():
            raise InputError(
                f"{self.path} holds a run or a sweep, whose report would be lost. Give another output=FOLDER."
            )

    def write_seen(self, splits: Splits, parents: "list[RunFolder]") -> None:
        seen = {split: [example.digest for example in getattr(splits, split)] for split in ("train", "val")}
        for parent in parents:
            seen = {split: digests + parent.seen(split) for split, digests in seen.items()}
        write_json(self.seen_file, {"version": VERSION} | seen)

    def seen(self, split: str) -> list[str]:
        """Digests of the problems that the model was trained or chosen on."""
        return self._read(self.seen_file)[split]

    def _read(self, path: Path) -> dict[str, Any]:
        with located(path):
            stored = as_object(parse_json(read_text(path)))
            require_version(stored.get("version"), VERSION)
        return stored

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
            if config.data.source is not None:
                write_json(self._source_file, {"version": VERSION, "content": config.identity()["content"]})
            write_config(self.config_file, config)
            yield

    def metrics(self) -> dict[str, Any] | None:
        """The metrics, which are written last and so prove that the run finished."""
        return self._read(self._metrics_file) if self._metrics_file.exists() else None

    def write_metrics(self, metrics: dict[str, Any]) -> None:
        write_json(self._metrics_file, {"version": VERSION} | metrics)
