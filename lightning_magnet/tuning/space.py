"""Search spaces, as sweep files write them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Self, cast

from pydantic import BeforeValidator, Field, model_validator

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.settings import Config, Settings

if TYPE_CHECKING:
    from optuna import Trial

Choice = bool | int | float | str | None
_Values = Annotated[list[object], BeforeValidator(lambda values: values if isinstance(values, list) else [values])]


class Parameter(Config):
    """A config key with its `choices` or its range. It is tuned only `when` earlier keys have certain values."""

    key: str
    choices: Annotated[list[object], Field(min_length=1)] | None = None
    low: int | float = 0
    high: int | float = 0
    log: bool = False
    when: dict[str, _Values] = {}

    @model_validator(mode="after")
    def _require_range(self) -> Self:
        if self.choices is None and not {"low", "high"} <= self.model_fields_set:
            raise InputError("give a list of choices, or low and high.")
        if self.low > self.high:
            raise InputError("low must not be above high.")
        if self.log and self.low <= 0:
            raise InputError("a log range must start above 0.")
        return self

    @classmethod
    def parse(cls, key: str, given: object) -> "Parameter":
        with located(f"space: {key}"):
            return cls.of({"key": key, **(given if isinstance(given, Mapping) else {"choices": given})})

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def applies(self, settings: Settings) -> bool:
        return all(settings.get(key) in values for key, values in self.when.items())

    def suggest(self, trial: "Trial") -> object:
        if self.choices is not None:
            return trial.suggest_categorical(self.key, cast("list[Choice]", self.choices))
        if self.whole:
            return trial.suggest_int(self.key, int(self.low), int(self.high), log=self.log)
        return trial.suggest_float(self.key, self.low, self.high, log=self.log)

    def values(self) -> Sequence[object]:
        if self.choices is None and not self.whole:
            raise InputError(f"space: {self.key}: a grid needs choices or a range of whole numbers.")
        return self.choices or range(int(self.low), int(self.high) + 1)


def parse_space(given: Mapping[str, object]) -> list[Parameter]:
    return [Parameter.parse(key, value) for key, value in given.items() if value is not None]


def suggest(space: list[Parameter], trial: "Trial", base: Settings) -> Settings:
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
