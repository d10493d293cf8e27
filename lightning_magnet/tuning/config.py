"""A sweep's typed config."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from lightning_magnet.core.arrays import as_number
from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.files.text import require_version
from lightning_magnet.training.config import (
    RunConfig,
    Settings,
    flatten,
    merge,
    own_and_passed_on,
    parse_overrides,
    read_settings,
    run_config,
    structure,
)
from lightning_magnet.tuning.space import Parameter, parse_space

VERSION = 1
OBJECTIVES = {"gap": "val_gap", "seconds": "val_seconds"}


@dataclass
class SweepConfig:
    version: int = VERSION
    experiment: str | None = None  # the run config that trials start from, relative to the sweep file
    output: str = "runs/sweep"
    study: str = "sweep"  # its name in the storage
    trials: int = 30
    workers: int = 1
    sampler: str = "tpe"  # or grid, or random
    objectives: list[str] = field(default_factory=lambda: ["gap"])  # add seconds for a Pareto front
    stop_early: bool = True  # whether weak trials are stopped; only with one objective
    space: dict[str, Any] = field(default_factory=dict)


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
        return flatten(asdict(self.base))

    def run(self, *layers: Settings) -> RunConfig:
        return run_config(asdict(self.base), *layers)

    def identity(self) -> Settings:
        """What two commands must agree on to share a study."""
        shared = {key: getattr(self.config, key) for key in ("version", "sampler", "objectives", "stop_early")}
        return shared | {"space": {each.key: asdict(each) for each in self.space}} | self.base.identity()


def load_sweep(path: str | Path, overrides: Sequence[str] = ()) -> Sweep:
    """A sweep file with `key=value` overrides. A run's key given as an override is taken out of the space."""
    path = Path(path)
    from_file = read_settings(path)
    # The URL never goes through the config parser, whose errors quote their input.
    urls = [word.partition("=")[2] for word in overrides if word.startswith("storage=")]
    storage = [os.environ.get("MAGNET_STORAGE"), from_file.pop("storage", None), *urls]
    given = parse_overrides([word for word in overrides if not word.startswith("storage=")])
    spaces = {key.removeprefix("space."): given.pop(key) for key in list(given) if key.startswith("space.")}
    own, passed_on = own_and_passed_on(
        SweepConfig, merge({"output": f"runs/sweep-{path.stem}", "study": path.stem}, from_file, given)
    )
    config = structure(SweepConfig, own)
    config.space = {key: value for key, value in (config.space | spaces).items() if key not in given}
    _validate(config)
    experiment = {} if config.experiment is None else read_settings(path.parent / config.experiment)
    base = run_config(experiment, passed_on, {"output": config.output, "test": False})
    base.wandb.group = base.wandb.group or Path(config.output).name
    sweep = Sweep(config, base, parse_space(config.space), next((str(url) for url in reversed(storage) if url), None))
    for parameter in sweep.space:
        if parameter.key.startswith("data.") and parameter.key != "data.batch_size":
            raise InputError(f"space: {parameter.key} would change the problems that trials are compared on.")
        for value in parameter.choices or (parameter.low, parameter.high):
            sweep.run({parameter.key: value})
        for key in parameter.when:
            require_known(f"key in the `when` of {parameter.key}:", key, sweep.base_settings)
    return sweep


def _validate(config: SweepConfig) -> None:
    require_version(config.version, VERSION)
    as_number("trials", config.trials, 1, 1_000_000)
    as_number("workers", config.workers, 1, 10_000)
    require_known("sampler", config.sampler, ("tpe", "grid", "random"))
    if config.objectives not in (["gap"], ["gap", "seconds"]):
        raise InputError(f"objectives is {config.objectives}, but must be [gap] or [gap, seconds].")
