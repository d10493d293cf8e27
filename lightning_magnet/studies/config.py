"""A study's typed config."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lightning_magnet.core.arrays import as_number
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.text import require_version
from lightning_magnet.reports.study import FigureSpec, TableSpec
from lightning_magnet.training.config import (
    Settings,
    merge,
    own_and_passed_on,
    parse_overrides,
    read_settings,
    structure,
)

VERSION = 1


@dataclass
class Entry:
    """A model to train (`experiment`), or a solver (`method`)."""

    name: str = ""
    variant: str = ""
    experiment: str | None = None  # relative to the study file
    set: dict[str, Any] = field(default_factory=dict)  # on top of the experiment
    grid: dict[str, Any] = field(default_factory=dict)  # on top of the study's grid
    untrained: bool = False  # fresh random weights for each seed or realisation
    method: str | None = None
    samples: int = 1
    time_limit: float | None = None


@dataclass
class StudyConfig:
    version: int = VERSION
    title: str = "Study"
    output: str = "runs/study"
    models: str | None = None  # where runs are kept for any study to reuse; by default beside `output`
    workers: int | None = None  # runs trained side by side; all cores by default, and always one on a GPU
    full: bool = False  # whether the file's `when_full` section applies
    seeds: list[int] = field(default_factory=lambda: [0, 1, 2])
    grid: dict[str, Any] = field(default_factory=dict)  # tuned on validation problems, with the first seed
    datasets: dict[str, dict[str, Any]] = field(default_factory=dict)  # to train on, if not the experiments' own
    tests: dict[str, dict[str, Any]] = field(default_factory=dict)  # to test on, if not the dataset's test split
    inference: dict[str, dict[str, Any]] = field(default_factory=dict)  # model settings to test each model under
    realisations: dict[str, int] = field(default_factory=dict)  # per test, how many untrained networks
    scenario: str | None = None  # a problem file that the tests can refer to
    entries: list[Entry] = field(default_factory=list)
    only: list[str] = field(default_factory=list)  # entries' names, to run a part of the study
    tables: list[TableSpec] = field(default_factory=list)
    figures: list[FigureSpec] = field(default_factory=list)


@dataclass(frozen=True)
class Study:
    config: StudyConfig
    home: Path  # of the study file
    shared: Settings  # run settings from the file
    overrides: Settings  # and from the command line, which outrank everything but a test's own

    @property
    def models(self) -> Path:
        return Path(self.config.models or Path(self.config.output).parent / "models")


def _with_parent(path: Path, seen: tuple[Path, ...] = ()) -> Settings:
    if path.resolve() in seen:
        raise InputError(f"{path} extends itself.")
    settings = read_settings(path)
    parent = settings.pop("extends", None)
    return merge(_with_parent(path.parent / parent, (*seen, path.resolve())) if parent else {}, settings)


def load_study(path: str | Path, overrides: Sequence[str] = ()) -> Study:
    path = Path(path)
    from_file = _with_parent(path)
    own_given, run_given = own_and_passed_on(StudyConfig, merge(parse_overrides(overrides)))
    full, when_full = (from_file | own_given).get("full", False), from_file.pop("when_full", {})
    own, shared = own_and_passed_on(StudyConfig, merge(from_file, when_full if full else {}))
    config = structure(StudyConfig, {"output": f"runs/paper/{path.stem}{'-full' if full else ''}"}, own, own_given)
    require_version(config.version, VERSION)
    as_number("workers", 1 if config.workers is None else config.workers, least=1)
    config.datasets = config.datasets or {"": {}}
    if "seed" in run_given:
        config.seeds = [run_given.pop("seed")]
    if not config.entries or not config.seeds:
        raise InputError(f"{path}: a study needs entries and seeds. To train one model, use `magnet train`.")
    for entry in config.entries:
        if (entry.experiment is None) == (entry.method is None):
            raise InputError(f"{path}: the entry '{entry.name}' needs either an experiment or a method.")
    for spec in (*config.tables, *config.figures):
        spec.validate()  # type: ignore[attr-defined]
    return Study(config, path.parent, shared, run_given)
