"""Robots and travel apart, as papers report problems on which the fewest robots come first."""

import pandas as pd

from lightning_magnet.reports.tables import ResultTable

NAMES = ("robots-and-travel", "robots-and-travel-by-problem")
_TERMS = ("robots", "travel", "reference_robots", "reference_travel")
_MOST_PRINTED = 20  # problems
_NOTE = (
    "Robots are summed over the problems that have a plan and a best known one, as the mean over seeds. "
    "Travel compares only at an equal number of robots, so its gap is the mean over the problems that match."
)


def robots_and_travel(records: pd.DataFrame) -> list[ResultTable]:
    """Nothing, unless some problems have best known values of both terms. `records` has the column `test`."""
    if not set(_TERMS) <= set(records) or (known := records.dropna(subset=list(_TERMS))).empty:
        return []
    return [_totals(known), _by_problem(known)]


def _totals(records: pd.DataFrame) -> ResultTable:
    matches = records["robots"] == records["reference_robots"]
    gap = 100 * (records["travel"] / records["reference_travel"] - 1)
    records = records.assign(matches=matches, travel_gap=gap.where(matches))
    rows = []
    for (test, method), group in records.groupby(["test", "method"], sort=False):
        means = group.groupby("problem")[["robots", "reference_robots", "matches", "travel_gap"]].mean()
        rows.append(
            {
                "test": test,
                "method": method,
                "problems": len(means),
                "robots": means["robots"].sum(),
                "best known": means["reference_robots"].sum(),
                "problems that match": means["matches"].sum(),
                "travel gap there (%)": round(means["travel_gap"].mean(), 3),
            }
        )
    return ResultTable(NAMES[0], "Robots and travel", pd.DataFrame(rows), _NOTE, digits=6)


def _by_problem(records: pd.DataFrame) -> ResultTable:
    def shown(plans: pd.DataFrame, prefix: str = "") -> str:
        return f"{plans[prefix + 'robots'].mean():.4g} / {plans[prefix + 'travel'].mean():.2f}"

    rows = []
    for (_, problem), group in records.groupby(["test", "problem"], sort=False):
        of_methods = {method: shown(plans) for method, plans in group.groupby("method", sort=False)}
        rows.append({"problem": problem, "best known": shown(group, "reference_")} | of_methods)
    note = "Robots / travel, as their means over seeds."
    title = "Robots and travel by problem"
    return ResultTable(NAMES[1], title, pd.DataFrame(rows), note, printed=len(rows) <= _MOST_PRINTED)
