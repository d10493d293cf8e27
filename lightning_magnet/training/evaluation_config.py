"""An evaluation's config, from its words, its file and the first of its runs."""

from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, PositiveInt, model_validator

from lightning_magnet.core.errors import InputError, located, require_known
from lightning_magnet.core.plugins import as_name
from lightning_magnet.core.settings import Config, PartName, PathName, Settings
from lightning_magnet.datasets.config import DataConfig, refuse_unused_beside_source
from lightning_magnet.datasets.example import UNLABELLED
from lightning_magnet.datasets.own_files import family_in
from lightning_magnet.datasets.public_sets import public_sets
from lightning_magnet.datasets.store import identity_in
from lightning_magnet.evaluation.measures import MEASURES
from lightning_magnet.files.settings import flatten, merge, parse_overrides, parse_value, read_settings, structure
from lightning_magnet.files.text import as_object, parse_json, read_text
from lightning_magnet.learning.config import INFERENCE_SETTINGS, ModelConfig
from lightning_magnet.learning.stored.paths import DESCRIPTION, SHIPPED, model_path
from lightning_magnet.planning.registry import LEARNED, families, family_named, name_of
from lightning_magnet.training.config import Seed, Seeds, WandbConfig
from lightning_magnet.training.folder import RunFolder

DISTURBANCE_KEYS = ("noise", "long_overruns", "overrun", "failure_rate")
SIMULATION_KEYS = (*DISTURBANCE_KEYS, "do_what_fits")


def _inference_settings(given: Settings) -> Settings:
    for key in given:
        require_known("config key", f"model.{key}", [f"model.{name}" for name in INFERENCE_SETTINGS])
    return ModelConfig.of(given, "model").model_dump(include=set(given))


def _known_measure(measure: str) -> str:
    require_known("measure", measure, MEASURES)
    return measure


InferenceSettings = Annotated[Settings, AfterValidator(_inference_settings)]


class Entrant(Config):
    """A row of the comparison. A key that it leaves out is the evaluation's."""

    name: str | None = None
    method: PartName = LEARNED
    model: PathName | None = None  # a run, a checkpoint or shipped:NAME
    samples: PositiveInt | None = None
    time_limit: NonNegativeFloat | None = None
    equal_time: PathName | None = None
    settings: InferenceSettings = {}

    @model_validator(mode="before")
    @classmethod
    def _from_a_word(cls, given: object) -> object:
        fields = dict(given) if isinstance(given, dict) else {"method": given}
        for key in (key for key in fields if ":" in str(key)):
            raise InputError(f"{key!r} needs a space after its colon, as in {{method: auto, time_limit: 5}}.")
        if isinstance(method := fields.get("method"), str) and _names_a_model(method) and "model" not in fields:
            return fields | {"method": LEARNED, "model": method}
        return fields

    @model_validator(mode="after")
    def _require_one_meaning(self) -> Self:
        if self.method != LEARNED and (self.model is not None or self.settings):
            raise InputError(f"the method {self.method!r} has no model. Leave out 'model' and 'settings'.")
        if self.equal_time is not None and (self.time_limit is not None or self.samples is not None):
            raise InputError(f"equal_time={self.equal_time} sets the budget. Leave out 'time_limit' and 'samples'.")
        return self


def _names_a_model(word: str) -> bool:
    return word.startswith(SHIPPED) or "/" in word or word.endswith(".ckpt") or Path(word).is_dir()


def _named_tests(tests: object) -> object:
    """A list names sources and kinds of problem."""
    if not isinstance(tests, list):
        return tests
    named: dict[str, Settings] = {}
    for word in map(str, tests):
        is_source = word.lower() in public_sets() or "/" in word or Path(word).exists()
        name = Path(word).name if is_source and Path(word).name not in named else word
        named[name] = {"data.source": word} if is_source else {"data.problems": [word]}
    return named


class EvaluationConfig(Config):
    title: str = "Evaluation"
    family: PartName = "assignment"  # by default the first run's, as are `seed` and `data`
    output: PathName = "runs/evaluation"
    seed: Seed = 0
    seeds: Seeds = []  # each method runs with each, in place of `seed`
    split: Literal["val", "test"] = "test"
    methods: list[Entrant] = []
    baseline: PartName | None = None  # the run or method that the others are tested against
    add_baselines: bool = True
    samples: PositiveInt = 1
    time_limit: NonNegativeFloat | None = None
    equal_time: PartName | None = None  # the method whose time on each problem the others get
    clock: Literal["wall", "cpu"] | None = None  # by default cpu if any method has another's time
    device: str | None = None
    simulate: bool = False
    noise: NonNegativeFloat = 0.0
    long_overruns: NonNegativeFloat = 0.0
    overrun: NonNegativeFloat = 0.0
    failure_rate: NonNegativeFloat = 0.0
    do_what_fits: bool = False
    measures: list[Annotated[str, AfterValidator(_known_measure)]] = []  # the first is the one that is tested and drawn
    data: DataConfig = Field(default_factory=DataConfig)
    # Named test sets, each the `data.*` keys in which it differs.
    tests: Annotated[dict[str, Settings], BeforeValidator(_named_tests)] = {}
    model: InferenceSettings = {}  # in place of each model's own
    wandb: WandbConfig = WandbConfig()

    @model_validator(mode="after")
    def _require_a_simulation(self) -> Self:
        for key in (key for key in SIMULATION_KEYS if getattr(self, key) and not self.simulate):
            raise InputError(f"{key} is for a simulation. Add simulate=true, or remove it.")
        return self

    @property
    def paces(self) -> list[str]:
        """The entrants whose times others get."""
        return [word for word in (self.equal_time, *(each.equal_time for each in self.methods)) if word is not None]

    @property
    def on_cpu_time(self) -> bool:
        return bool(self.paces) if self.clock is None else self.clock == "cpu"

    def runs(self) -> list[RunFolder]:
        """Every seed's folder, of the entrants that are runs."""
        models = [Path(each.model) for each in self.methods if each.model is not None]
        folders = [run for path in models if path.is_dir() for run in RunFolder(path).seed_runs()]
        return [folder for folder in folders if folder.config_file.exists()]

    def test_sets(self, given: Settings) -> dict[str, tuple[DataConfig, set[str]]]:
        """Each test's data, and the keys that the evaluation sets for it."""
        found = {}
        own = [{"data.source", "data.problems"} & set(flatten(merge(test))) for test in self.tests.values()]
        for key in {"data.source", "data.problems"} & set(flatten(given)) if own and all(own) else ():
            raise InputError(f"each of the tests has its own problems, so {key} would not be used. Add it to them.")
        for test, changes in (self.tests or {"": {}}).items():
            data = structure(EvaluationConfig, *_on_top_of({"data": self.data.model_dump()}, changes)).data
            refuse_unused_beside_source(data, [given, changes])
            found[test] = data, set(flatten(merge(given, changes)))
        return found


def load_evaluation(words: Iterable[object], settings: Mapping[str, object]) -> tuple[EvaluationConfig, Settings]:
    """The config, and those of its settings that the user gave."""
    entrants, files, overrides = _sorted_out(words)
    given = merge(*map(read_settings, files), parse_overrides(*overrides, settings))
    if not isinstance(listed := given.get("methods", []), list):
        raise InputError(f"methods is {listed!r}, but must be a list, as in methods=[auto, exact].")
    given = merge(given, {"methods": [*entrants, *listed]})
    config = structure(EvaluationConfig, given)
    if runs := config.runs():
        stored = runs[0].config().model_dump(include={"family", "data", "seed"})
        config = structure(EvaluationConfig, *_on_top_of(stored, given))
    elif "family" not in given:
        config = structure(EvaluationConfig, {"family": _evident_family(config)}, given)
    if config.simulate:
        live = family_named(config.family).live
        if live is None:
            raise InputError(f"{config.family} problems have no times, and cannot be simulated.")
        if not runs:
            kinds = {} if config.data.source else {"data.problems": [live().kind]}
            config = structure(EvaluationConfig, {"family": config.family, "data.solver": UNLABELLED, **kinds}, given)
    return config, given


def _evident_family(config: EvaluationConfig) -> str:
    """That of the problems or models that are brought, or else the only one that has what the config names."""
    tests = [flatten(merge(test)) for test in config.tests.values()]
    for source in map(str, filter(None, [config.data.source, *(test.get("data.source") for test in tests)])):
        if not Path(source).exists() and source.lower() in public_sets():
            return public_sets()[source.lower()].family
        if Path(source).suffix == ".parquet":
            return _built_in(identity_in(Path(source)).get("family")) or config.family
        if (family := family_in(Path(source), config.data)) is not None:
            return name_of(family)
    for path in (model_path(each.model) / DESCRIPTION for each in config.methods if each.model is not None):
        if path.is_file():
            with located(path):
                return _built_in(as_object(parse_json(read_text(path))).get("family")) or config.family
    kinds = [*config.data.problems, *(kind for test in tests for kind in test.get("data.problems") or ())]
    built_in = [family for family in families() if family.is_built_in]
    for fitting in (
        *([each for each in built_in if str(kind).partition(":")[0] in each.generators] for kind in kinds),
        [each for each in built_in if config.simulate and each.live is not None],
        *([each for each in built_in if entrant.method in each.baselines] for entrant in config.methods),
    ):
        if len(fitting) == 1:
            return fitting[0].name
    return config.family


def _built_in(name: object) -> str | None:
    """A stored file never decides what code is imported."""
    return next((family.name for family in families() if family.is_built_in and family.name == name), None)


def _sorted_out(words: Iterable[object]) -> tuple[list[object], list[str], list[str | Mapping[str, object]]]:
    """Entrants, config files and settings."""
    entrants: list[object] = []
    files: list[str] = []
    overrides: list[str | Mapping[str, object]] = []
    for word in (each for given in words for each in (given if isinstance(given, list | tuple) else [given])):
        text = fspath(word) if isinstance(word, PathLike) else as_name(word)
        if isinstance(word, Mapping):
            is_entrant = "method" in word or isinstance(word.get("model"), str | PathLike)
            entrants.append(word) if is_entrant else overrides.append(word)
        elif not isinstance(text, str):
            raise InputError(f"expected a run's folder or a method, but got a {type(word).__name__}.")
        elif text.startswith("{"):
            entrants.append(parse_value(text))
        elif "=" in text and not Path(text).is_dir():
            overrides.append(text)
        elif text.lower().endswith((".yaml", ".yml")):
            files.append(text)
        else:
            entrants.append({"model": text} if isinstance(word, PathLike) else text)
    return entrants, files, overrides


def _on_top_of(base: Settings, changes: Settings) -> list[Settings]:
    """The layers of `changes` to `base`. Another solver or other problems do not inherit what only suited the old."""
    changed = flatten(merge(changes))
    reset: Settings = {"data.time_limit": "default"} if "data.solver" in changed else {}
    if "data.problems" in changed:
        reset["data.source"] = None
    return [base, reset, changes]
