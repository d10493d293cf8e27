"""The errors that mean "fix your input" and "fix the machine", and the helpers that word them."""

import difflib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message is one line that says where, what, and what to do."""


class Outage(OSError):
    """A fault of the surroundings, such as a disk, a database or a GPU. Once it is mended, the same command goes on."""


def require_known(what: str, name: object, known: Collection[str]) -> None:
    """Refuse a name that is not in `known`, suggesting the nearest."""
    if isinstance(name, str) and name in known:
        return
    nearest = difflib.get_close_matches(str(name), list(known), n=1, cutoff=0.5)
    choices = ", ".join(list(known)[:12]) + (", ..." if len(known) > 12 else "")
    advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {choices}."
    raise InputError(f"unknown {what} {name!r}. {advice}")


def require_keys(given: Iterable[str], required: Collection[str], optional: Collection[str] = ()) -> None:
    given = list(given)
    for key in given:
        if key not in required and key not in optional:
            require_known("key", key, [*required, *optional])
    for key in required:
        if key not in given:
            raise InputError(f"'{key}' is missing.")


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` before the message of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
