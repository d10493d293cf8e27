"""One table, shown in a terminal and written as CSV and LaTeX."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lightning_magnet.files.writing import csv_text
from lightning_magnet.reports.glossary import definitions

SPREAD = " sd"  # a column named "X sd" is shown inside the column "X", after a ±
_DIGITS_OF_A_MEAN = 4  # a table with more holds single values, which need no trailing zeros
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "\n": " "}
_LATEX |= {mark: f"\\{mark}" for mark in "&%$#_{}"}


@dataclass(frozen=True)
class ResultTable:
    name: str  # of its files
    title: str
    data: pd.DataFrame
    note: str = ""
    bold: frozenset[tuple[int, str]] = frozenset()  # cells, by row and heading
    printed: bool = True  # in a terminal too
    spread_name: str = "sd"  # what follows the ± is, for the headings of the CSV
    digits: int = 3  # significant ones

    @property
    def headings(self) -> list[str]:
        return [column for column in self.data if not column.endswith(SPREAD)]

    @property
    def numeric(self) -> list[bool]:
        return [pd.api.types.is_numeric_dtype(self.data[column]) for column in self.headings]

    @property
    def cells(self) -> list[list[str]]:
        rows = self.data.to_dict("records")
        return [
            [_shown(row[column], row.get(column + SPREAD), column, self.digits) for column in self.headings]
            for row in rows
        ]

    @property
    def terms(self) -> dict[str, str]:
        """What its columns and its methods mean."""
        return definitions(self.headings, map(str, self.data.get("method", ())))

    @property
    def numbers(self) -> pd.DataFrame:
        """The data, with each ± column named for what it is."""
        spreads = [name for name in self.data if name.endswith(SPREAD)]
        return self.data.rename(columns={name: f"{name.removesuffix(SPREAD)} {self.spread_name}" for name in spreads})

    def csv(self) -> str:
        return csv_text(list(self.numbers), self.data.astype(object).where(self.data.notna(), None).to_numpy().tolist())

    def latex(self) -> str:
        header = " & ".join(map(_escaped, self.headings)) + r" \\"
        rows = []
        for at, row in enumerate(self.cells):
            texts = [_escaped(cell) for cell in row]
            texts = [
                re.sub(r"^-(?=\d)", "$-$", text) if numeric else text for text, numeric in zip(texts, self.numeric)
            ]
            cells = [
                rf"\textbf{{{text}}}" if (at, heading) in self.bold else text
                for heading, text in zip(self.headings, texts)
            ]
            rows.append(" & ".join(cells) + r" \\")
        alignment = "".join("r" if numeric else "l" for numeric in self.numeric)
        lines = [r"\begin{table}", r"\centering", rf"\caption{{{_escaped(f'{self.title}. {self.note}'.strip())}}}"]
        lines.append(rf"\label{{tab:{re.sub(r'[^a-zA-Z0-9]+', '-', self.name)}}}")
        lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        return "\n".join([*lines, r"\end{tabular}", r"\end{table}", ""])


def _escaped(text: str) -> str:
    return re.sub("|".join(map(re.escape, _LATEX)), lambda match: _LATEX[match[0]], text)


def _shown(value: object, spread: float | None, heading: str, digits: int) -> str:
    if pd.isna(value):
        return "-"
    if not isinstance(value, float):
        return str(value)
    if heading.startswith("p (") and value < 1e-3:
        return "< 0.001"
    if abs(value) < 5e-7 and (spread is None or not spread >= 5e-7):
        return "0"
    if digits > _DIGITS_OF_A_MEAN:
        return np.format_float_positional(float(f"{value:.{digits}g}"), trim="-")
    if heading == "objective":  # methods differ in its later digits
        digits = max(digits, _DIGITS_OF_A_MEAN)
    decimals = min(
        6, max(0, digits - 1 - math.floor(math.log10(max(abs(value), 0 if pd.isna(spread) else spread or 0, 1e-6))))
    )
    return f"{value:.{decimals}f}" + ("" if pd.isna(spread) else f" ± {spread:.{decimals}f}")
