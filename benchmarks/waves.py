"""The plans of examples/dispatch_waves/, checked by the set's own checker, beside the published costs."""

import json
import runpy
from pathlib import Path

import pandas as pd
import typer
from measuring import show
from scipy import stats

app = typer.Typer()

WINNER = "kleopatra"
PUBLISHED = {
    WINNER: "Kleopatra, the winner, 120 s",
    "icd_600s": "ICD, 600 s",
    "icd": "ICD, in its default time",
    "team_sb": "Team_SB, 120 s",
    "optiml": "OptiML, 120 s",
    "greedy": "everything at once",
    "hindsight": "hindsight, which knows the day",
}


@app.command()
def compare(data: Path, plans: Path) -> None:
    """`data` has check.py and test/, and `plans` is the example's output."""
    check = runpy.run_path(str(data / "check.py"))["check"]
    costs = pd.read_csv(data / "test" / "published.csv", index_col="day")
    costs["ours"] = [
        check(data / "test" / f"{day}.npz", json.loads((plans / f"{day}.json").read_text())) for day in costs.index
    ]
    rows = []
    for column, method in {"ours": "learned prizes, 2 s", **PUBLISHED}.items():
        over = 100 * (costs[column] / costs[WINNER] - 1)
        rows.append(
            {
                "method": method,
                "mean cost (s)": round(costs[column].mean()),
                "over the winner (%)": over.mean(),
                "over the winner (%) sd": stats.t.ppf(0.975, len(over) - 1) * over.sem(),
                "days under the winner": int((over < 0).sum()),
            }
        )
    show(f"{len(costs)} days of dispatch waves", rows, "dispatch-waves", spread_name="ci95")


if __name__ == "__main__":
    app()
