"""Learns each made-up planner's rule with the default config, and gathers the agreement on new days in one table.

python benchmarks/past_plans.py FOLDER [RULE ...]
"""

import os
import sys
import time
from pathlib import Path

import pandas as pd
import planners

import lightning_magnet as lm

# Of 300 past plans, the default split trains on 240 and validates on 30. Its 30 test days get 40 more here.
TRAINING, VALIDATION, TEST = 240, 30, 70
EXPERIMENT = Path(__file__).parents[1] / "experiments" / "past-plans.yaml"
HEADINGS = {"costs": "learned (%)", "counts of past choices": "counts (%)", "plain search": "plain search (%)"}


def measure(rule: str, folder: Path) -> dict[str, object]:
    source, days = folder / f"{rule}.jsonl", TRAINING + VALIDATION + TEST
    if not source.exists():
        planners.write(rule, str(source), str(days))
    split = [count / days for count in (TRAINING, VALIDATION, TEST)]
    data = {"source": source, "split": split, "split_by": "order", "root": folder / "data"}
    began = time.process_time()
    run = lm.train(EXPERIMENT, "wandb.mode=disabled", data=data, output=folder / rule)
    seconds = time.process_time() - began
    assert run.report is not None
    table = run.report.table("agreement").set_index("method")
    row: dict[str, object] = {"rule": rule}
    for method, heading in HEADINGS.items():
        row[heading] = table.loc[method, "agreement (%)"]
        row[f"{heading} ci95"] = table.loc[method, "agreement (%) 95% margin"]
    return row | {"CPU time (s)": seconds}


def main(folder: str, *rules: str) -> None:
    """The rows of rules that are not named are kept."""
    path = Path(os.environ.get("MAGNET_RESULTS", folder)) / "past-plans.csv"
    rows = {row["rule"]: row for row in pd.read_csv(path).to_dict("records")} if path.exists() else {}
    for rule in rules or planners.RULES:
        rows[rule] = measure(rule, Path(folder))
        pd.DataFrame([rows[each] for each in planners.RULES if each in rows]).to_csv(path, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
