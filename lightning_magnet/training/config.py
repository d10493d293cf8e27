"""A run's config."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from lightning_magnet.core.errors import require_known
from lightning_magnet.core.plugins import is_import_path
from lightning_magnet.core.settings import Config, PartName, PathName, Settings
from lightning_magnet.datasets.config import DataConfig, refuse_unused_beside_source
from lightning_magnet.datasets.identity import is_stored_dataset, own_content
from lightning_magnet.datasets.own_files import family_in
from lightning_magnet.datasets.public_sets import source_path
from lightning_magnet.datasets.store import identity_in
from lightning_magnet.files.settings import (
    ConfigSource,
    Override,
    flatten,
    merge,
    parse_overrides,
    parse_value,
    read_settings,
    stem_of,
    structure,
    without,
)
from lightning_magnet.files.text import require_version
from lightning_magnet.learning.config import SHAPE_SETTINGS, ModelConfig, OptimizerConfig
from lightning_magnet.learning.monitored import GAP, Monitored, monitored
from lightning_magnet.learning.stored.settings import stored_settings
from lightning_magnet.planning.registry import families, family_named, methods_of, name_of

VERSION = 1
_OF_THE_SOURCE = "auto"
# Settings that change neither the weights nor the scores.
FREE_KEYS = (
    "output",
    "test",
    "report",
    "compare_with",
    "baseline",
    "seeds",
    "wandb",
    "data.root",
    "data.workers",
    "data.num_workers",
    "model.compile",
    "trainer.enable_progress_bar",
    "trainer.log_every_n_steps",
    "trainer.logger",
    "trainer.profiler",
)
# The keys that decide which other `model.*` keys are used.
CHOICES_OF_MODEL = ("model.name", "model.backbone", "model.objective")
# Version 1's settings, which every identity holds. Any other counts only where it differs from its default, so a
# new setting leaves the names of stored runs as they are. Nothing is ever added here.
_ALWAYS_IN_IDENTITY = {
    "": ("version", "family", "seed", "start_from"),
    "data": ("size", "problems", "source", "relabel", "seed", "solver", "time_limit", "split", "batch_size"),
    "model": (
        *("name", "objective", "hidden_size", "depth", "dropout", "pruning_factor", "l1_weight", "backbone"),
        *("alpha", "epsilon", "hops", "expansion", "explicit", "heads", "merge", "rounds", "samples"),
    ),
    "optimizer": ("learning_rate", "weight_decay", "schedule"),
    "trainer": ("max_epochs", "devices"),
}


def _known_version(version: int) -> int:
    require_version(version, VERSION)
    return version


def _counted_out(seeds: object) -> object:
    return list(range(seeds)) if isinstance(seeds, int) and 0 <= seeds <= 10_000 else seeds


Version = Annotated[int, AfterValidator(_known_version)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Seeds = Annotated[list[Seed], BeforeValidator(_counted_out), AfterValidator(lambda seeds: list(dict.fromkeys(seeds)))]


class WandbConfig(Config):
    mode: Literal["offline", "online", "disabled"] | None = None  # by default WANDB_MODE, or else offline
    project: str | None = None  # by default WANDB_PROJECT, or else lightning-magnet
    entity: str | None = None
    group: str | None = None
    name: str | None = None  # by default the run folder's
    tags: list[str] = []
    job_type: str = "train"


class RunConfig(Config):
    version: Version = VERSION
    family: PartName = "assignment"  # with "auto", that of the problems in data.source
    output: PathName = "runs/run"
    seed: Seed = 0
    seeds: Seeds = []  # a run for each, in place of one with `seed`
    start_from: PathName | None = None  # a run, or shipped:NAME, whose weights training begins with
    test: bool = True  # whether to score the test split
    report: bool = True  # whether to compare with other methods and draw figures
    compare_with: list[PartName] = []  # methods to add to the report
    baseline: PartName | None = None  # the method that the others are tested against
    monitor: str = GAP.key  # the figure that chooses the best epoch, and that a sweep tunes
    validate_with: Settings = {}  # inference settings under which the best epoch is chosen, if not the model's own
    data: DataConfig = Field(default_factory=DataConfig)
    model: ModelConfig = ModelConfig()
    optimizer: OptimizerConfig = OptimizerConfig()
    trainer: Settings = Field(default={}, validate_default=True)
    wandb: WandbConfig = WandbConfig()

    @field_validator("trainer")
    @classmethod
    def _with_trainer_defaults(cls, given: Settings) -> Settings:
        return {"max_epochs": 20, "devices": 1} | {key: _unquoted(value) for key, value in given.items()}

    @field_validator("monitor")
    @classmethod
    def _known_monitor(cls, key: str) -> str:
        return monitored(key).key

    @property
    def monitored(self) -> Monitored:
        return monitored(self.monitor)

    def identity(self) -> Settings:
        """The flat settings that decide the result, with a digest of the user's own problems where it has any."""
        defaults = flatten(type(self)().model_dump())
        settings = {}
        for key, value in without(self.model_dump(), FREE_KEYS).items():
            section, _, name = key.rpartition(".")
            is_default = key in defaults and value == defaults[key]
            if not is_default or name in _ALWAYS_IN_IDENTITY.get(section, ()):
                settings[key] = value
        return settings | own_content(family_named(self.family), self.data)

    def methods(self) -> list[str]:
        """Those that the report compares with, beside the family's baselines."""
        return list(dict.fromkeys([*self.compare_with, *([self.baseline] if self.baseline else [])]))

    def updated(self, *layers: Mapping[str, object]) -> "RunConfig":
        return run_config(self.model_dump(), *layers)


def _unquoted(value: object) -> object:
    """Lightning takes a quoted number for text."""
    if isinstance(value, str) and (value.lstrip("-").replace(".", "", 1).isdecimal() or value in ("true", "false")):
        return parse_value(value)
    return value


def run_config(*layers: Mapping[str, object]) -> RunConfig:
    config = structure(RunConfig, *_with_stored_shape(layers))
    refuse_unused_beside_source(config.data, layers)
    if config.family == _OF_THE_SOURCE:
        config = config.model_copy(update={"family": _family_of_source(config.data)})
    family = family_named(config.family)
    for method in config.methods():
        if not is_import_path(method):
            require_known("method", method, methods_of(family))
    return config


def _family_of_source(data: DataConfig) -> str:
    """Generated problems are of the first family."""
    if data.source is None:
        return name_of(families()[0])
    if is_stored_dataset(data):
        stored = identity_in(Path(data.source)).get("family")
        found = next((family for family in families() if family.name == stored and family.is_built_in), None)
    else:
        found = family_in(source_path(data), data)
    # Where none of the files can be read, reading them as any family's will say why.
    return name_of(found or families()[0])


def lists_every_key(layer: Mapping[str, object]) -> bool:
    """Whether a layer is a stored config, of any version."""
    return {"version", "model.explicit", "model.rounds"} <= set(flatten(merge(layer)))


def _with_stored_shape(layers: Sequence[Mapping[str, object]]) -> Sequence[Mapping[str, object]]:
    """The shape of the model in `start_from` comes with that key: over the earlier layers, and under the others.

    An earlier layer's `model.name` stands, since a subclass can start from the weights of its base.
    """
    at = max((at for at, layer in enumerate(layers) if "start_from" in layer), default=None)
    if at is None or not isinstance(start := layers[at]["start_from"], str | PathLike):
        return layers
    if lists_every_key(layers[at]):
        return layers
    stored = stored_settings(start)
    shape = {key: stored[key] for key in SHAPE_SETTINGS if key in stored}
    beneath = {f"model.{key}": stored[key] for key in ("name", "options") if stored.get(key)}
    is_named = any("model.name" in flatten(merge(layer)) for layer in layers)
    if "family" in stored and not is_named:
        beneath["family"] = stored["family"]
    return [beneath, *layers[:at], {"model": shape}, *layers[at:]]


def config_layers(source: ConfigSource, *overrides: Override) -> list[Settings]:
    """An experiment with its overrides. The output is runs/NAME unless one of them gives it."""
    return [{"output": f"runs/{stem_of(source, 'run')}"}, read_settings(source), parse_overrides(*overrides)]


def load_config(source: ConfigSource, *overrides: Override) -> RunConfig:
    return run_config(*config_layers(source, *overrides))


def own_and_passed_on(schema: type[Config], settings: Settings) -> tuple[Settings, Settings]:
    """Split settings into the schema's own, and those that it passes on to every run."""
    for key in settings:
        require_known("config key", key, [*schema.model_fields, *RunConfig.known_keys()])
    own = {key: value for key, value in settings.items() if key in schema.model_fields}
    return own, {key: value for key, value in settings.items() if key not in own}
