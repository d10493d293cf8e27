"""Settings from YAML files, `key=value` words and Python mappings, and how they are merged and compared."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np
import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.plugins import as_name
from lightning_magnet.core.settings import Config, Schema, Settings
from lightning_magnet.files.replacing import write_text
from lightning_magnet.files.text import read_text

ConfigSource: TypeAlias = str | PathLike[str] | Mapping[str, object] | None
Override: TypeAlias = str | Sequence[str] | Mapping[str, object]

_SECRET_KEY = re.compile(r"secret|token|passw|credential|api_?key|access_?key", re.IGNORECASE)
_LOGIN_IN_URL = re.compile(r"(?<=://)\S+(?=@)")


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


def read_settings(source: ConfigSource) -> Settings:
    """A YAML file's settings, or those of a mapping."""
    if source is None or isinstance(source, Mapping):
        return merge(source or {})
    with located(source), _as_input_errors():
        text = read_text(Path(source))
        if not isinstance(yaml.safe_load(text) or {}, dict):
            raise InputError("a config must be a list of `key: value` lines.")
        return cast(Settings, OmegaConf.to_container(OmegaConf.create(text)))


def stem_of(source: ConfigSource, otherwise: str) -> str:
    return Path(source).stem if isinstance(source, str | PathLike) else otherwise


def home_of(source: ConfigSource) -> Path:
    """The folder that paths in a config are relative to."""
    return Path(source).parent if isinstance(source, str | PathLike) else Path()


def parse_value(text: str) -> object:
    with _as_input_errors():
        return cast(Settings, OmegaConf.to_container(OmegaConf.from_dotlist([f"value={text}"])))["value"]


def parse_overrides(*overrides: Override) -> Settings:
    """`key=value` words, lists of them and mappings, as one mapping from dotted keys."""
    parsed: Settings = {}
    words = [word for each in overrides for word in ([each] if isinstance(each, str | Mapping) else each)]
    for position, word in enumerate(words, start=1):
        if isinstance(word, Mapping):
            parsed |= word
            continue
        key, equals, value = word.partition("=")
        if not (key and equals) or "://" in key:
            shown = f"number {position}" if "://" in word else repr(word)
            raise InputError(f"the setting {shown} must look like key=value.")
        with located(key):
            # A database URL never goes through the parser, whose errors quote their input.
            parsed[key] = value if key == "storage" else parse_value(value)
    return parsed


def _plain(value: object) -> object:
    """What a Python caller gave, as YAML would hold it."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, Sequence | np.ndarray) and not isinstance(value, str):
        return [_plain(each) for each in value]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(plain := as_name(value), str | int | float | None):
        return plain
    raise InputError(
        f"a config cannot hold a {type(value).__name__}. Name its class, or give it to lm.train as callbacks or logger."
    )


def merge(*layers: Mapping[str, object]) -> Settings:
    """Later layers win. Top-level keys may be dotted."""
    merged = OmegaConf.create()
    with _as_input_errors():
        for layer in layers:
            for key, value in layer.items():
                OmegaConf.update(merged, str(key), _plain(value))
    return cast(Settings, OmegaConf.to_container(merged))


def structure(schema: type[Schema], *layers: Mapping[str, object]) -> Schema:
    """Merge the layers, resolve references such as `${seed}`, and check the result."""
    settings = merge(*layers)
    if "${" in repr(settings):
        with _as_input_errors():
            whole = OmegaConf.create(merge(schema().model_dump(), settings))
            settings = _only(cast(Settings, OmegaConf.to_container(whole, resolve=True)), settings)
    return schema.of(settings)


def _only(values: Settings, given: Settings) -> Settings:
    return {key: _only(values[key], each) if isinstance(each, dict) else values[key] for key, each in given.items()}


def flatten(settings: Mapping[str, object], prefix: str = "") -> Settings:
    flat: Settings = {}
    for key, value in settings.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def without(settings: Mapping[str, object], free: Collection[str]) -> Settings:
    """Flat settings, less the keys and sections in `free`."""
    sections = tuple(f"{name}." for name in free)
    return {key: value for key, value in flatten(settings).items() if not f"{key}.".startswith(sections)}


def first_difference(stored: Mapping[str, object], wanted: Mapping[str, object], free: Collection[str]) -> str | None:
    before, after = without(stored, free), without(wanted, free)
    changed = (key for key in before | after if before.get(key) != after.get(key))
    return next((f"{key}={before.get(key)}, not {after.get(key)}" for key in changed), None)


def without_secrets(settings: Config | Mapping[str, object]) -> Settings:
    """Settings as they may be shown in a report or sent to a logger."""

    def hidden(value: object) -> object:
        if isinstance(value, Mapping):
            return {key: "***" if _SECRET_KEY.search(str(key)) else hidden(each) for key, each in value.items()}
        if isinstance(value, list):
            return [hidden(each) for each in value]
        return _LOGIN_IN_URL.sub("***", value) if isinstance(value, str) else value

    return cast(Settings, hidden(settings.model_dump() if isinstance(settings, Config) else settings))


def shown(settings: Config | Mapping[str, object]) -> str:
    return OmegaConf.to_yaml(without_secrets(settings))


def write_config(path: Path, config: Config) -> None:
    write_text(path, OmegaConf.to_yaml(config.model_dump()))
