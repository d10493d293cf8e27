"""Writing the tables that the tests read, and following a refusal's advice."""

import csv
import re
import shlex
from pathlib import Path

import openpyxl

CASES = Path(__file__).with_name("cases")


def write_workbook(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def write_csv(path, rows, separator=","):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return path


def rows_of(text):
    """The rows of a CSV text, with numbers as numbers."""
    rows = csv.reader(text.splitlines())
    return [[float(cell) if re.fullmatch(r"-?\d+(\.\d+)?", cell) else cell or None for cell in row] for row in rows]


def advised(error, flag):
    """The names that a message says to give to `flag`, as a shell and then the command would split them."""
    typed = re.search(rf"""add {flag} ("[^"]*"|'[^']*'|[\w,]+)""", str(error))[1]
    return next(csv.reader(shlex.split(typed)))
