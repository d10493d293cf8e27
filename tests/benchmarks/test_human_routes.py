"""The benchmark on planners' routes, on a few days of our own."""

import importlib
import json

import numpy as np
import pandas as pd
import pytest

# Routes that are far from the shortest, by weekday.
HABITS = [[[3, 1], [4, 2]], [[2, 4, 1, 3]]]
SCORER = """
def arc_difference(planned, human):
    return 100.0 * (sorted(planned) != sorted(human))

route_difference = arc_difference
"""


def write_days(folder, last_routes=None):
    folder.mkdir()
    places = np.arange(5)
    np.savetxt(folder / "distance.csv", np.abs(places[:, None] - places), delimiter=",")
    (folder / "score.py").write_text(SCORER)
    lines = []
    for day in range(15):
        routes = last_routes if day == 14 and last_routes else HABITS[day % 2]
        arcs = [arc for route in routes for arc in zip([0, *route], [*route, 0])]
        line = {"day": day, "weekday": day % 2, "test": day >= 13, "vehicles": len(routes), "capacity": 4}
        lines.append(json.dumps(line | {"stops": [1, 2, 3, 4], "demands": [1] * 4, "routes": routes, "arcs": arcs}))
    (folder / "days.jsonl").write_text("\n".join(lines))
    return str(folder)


@pytest.mark.filterwarnings("ignore:You defined a `validation_step`")
def test_counts_and_the_network_recover_habits_that_the_shortest_routes_miss(benchmark, tmp_path, monkeypatch):
    monkeypatch.setenv("MAGNET_RESULTS", str(tmp_path))
    benchmark("human_routes", write_days(tmp_path / "days"))
    assert pd.read_csv(tmp_path / "human-routes.csv")["arcs that differ (%)"].tolist() == [100, 0, 0, 0]


def test_the_network_sees_nothing_of_a_days_own_routes(benchmark, tmp_path):
    columns_of = importlib.import_module("human_route_costs").columns_of
    usual, other = write_days(tmp_path / "usual"), write_days(tmp_path / "other", [[1, 2], [3, 4]])
    assert all(first.equal(second) for first, second in zip(columns_of(usual, 14), columns_of(other, 14)))
