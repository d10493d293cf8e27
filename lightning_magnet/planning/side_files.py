"""Telling the settings and notes that lie beside a dataset from its damaged problems."""

from itertools import islice
from pathlib import Path

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells.values import as_text, is_number
from lightning_magnet.files.number_lines import NumberLines
from lightning_magnet.files.tables.collecting import open_sheets
from lightning_magnet.files.tables.hints import Hints, nearest
from lightning_magnet.files.tables.layout import find_header
from lightning_magnet.files.tables.table import SUFFIXES
from lightning_magnet.files.text import parse_json, read_text
from lightning_magnet.planning.reading import problem_from_keywords
from lightning_magnet.planning.registry import families


def is_side_file(path: Path) -> bool:
    """Whether a file that cannot be read as a problem does not even begin like one."""
    suffix = path.suffix.lower()
    try:
        if suffix in (".json", ".jsonl"):
            text = read_text(path)
            return not _has_problem_keys(parse_json(text if suffix == ".json" else text.lstrip().partition("\n")[0]))
        if suffix in SUFFIXES:
            return not _has_problem_header(path)
        if suffix != ".txt" or problem_from_keywords(read_text(path)):
            return False
        return not _has_problem_header(path) and not _begins_with_numbers(path)
    except InputError:
        return False


def _has_problem_keys(value: object) -> bool:
    keys = {key for family in families() for key in family.formats.json_keys}
    objects = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]
    return any(isinstance(field, list) and nearest(key, keys, 0.8) for each in objects for key, field in each.items())


def _has_problem_header(path: Path) -> bool:
    layouts = [family.formats.table.layouts[0] for family in families() if family.formats.table is not None]
    keys = {column for layout in layouts for column in layout.required}
    for _, sheet in open_sheets([path], layouts, Hints()):
        header = find_header(sheet.top, layouts)
        if header is not None and len(header.columns) > 1:
            return True
        # A misspelt "task" heads a problem, but "tasks" beside one number is a setting.
        rows = [row for row in sheet.top if len(row) > 1 and not is_number(row[1])]
        if any(nearest(as_text(cell), keys, 0.75) for row in rows for cell in row):
            return True
    return False


def _begins_with_numbers(path: Path) -> bool:
    try:
        lines = [values for _, values in islice(NumberLines.read(path), 2)]
    except InputError:
        return False
    return len(lines) == 2 and len(lines[0]) > 1
