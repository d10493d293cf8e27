"""Problems from files, whatever their family and format."""

from collections.abc import Collection
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from lightning_magnet.core.errors import InputError, located, require_known
from lightning_magnet.core.family import Family
from lightning_magnet.core.problem import Problem
from lightning_magnet.core.registry import families, family_of
from lightning_magnet.files import table
from lightning_magnet.files.text import NumberLines, as_object, parse_json, read_text, require_version

PROBLEM_VERSION = 1


@dataclass(frozen=True)
class Reading:
    """A problem, and what of its file was passed over."""

    problem: Problem
    passed_over: tuple[str, ...] = ()

    def summary(self) -> str:
        """One line on what was read."""
        rules = family_of(self.problem).rules
        sizes = [
            f"{count:,} {name.removesuffix('s') if count == 1 else name}"
            for count, name in zip(self.problem.shape, rules.size_names)
        ]
        line = f"Read {' and '.join(sizes)}"
        if features := rules.features(self.problem):
            line += f", with {', '.join(features)}"
        if self.passed_over:
            line += f". Passed over: {', '.join(self.passed_over)}"
        return f"{line}."


def read(path: str | PathLike[str], *, robots: Collection[str] = (), ignore: Collection[str] = ()) -> Problem:
    """Read a problem from JSON, CSV, xlsx or one of the text formats."""
    return read_file(Path(path), robots, ignore).problem


def read_file(path: Path, robots: Collection[str] = (), ignore: Collection[str] = ()) -> Reading:
    with located(path):
        if path.suffix.lower() == ".json":
            return Reading(problem_from_dict(parse_json(read_text(path))))
        if path.suffix.lower() in table.SUFFIXES:
            tables = [family.formats.table for family in families() if family.formats.table is not None]
            found = table.read_table(path, [each.layout for each in tables])
            return Reading(next(each for each in tables if each.layout is found.layout).read(found))
        if path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise InputError("this kind of spreadsheet cannot be read. Save it as xlsx or CSV.")
        text = NumberLines.read(path)
        for family in families():
            if family.formats.from_text is not None and (problem := family.formats.from_text(text)) is not None:
                return Reading(problem)
        raise InputError("this is none of the known formats. JSON needs the ending .json, and a table .csv or .xlsx.")


def problem_from_dict(value: object, family: Family | None = None) -> Problem:
    """A problem from its JSON form. Its family is told from its keys, unless it is given."""
    fields = dict(as_object(value))
    require_version(fields.pop("version", PROBLEM_VERSION), PROBLEM_VERSION)
    return (family or _family_with_keys(fields)).formats.from_dict(fields)


def _family_with_keys(keys: Collection[str]) -> Family:
    def shared_keys(family: Family) -> int:
        return sum(key in family.formats.json_keys for key in keys)

    family = max(families(), key=shared_keys)
    if not shared_keys(family):
        for key in keys:
            require_known("key", key, sorted(known for each in families() for known in each.formats.json_keys))
    return family
