"""The tables and figures of a study, as its YAML gives them."""

from typing import Annotated, Literal

import pandas as pd
from pydantic import AfterValidator

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.settings import Config
from lightning_magnet.evaluation.measures import MEASURES

Label = Literal["method", "variant", "dataset", "test", "kind", "size"]
FigureKind = Literal["lines", "bars", "histogram", "scatter", "incumbents"]


def _file_name(name: str) -> str:
    if not name.replace("-", "").replace("_", "").isalnum():
        raise InputError(f"the name {name!r} is used for files, so keep to letters, digits and dashes.")
    return name


def _measure(name: str) -> str:
    require_known("measure", name, MEASURES)
    return name


Measure = Annotated[str, AfterValidator(_measure)]


class _Spec(Config):
    name: Annotated[str, AfterValidator(_file_name)] = "results"  # of its files
    title: str = ""
    note: str = ""
    where: dict[Label, object] = {}  # the value, or list of values, to keep of each label
    measures: list[Measure] = ["gap", "seconds"]

    def select(self, records: pd.DataFrame) -> pd.DataFrame:
        return records[_matches(records, self.where)]


class TableSpec(_Spec):
    by: list[Label] = ["method"]
    minus: str | None = None  # a variant: `gap_change` is each other variant's gap less this one's
    published: dict[str, str] = {}  # a paper's figure for each method
    across: Label | None = None  # a column of gaps for each of its values, with the best in bold
    baseline: str | None = None  # a method that each row is tested against


class FigureSpec(_Spec):
    kind: FigureKind = "lines"
    x: Label = "test"
    x_label: str = ""
    series: Label = "method"
    series_label: str = ""
    panel: Label | None = None


def _matches(records: pd.DataFrame, where: dict[Label, object]) -> pd.Series:
    kept = pd.Series(True, records.index)
    for label, values in where.items():
        kept &= records[label].isin(values if isinstance(values, list) else [values])
    return kept
