"""Problems and plans from files, whatever their family and format."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from lightning_magnet.errors import InputError, located, require_known
from lightning_magnet.families import FAMILIES
from lightning_magnet.family import Family, Row
from lightning_magnet.files import table
from lightning_magnet.files.text import NumberLines, as_object, as_rows, parse_json, read_text, require_version
from lightning_magnet.result import Result

PROBLEM_VERSION = RESULT_VERSION = 1

PlanSource = Result | str | PathLike[str] | Mapping[str, Any] | Iterable[Row]


def read(path: str | PathLike[str]) -> Any:
    """Read a problem from JSON, CSV, xlsx or one of the text formats."""
    path = Path(path)
    with located(path):
        if path.suffix.lower() == ".json":
            return problem_from_dict(parse_json(read_text(path)))
        if path.suffix.lower() in table.SUFFIXES:
            found = table.read_table(path, [family.table_layout for family in FAMILIES.values()])
            return next(f for f in FAMILIES.values() if f.table_layout is found.layout).from_table(found)
        if path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise InputError("this kind of spreadsheet cannot be read. Save it as xlsx or CSV.")
        text = NumberLines.read(path)
        for family in FAMILIES.values():
            if (problem := family.from_text(text)) is not None:
                return problem
        raise InputError("this is none of the known formats. JSON needs the ending .json, and a table .csv or .xlsx.")


def problem_from_dict(value: Any) -> Any:
    fields = dict(as_object(value))
    require_version(fields.pop("version", PROBLEM_VERSION), PROBLEM_VERSION)
    family = max(FAMILIES.values(), key=lambda family: len(family.json_keys & fields.keys()))
    if not family.json_keys & fields.keys():
        for key in fields:
            require_known("key", key, sorted(key for family in FAMILIES.values() for key in family.json_keys))
    return family.from_dict(fields)


def plan_rows(family: Family, source: PlanSource) -> dict[str, Row]:
    """A plan's rows, keyed by where each stands. Those that a re-planned result kept count too."""
    if isinstance(source, str | PathLike):
        path = Path(source)
        with located(path):
            if path.suffix.lower() in table.SUFFIXES:
                rows = {f"row {n}": row for n, row in table.read_plan(path, family.plan_layout).rows.items()}
            else:
                rows = _listed_rows(family, parse_json(read_text(path)))
        return {f"{path}: {place}": row for place, row in rows.items()}
    return _listed_rows(family, source.to_dict() if isinstance(source, Result) else source)


def _listed_rows(family: Family, value: Any) -> dict[str, Row]:
    if isinstance(value, Mapping):
        require_version(value.get("version", RESULT_VERSION), RESULT_VERSION)
        if family.plan_key not in value:
            raise InputError(f"'{family.plan_key}' is missing, so this is no plan for this {family.name} problem.")
        return as_rows("kept", value.get("kept", [])) | as_rows(family.plan_key, value[family.plan_key])
    return as_rows(family.plan_key, value)
