"""A run's typed config, and how any config is read from YAML and `key=value` overrides."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from lightning_magnet.core.arrays import as_number
from lightning_magnet.core.errors import InputError, located, require_known
from lightning_magnet.core.registry import family_named
from lightning_magnet.datasets.config import DataConfig
from lightning_magnet.datasets.labelling import own_content
from lightning_magnet.files.text import read_text, require_version, write_text
from lightning_magnet.learning.config import ModelConfig, OptimizerConfig

VERSION = 1
Schema = TypeVar("Schema")
Settings = dict[str, Any]


@dataclass
class WandbConfig:
    mode: str | None = None  # offline, online or disabled; by default WANDB_MODE, or else offline
    project: str = "lightning-magnet"
    entity: str | None = None
    group: str | None = None


@dataclass
class RunConfig:
    version: int = VERSION
    family: str = "assignment"
    output: str = "runs/run"
    seed: int = 0
    start_from: str | None = None  # a run whose weights training begins with
    test: bool = True  # whether to score the test split
    compare_with: list[str] = field(default_factory=list)  # methods to add to the report
    data: DataConfig = field(default_factory=DataConfig)
    model: ModelConfig = field(default_factory=ModelConfig)
    optimizer: OptimizerConfig = field(default_factory=OptimizerConfig)
    trainer: dict[str, Any] = field(default_factory=lambda: {"max_epochs": 20, "devices": 1})
    wandb: WandbConfig = field(default_factory=WandbConfig)

    def validate(self) -> None:
        require_version(self.version, VERSION)
        for method in self.compare_with:
            require_known("method", method, [*family_named(self.family).solvers(), "learned"])
        family_named(self.family)
        as_number("seed", self.seed, most=2**32 - 1)
        self.data.validate()
        self.model.validate()
        self.optimizer.validate()

    def identity(self) -> Settings:
        """The settings, with a digest of the user's own problems where it has any."""
        return asdict(self) | own_content(family_named(self.family), self.data)


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"line {mark.line + 1}: " if mark else ""
        raise InputError(f"{place}not valid YAML ({getattr(error, 'problem', 'a control character')}).") from None
    except OmegaConfBaseException as error:
        key = getattr(error, "full_key", None)
        raise InputError(f"{key + ': ' if key else ''}{str(error).splitlines()[0]}") from None


def read_settings(path: Path) -> Settings:
    with located(path), _as_input_errors():
        text = read_text(path)
        if not isinstance(yaml.safe_load(text) or {}, dict):
            raise InputError("a config must be a list of `key: value` lines.")
        return cast(Settings, OmegaConf.to_container(OmegaConf.create(text)))


def parse_overrides(overrides: Sequence[str]) -> Settings:
    """`key=value` words as a mapping from dotted keys."""
    parsed = {}
    for position, override in enumerate(overrides, start=1):
        key, equals, value = override.partition("=")
        if not (key and equals) or "://" in key:
            shown = f"number {position}" if "://" in override else repr(override)
            raise InputError(f"the setting {shown} must look like key=value.")
        with located(key), _as_input_errors():
            parsed[key] = cast(Settings, OmegaConf.to_container(OmegaConf.from_dotlist([f"value={value}"])))["value"]
    return parsed


def merge(*layers: Mapping[str, Any]) -> Settings:
    """Later layers win. Top-level keys may be dotted."""
    merged = OmegaConf.create()
    with _as_input_errors():
        for layer in layers:
            for key, value in layer.items():
                OmegaConf.update(merged, str(key), value)
    return cast(Settings, OmegaConf.to_container(merged))


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Settings:
    flat: Settings = {}
    for key, value in settings.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def _known_keys(defaults: Any, prefix: str = "") -> list[str]:
    keys = []
    for entry in fields(defaults):
        value = getattr(defaults, entry.name)
        keys += [prefix + entry.name, *(_known_keys(value, f"{prefix}{entry.name}.") if is_dataclass(value) else [])]
    return keys


def _refuse_unknown_keys(defaults: Any, settings: Mapping[str, Any], known: list[str], prefix: str = "") -> None:
    for key, value in settings.items():
        if prefix + str(key) not in known:
            require_known("config key", next(iter(flatten({key: value}, prefix)), prefix + str(key)), known)
        default = getattr(defaults, key)
        if is_dataclass(default) or isinstance(default, dict):
            if not isinstance(value, Mapping):
                raise InputError(f"{prefix}{key} is a section, so it needs keys of its own, not {value!r}.")
            if is_dataclass(default):
                _refuse_unknown_keys(default, value, known, f"{prefix}{key}.")


def structure(schema: type[Schema], *layers: Mapping[str, Any]) -> Schema:
    """Check merged settings against a dataclass, and resolve them into one."""
    settings = merge(*layers)
    _refuse_unknown_keys(schema(), settings, _known_keys(schema()))
    with _as_input_errors():
        return cast(Schema, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(schema), settings)))


def run_config(*layers: Mapping[str, Any]) -> RunConfig:
    config = structure(RunConfig, *layers)
    config.validate()
    return config


def load_config(path: str | Path, overrides: Sequence[str] = ()) -> RunConfig:
    """An experiment file with `key=value` overrides. The output is runs/NAME unless one of them gives it."""
    path = Path(path)
    return run_config({"output": f"runs/{path.stem}"}, read_settings(path), parse_overrides(overrides))


def to_yaml(config: Any) -> str:
    return OmegaConf.to_yaml(asdict(config) if is_dataclass(config) and not isinstance(config, type) else config)


def write_config(path: Path, config: Any) -> None:
    write_text(path, to_yaml(config))


def own_and_passed_on(schema: type, settings: Settings) -> tuple[Settings, Settings]:
    """Split settings into the schema's own, and those that it passes on to every run."""
    own = [entry.name for entry in fields(schema)]
    for key in settings:
        require_known("config key", key, [*own, *_known_keys(RunConfig())])
    return {k: v for k, v in settings.items() if k in own}, {k: v for k, v in settings.items() if k not in own}


def without(settings: Mapping[str, Any], free: Sequence[str]) -> Settings:
    """Flat settings, less the keys and sections in `free`."""
    return {k: v for k, v in flatten(settings).items() if not any(f"{k}.".startswith(f"{name}.") for name in free)}


def first_difference(stored: Mapping[str, Any], wanted: Mapping[str, Any], free: Sequence[str]) -> str | None:
    before, after = without(stored, free), without(wanted, free)
    changed = (key for key in before | after if before.get(key) != after.get(key))
    return next((f"{key}={before.get(key)}, not {after.get(key)}" for key in changed), None)
