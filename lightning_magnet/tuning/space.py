"""Search spaces, as sweep files write them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from optuna import Trial

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import as_number
from lightning_magnet.core.errors import InputError, located, require_keys
from lightning_magnet.training.config import Settings


@dataclass(frozen=True)
class Parameter:
    """A config key with its `choices` or its range. It is tuned only `when` earlier keys have certain values."""

    key: str
    choices: list[Any] | None = None
    low: float = 0
    high: float = 0
    log: bool = False
    when: dict[str, list[Any]] = field(default_factory=dict)

    @classmethod
    def parse(cls, key: str, given: Any) -> "Parameter":
        with located(f"space: {key}"):
            given = {"choices": given} if isinstance(given, list) else given
            if not isinstance(given, Mapping):
                raise InputError("give a list of choices, or low and high.")
            require_keys(given, (), [entry.name for entry in fields(cls)[1:]])
            if not isinstance(given.get("when", {}), Mapping):
                raise InputError("when must look like {model.backbone: [fagcn]}.")
            when = {
                name: values if isinstance(values, list) else [values] for name, values in given.get("when", {}).items()
            }
            if "choices" in given:
                if not (isinstance(given["choices"], list) and given["choices"]):
                    raise InputError("choices must be a list with something in it.")
            elif not as_number("low", given.get("low"), -limits.MAGNITUDE) <= as_number(
                "high", given.get("high"), -limits.MAGNITUDE
            ):
                raise InputError("low must not be above high.")
            elif given.get("log") and given["low"] <= 0:
                raise InputError("a log range must start above 0.")
            return cls(key, **{**given, "when": when})

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def applies(self, settings: Settings) -> bool:
        return all(settings.get(key) in values for key, values in self.when.items())

    def suggest(self, trial: Trial) -> Any:
        if self.choices is not None:
            return trial.suggest_categorical(self.key, self.choices)
        if self.whole:
            return trial.suggest_int(self.key, int(self.low), int(self.high), log=self.log)
        return trial.suggest_float(self.key, self.low, self.high, log=self.log)

    def values(self) -> Sequence[Any]:
        if self.choices is None and not self.whole:
            raise InputError(f"space: {self.key}: a grid needs choices or a range of whole numbers.")
        return self.choices or range(int(self.low), int(self.high) + 1)


def parse_space(given: Mapping[str, Any]) -> list[Parameter]:
    return [Parameter.parse(key, value) for key, value in given.items() if value is not None]


def suggest(space: list[Parameter], trial: Trial, base: Settings) -> Settings:
    """The trial's values. Those that it has already been given stay the same."""
    chosen: Settings = {}
    for parameter in space:
        if parameter.applies(base | chosen):
            chosen[parameter.key] = parameter.suggest(trial)
    return chosen


def nearest(space: list[Parameter], base: Settings) -> Settings:
    """The base's own values, moved into their ranges. One that is not among its choices is left out."""
    point = {}
    for parameter in (parameter for parameter in space if parameter.key in base):
        value = base[parameter.key]
        if parameter.choices is None and isinstance(value, int | float):
            value = min(max(value, parameter.low), parameter.high)
            point[parameter.key] = round(value) if parameter.whole else float(value)
        elif value in (parameter.choices or ()):
            point[parameter.key] = value
    return point


def grid(space: list[Parameter], base: Settings) -> Iterator[Settings]:
    """Every combination once, with no copies that differ only in a parameter that does not apply."""
    if not space:
        yield {}
    elif not space[0].applies(base):
        yield from grid(space[1:], base)
    else:
        for value in space[0].values():
            yield from ({space[0].key: value} | rest for rest in grid(space[1:], base | {space[0].key: value}))
