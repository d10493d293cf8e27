"""A study's config."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import NonNegativeFloat, PositiveInt, model_validator

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.settings import Config, PartName, PathName, Settings
from lightning_magnet.files.settings import (
    ConfigSource,
    Override,
    home_of,
    merge,
    parse_overrides,
    read_settings,
    stem_of,
    structure,
)
from lightning_magnet.reports.studies.specs import FigureSpec, TableSpec
from lightning_magnet.training.config import VERSION, Seeds, Version, own_and_passed_on


class Entry(Config):
    """A model to train (`experiment`), one that is already trained (`run`), or a solver (`method`)."""

    name: str = ""
    variant: str = ""
    experiment: PathName | None = None  # relative to the study file
    set: Settings = {}  # on top of the experiment
    grid: Settings = {}  # on top of the study's grid
    untrained: bool = False  # fresh random weights for each seed or realisation
    run: PathName | None = None  # a run's folder, or that of a training with several seeds
    method: PartName | None = None
    samples: PositiveInt = 1
    time_limit: NonNegativeFloat | None = None

    @property
    def title(self) -> str:
        return f"{self.name} {self.variant}".strip()

    @model_validator(mode="after")
    def _require_one_kind(self) -> Self:
        if [self.experiment, self.run, self.method].count(None) != 2:
            raise InputError(f"the entry '{self.name}' needs exactly one of an experiment, a run and a method.")
        if self.run is not None and (self.set or self.grid or self.untrained):
            raise InputError(
                f"the entry '{self.name}' names a finished run, so it has no set, grid or untrained. "
                "Use the study's `inference` to test it under other settings."
            )
        return self


class StudyConfig(Config):
    version: Version = VERSION
    title: str = "Study"
    output: PathName = "runs/study"
    models: PathName | None = None  # where runs are kept for any study to reuse; by default beside `output`
    workers: PositiveInt | None = None  # runs trained side by side; by default one on each GPU, or on each core
    full: bool = False  # whether the file's `when_full` section applies
    seeds: Seeds = [0, 1, 2]
    grid: Settings = {}  # tuned on validation problems, with the first seed
    tuned_in: PathName | None = None  # another study's output, whose chosen settings are taken over
    datasets: dict[str, Settings] = {}  # to train on, if not the experiments' own
    tests: dict[str, Settings] = {}  # to test on, if not the dataset's test split
    inference: dict[str, Settings] = {}  # model settings to test each model under
    realisations: dict[str, PositiveInt] = {}  # per test, how many untrained networks
    clock: Literal["wall", "cpu"] = "wall"  # what the entries' time limits and times count
    scenario: PathName | None = None  # a problem file that the tests can refer to
    entries: list[Entry] = []
    only: list[str] = []  # entries' names, perhaps each with its variant, to run a part of the study
    tables: list[TableSpec] = []
    figures: list[FigureSpec] = []


@dataclass(frozen=True)
class Study:
    config: StudyConfig
    home: Path  # of the study file
    shared: Settings  # run settings from the file
    overrides: Settings  # and from the command line, which outrank everything but a test's own

    @property
    def models(self) -> Path:
        return Path(self.config.models or Path(self.config.output).parent / "models")

    @property
    def entries(self) -> list[Entry]:
        only = self.config.only
        return [entry for entry in self.config.entries if not only or entry.name in only or entry.title in only]


def _with_parent(source: ConfigSource, seen: tuple[Path, ...] = ()) -> Settings:
    settings = read_settings(source)
    if (parent := settings.pop("extends", None)) is None:
        return merge(settings)
    path = home_of(source) / parent
    if path.resolve() in seen:
        raise InputError(f"{path} extends itself.")
    return merge(_with_parent(path, (*seen, path.resolve())), settings)


def load_study(source: ConfigSource, *overrides: Override) -> Study:
    from_file = _with_parent(source)
    own_given, run_given = own_and_passed_on(StudyConfig, merge(parse_overrides(*overrides)))
    full, when_full = (from_file | own_given).get("full", False), from_file.pop("when_full", {})
    own, shared = own_and_passed_on(StudyConfig, merge(from_file, when_full if full else {}))
    if "seed" in run_given:
        own_given["seeds"] = [run_given.pop("seed")]
    output = f"runs/paper/{stem_of(source, 'study')}{'-full' if full else ''}"
    config = structure(StudyConfig, {"output": output}, own, own_given)
    if not config.entries or not config.seeds:
        raise InputError("a study needs entries and seeds. To train one model, use `magnet train`.")
    known = dict.fromkeys(name for entry in config.entries for name in (entry.name, entry.title))
    for name in config.only:
        require_known("entry", name, known)
    return Study(
        config.model_copy(update={"datasets": config.datasets or {"": {}}}), home_of(source), shared, run_given
    )
