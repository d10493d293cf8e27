"""A sweep's config."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.settings import Config, PathName, Settings
from lightning_magnet.files.settings import (
    ConfigSource,
    Override,
    flatten,
    home_of,
    merge,
    parse_overrides,
    read_settings,
    stem_of,
    structure,
)
from lightning_magnet.training.config import VERSION, RunConfig, Seeds, Version, own_and_passed_on, run_config
from lightning_magnet.tuning.space import Parameter, parse_space

_TUNABLE_DATA = ("data.batch_size", "data.fresh")


class SweepConfig(Config):
    version: Version = VERSION
    experiment: PathName | None = None  # the run config that trials start from, relative to the sweep file
    output: PathName = "runs/sweep"
    study: str = "sweep"  # its name in the storage
    trials: int = Field(default=30, ge=1, le=1_000_000)
    workers: int = Field(default=1, ge=1, le=10_000)
    sampler: Literal["tpe", "grid", "random"] = "tpe"
    objectives: list[str] = ["gap"]  # "gap" stands for the run's monitor; add seconds for a Pareto front
    stop_early: bool = True  # whether weak trials are stopped; only with one objective
    seeds: Seeds = []  # with each of which the best trials are trained again
    finalists: int = Field(default=3, ge=1, le=1000)  # how many those are
    space: Settings = {}

    @field_validator("objectives")
    @classmethod
    def _gap_first(cls, objectives: list[str]) -> list[str]:
        if objectives not in (["gap"], ["gap", "seconds"]):
            raise InputError(f"objectives is {objectives}, but must be [gap] or [gap, seconds].")
        return objectives


@dataclass(frozen=True)
class Sweep:
    config: SweepConfig
    base: RunConfig  # what every trial starts from
    space: list[Parameter]
    storage: str | None = field(repr=False)  # kept apart from the config, since it can hold a password

    @property
    def folder(self) -> Path:
        return Path(self.config.output)

    @property
    def base_settings(self) -> Settings:
        return flatten(self.base.model_dump())

    def identity(self) -> Settings:
        """What two commands must agree on to share a study."""
        shared = self.config.model_dump(include={"version", "sampler", "objectives", "stop_early"})
        space = {each.key: each.model_dump() for each in self.space}
        return shared | {"space": space} | self.base.identity()


def load_sweep(source: ConfigSource, *overrides: Override) -> Sweep:
    """A sweep file with overrides. A run's key that is given as an override is taken out of the space."""
    from_file = _read_sweep(source)
    given = parse_overrides(*overrides)
    urls = [os.environ.get("MAGNET_STORAGE"), from_file.pop("storage", None), given.pop("storage", None)]
    space = dict(from_file.pop("space", None) or {}) | dict(given.pop("space", None) or {})
    space |= {key.removeprefix("space."): given.pop(key) for key in list(given) if key.startswith("space.")}
    space = {key: value for key, value in space.items() if key not in flatten(merge(given))}
    name = stem_of(source, "sweep")
    defaults = {"output": f"runs/sweep-{name}", "study": name}
    own, _ = own_and_passed_on(SweepConfig, merge(defaults, from_file, given))
    passed_on = [own_and_passed_on(SweepConfig, merge(layer))[1] for layer in (from_file, given)]
    config = structure(SweepConfig, own, {"space": space})
    experiment = {} if config.experiment is None else read_settings(home_of(source) / config.experiment)
    of_trials = {"report": False, "wandb.group": Path(config.output).name, "wandb.job_type": "trial"}
    base = run_config(of_trials, experiment, *passed_on, {"output": config.output, "test": False, "seeds": []})
    if base.wandb.group is None:
        base = base.updated({"wandb.group": of_trials["wandb.group"]})
    sweep = Sweep(config, base, parse_space(config.space), next((str(url) for url in reversed(urls) if url), None))
    for parameter in sweep.space:
        _require_tunable(sweep, parameter)
    return sweep


def _read_sweep(source: ConfigSource) -> Settings:
    settings = read_settings(source)
    if not isinstance(settings.get("space") or {}, dict):
        raise InputError(f"space is a section, so it needs keys of its own, not {settings['space']!r}.")
    return settings


def _require_tunable(sweep: Sweep, parameter: Parameter) -> None:
    if parameter.key.startswith("data.") and parameter.key not in _TUNABLE_DATA:
        raise InputError(f"space: {parameter.key} would change the problems that trials are compared on.")
    if parameter.key == "monitor":
        raise InputError("space: monitor would change the figure that trials are compared by.")
    for value in parameter.choices or (parameter.low, parameter.high):
        sweep.base.updated({parameter.key: value})
    for key in parameter.when:
        require_known(f"key in the `when` of {parameter.key}:", key, sweep.base_settings)
