"""Writes api.md from the signatures and docstrings of the public names. Run it as `python docs/api.py`."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType

import lightning_magnet as lm

HEAD = """# API reference

Every public name of `lightning_magnet`, which `docs/api.py` lists from its docstring. The [Python guide](python.md) and
the [page on extending](extending.md) show them in use, and the [config keys](reference.md) have a page of their own.
"""
_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises|Example):\n((?:(?: {4}.*)?\n)*)", re.MULTILINE)
_ENTRY = re.compile(r"^ {4}(\S+): (.*(?:\n {8}.*)*)", re.MULTILINE)


def call_of(name: str, part: object) -> str:
    """The signature without its annotations, which the tables below it put in words."""
    shown = []
    for parameter in inspect.signature(part).parameters.values():
        plain = isinstance(parameter.default, str | int | float | tuple | None) or parameter.default is parameter.empty
        if parameter.name != "self":
            shown.append(parameter.replace(annotation=parameter.empty, default=parameter.default if plain else ...))
    return f"{name}{inspect.Signature(shown)}".replace("Ellipsis", "...")


def described(part: object) -> Iterator[str]:
    text = inspect.cleandoc(part.__doc__ or "") + "\n"
    yield _SECTION.sub("", text).strip()
    for title, body in _SECTION.findall(text):
        if title == "Example":
            yield f"```text\n{inspect.cleandoc(chr(10) + body)}\n```"
        elif title in ("Args", "Attributes"):
            rows = [f"| `{name}` | {' '.join(meaning.split())} |" for name, meaning in _ENTRY.findall(body)]
            yield "\n".join([f"| {'parameter' if title == 'Args' else 'attribute'} | |", "|---|---|", *rows])
        else:
            yield f"{title}: {' '.join(body.split())}"


def entry(name: str) -> Iterator[str]:
    part = getattr(lm, name)
    yield f"## {name}"
    is_made_by_users = inspect.isfunction(part) or "__init__" in vars(part) or dataclasses.is_dataclass(part)
    if is_made_by_users and not getattr(part, "_is_protocol", False):
        yield f"```text\n{call_of(f'lm.{name}', part)}\n```"
    yield from described(part)
    if inspect.isclass(part):
        if "__init__" in vars(part) and part.__init__.__doc__ and "Args:" in part.__init__.__doc__:
            yield from described(part.__init__)
        members = [
            f"- `{key if isinstance(member, property) else call_of(key, member)}`: {' '.join(member.__doc__.split())}"
            for key, member in vars(part).items()
            if not key.startswith("_") and isinstance(member, FunctionType | property) and member.__doc__
        ]
        if members:
            yield "\n".join(members)


def page() -> str:
    names = [name for name in lm.__all__ if getattr(getattr(lm, name), "__name__", None) == name]
    names.sort(key=lambda name: (name[0].isupper(), name))
    return "\n\n".join([HEAD.strip(), *(block for name in names for block in entry(name) if block)]) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page())
