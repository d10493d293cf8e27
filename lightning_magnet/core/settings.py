"""Typed settings, checked by pydantic and refused in our own words."""

from collections.abc import Iterator, Mapping
from os import PathLike, fspath
from typing import Annotated, Any, Self, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.plugins import as_name

Settings = dict[str, Any]  # as a YAML file or `key=value` words give them
Schema = TypeVar("Schema", bound="Config")

# The name of a built-in part, or `module:name`. In Python, the part itself will do.
PartName = Annotated[str, BeforeValidator(as_name)]
PathName = Annotated[str, BeforeValidator(lambda path: fspath(path) if isinstance(path, PathLike) else path)]


class Config(BaseModel):
    """A section of a config. It is frozen, and refuses keys that it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    @classmethod
    def of(cls, settings: Mapping[str, object], section: str = "") -> Self:
        """Check `settings`. An error names the key as it stands in a file, under `section`."""
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            raise refusal(error, section, list(cls.known_keys(section))) from None

    @classmethod
    def known_keys(cls, section: str = "") -> Iterator[str]:
        for name, field in cls.model_fields.items():
            yield _dotted(section, name)
            for kind in (field.annotation, *get_args(field.annotation)):
                if isinstance(kind, type) and issubclass(kind, Config):
                    yield from kind.known_keys(_dotted(section, name))

    def changed(self, **changes: object) -> Self:
        """A copy with other values, which are checked."""
        return self.of(self.model_dump() | changes)


def _dotted(*parts: object) -> str:
    return ".".join(str(part) for part in parts if part != "")


def refusal(error: ValidationError, section: str, known: list[str] | None = None) -> InputError:
    """The first thing that pydantic found wrong, as one line."""
    details = error.errors()[0]
    key, value = _key_of(details, section, known or [section]), details["input"]
    if details["type"] == "extra_forbidden":
        while isinstance(value, Mapping) and value:
            inner, value = next(iter(value.items()))
            key = _dotted(key, inner)
        require_known("config key", key, known or ())
    if details["type"] == "value_error":
        return InputError(str(details["ctx"]["error"]))
    if details["type"] in ("model_type", "dict_type"):
        return InputError(f"{key} is a section, so it needs keys of its own, not {value!r}.")
    if details["type"] == "missing":
        return InputError(f"{key} is missing.")
    if details["type"] == "literal_error":
        choices = [choice.strip("'") for choice in details["ctx"]["expected"].replace(" or ", ", ").split(", ")]
        require_known(key, value, choices)
    rule = details["msg"].partition(" should ")[2].partition(", ")[0] or details["msg"]
    return InputError(f"{key} is {'empty' if value is None else repr(value)}, but must {rule}.")


def _key_of(details: ErrorDetails, section: str, known: list[str]) -> str:
    """The key that an error is about, without list positions or the names of a union's members."""
    parts = [part for part in details["loc"] if isinstance(part, str)]
    while details["type"] != "extra_forbidden" and parts and _dotted(section, *parts) not in known:
        parts.pop()
    return _dotted(section, *parts)
