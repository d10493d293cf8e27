"""What a run folder holds, and who may write to it."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from filelock import Timeout

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.plugins import require_installed
from lightning_magnet.core.processes import file_lock
from lightning_magnet.core.settings import Settings
from lightning_magnet.files.replacing import write_json
from lightning_magnet.files.settings import first_difference, read_settings, without, write_config
from lightning_magnet.files.text import as_object, parse_json, read_text, require_version
from lightning_magnet.learning.stored.code_record import CodeRecord, named
from lightning_magnet.training.config import FREE_KEYS, RunConfig, run_config

VERSION = 1
# A run may go on with other values of these, and with higher ones of the next.
_DEVICE_KEYS = ("trainer.accelerator", "trainer.devices", "trainer.num_nodes", "trainer.strategy")
_LENGTH_KEYS = ("max_epochs", "max_steps")
_OUTPUTS = ("metrics.json", "model.json", "model.safetensors", "report.html")

Metrics = dict[str, Any]  # as metrics.json holds them


class RunFolder:
    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        self.config_file = self.path / "config.yaml"
        self.checkpoints = self.path / "checkpoints"
        self.best_checkpoint = self.checkpoints / "best.ckpt"
        self.last_checkpoint = self.checkpoints / "last.ckpt"
        self.report = self.path / "report.html"
        self.unlogged = self.path / "wandb" / "unfinished"  # is there until a W&B record has been closed
        self._metrics_file = self.path / "metrics.json"
        self._source_file = self.path / "source.json"
        self._seen_file = self.path / "seen.json"

    def config(self) -> RunConfig:
        """The stored config. Any code that it names must be installed, and not have come with the folder."""
        if not self.config_file.is_file():
            raise InputError(f"{self.path}: there is no config.yaml here. Give the folder of a run.")
        settings = read_settings(self.config_file)
        with located(self.config_file):
            stored = RunConfig.of(settings)
            for name in (stored.family, stored.data.solver, *stored.data.problems):
                require_installed(name, self.path)
            return run_config(settings)

    def seed_runs(self) -> "list[RunFolder]":
        """The runs of a training with several seeds, or else this one alone."""
        folders = [RunFolder(path.parent) for path in sorted(self.path.glob("seed-*/config.yaml"))]
        return folders if folders and not self.config_file.exists() else [self]

    def _has_learned(self) -> bool:
        return any((self.path / name).exists() for name in _OUTPUTS) or any(self.checkpoints.glob("*.ckpt"))

    def is_finished(self, config: RunConfig) -> bool:
        """Whether all that `config` asks for has been trained."""
        # Another rank may be adding epochs just now. It removes the metrics before it writes the longer config.
        return self._metrics_file.exists() and not self._is_longer(config) and self._metrics_file.exists()

    def _is_longer(self, config: RunConfig) -> bool:
        stored = self.config().trainer
        return any(_limit(config.trainer, key) > _limit(stored, key) for key in _LENGTH_KEYS)

    def require_free_for(self, config: RunConfig, code: Mapping[str, str]) -> None:
        """Refuse a folder whose results are those of other settings, other problems or other code."""
        if self.path.is_file() or (self._has_learned() and not self.config_file.exists()):
            raise InputError(f"{self.path} holds other results, which would be lost. Give another output=FOLDER.")
        if not self._has_learned():
            return
        advice = "Give another output=FOLDER, or delete this one."
        stored = self.config()
        free = [*FREE_KEYS, *_DEVICE_KEYS]
        free += [f"trainer.{key}" for key in _LENGTH_KEYS if _limit(config.trainer, key) > _limit(stored.trainer, key)]
        # Where these are now does not matter if their content is on record, and is compared below.
        if self._source_file.exists() and config.data.source is not None:
            free.append("data.source")
        if CodeRecord.read(self.path) is not None and None not in (stored.start_from, config.start_from):
            free.append("start_from")
        if not self.is_finished(config):
            free.append("trainer.precision")
        if difference := first_difference(stored.model_dump(), config.model_dump(), free):
            raise InputError(f"{self.path} was made with {difference}. {advice}")
        if self._source_file.exists() and self._read(self._source_file)["content"] != config.identity()["content"]:
            raise InputError(f"{config.data.source} has changed since {self.path} was made. {advice}")
        if changed := self.changed_code(code):
            raise InputError(f"{named(changed)} has changed since {self.path} was made. {advice}")
        if self._is_longer(config) and config.optimizer.schedule.lower().endswith("onecyclelr"):
            raise InputError(f"OneCycleLR cannot be stretched. Give a new output, and start_from={self.path}.")
        if self._is_longer(config) and not self.last_checkpoint.exists():
            raise InputError(f"{self.path} has no checkpoint to go on from. Give a new output, and it as start_from.")

    def changed_code(self, code: Mapping[str, str]) -> list[str]:
        record = CodeRecord.read(self.path)
        return [] if record is None else record.changed(code)

    def require_no_run(self) -> None:
        """For reports of other kinds, which would overwrite a run's or a sweep's."""
        if self.config_file.exists() or (self.path / "best.yaml").exists():
            raise InputError(
                f"{self.path} holds a run or a sweep, whose report would be lost. Give another output=FOLDER."
            )

    def write_seen(self, train: list[str], val: list[str]) -> None:
        write_json(self._seen_file, {"version": VERSION, "train": train, "val": val})

    def seen(self) -> dict[str, list[str]]:
        """By split, the digests of the problems that the model was trained or chosen on. A bare model has none."""
        stored = self._read(self._seen_file) if self._seen_file.exists() else {}
        return {split: stored.get(split, []) for split in ("train", "val")}

    def _read(self, path: Path) -> dict[str, Any]:
        with located(path):
            stored = as_object(parse_json(read_text(path)))
            require_version(stored.get("version"), VERSION)
        return stored

    @contextmanager
    def claimed(self, config: RunConfig, code: Mapping[str, str], patience: float = 0) -> Iterator[None]:
        """Hold the folder for this config, waiting at most `patience` seconds for another command to let go."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = file_lock(self.path / ".lock").acquire(timeout=patience)
        except Timeout:
            raise InputError(f"{self.path} is in use by another command.") from None
        with held:
            self.require_free_for(config, code)
            if config.data.source is not None:
                write_json(self._source_file, {"version": VERSION, "content": config.identity()["content"]})
            if self.is_finished(config):
                # The devices that it was trained on stay on record.
                config = config.model_copy(update={"trainer": self.config().trainer})
            else:
                self._metrics_file.unlink(missing_ok=True)
                self.report.unlink(missing_ok=True)  # it is of weights that are about to change
                shutil.rmtree(self.path / "report", ignore_errors=True)
                CodeRecord.now(code).write(self.path)
            write_config(self.config_file, config)
            yield

    def set_aside_requeue_checkpoints(self) -> None:
        """Under SLURM, Lightning loads such a file of its own in place of the weights that it is given."""
        for path in self.path.glob("hpc_ckpt_*.ckpt"):
            with suppress(FileNotFoundError):  # every rank does this
                path.rename(path.with_name(path.name.replace("hpc_ckpt_", "requeued-")))

    def metrics(self) -> Metrics | None:
        """The metrics, which are written last and so prove that the run finished."""
        if not self._metrics_file.exists():
            return None
        return without(self._read(self._metrics_file), ["version"])

    def write_metrics(self, metrics: Metrics) -> None:
        write_json(self._metrics_file, {"version": VERSION} | metrics)


def _limit(trainer: Settings, key: str) -> float:
    value = trainer.get(key)
    return value if isinstance(value, int) and value >= 0 else float("inf")
