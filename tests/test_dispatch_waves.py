"""The example of dispatch waves, from files of days to files of plans."""

import importlib
import json
import re
import sys

import numpy as np
import pytest

import lightning_magnet as lm
from tests.support import ROOT

EXAMPLE = ROOT / "examples" / "dispatch_waves"
DEPARTURE, CLOSES, CAPACITY = np.array([3600, 7200, 10800]), 30_000, 20


@pytest.fixture
def example(monkeypatch):
    """Imports its modules, whose plain names must not outlast the test."""
    monkeypatch.syspath_prepend(EXAMPLE)
    yield importlib.import_module
    for path in EXAMPLE.glob("*.py"):
        sys.modules.pop(path.stem, None)


def write_day(folder, seed):
    rng = np.random.default_rng(seed)
    xy = rng.integers(1000, size=(13, 2))
    travel = np.abs(xy[:, None] - xy).sum(2) + rng.integers(50, size=(13, 13))
    np.fill_diagonal(travel, 0)
    wave = np.repeat([0, 1, 2], 8)
    closes = DEPARTURE[wave] + rng.integers(2100, 12_000, len(wave))
    window = np.stack([closes - 2000, closes], 1)
    demand, service = rng.integers(1, 9, len(wave)), rng.integers(100, 400, len(wave))
    day = {"travel": travel.astype(np.uint16), "depot_window": [0, CLOSES], "capacity": CAPACITY}
    day |= {"departure": DEPARTURE, "place": rng.integers(1, 13, len(wave)), "wave": wave}
    day |= {"window": window, "demand": demand, "service": service}
    day |= {"pool_window": window[::2], "pool_demand": demand[::2], "pool_service": service[::2]}
    folder.mkdir()
    np.savez(folder / "day.npz", **day)
    return day


def test_the_example_learns_from_one_day_and_serves_each_request_of_another_by_the_rules(example, tmp_path, capsys):
    write_day(tmp_path / "train", 0)
    day = write_day(tmp_path / "test", 1)
    words = [*(str(tmp_path / name) for name in ("train", "test", "plans")), "--seconds=0.05", "--iterations=500"]
    words += ["--epochs=2", "--practice=2"]
    example("run").app(words, standalone_mode=False)

    plan = json.loads((tmp_path / "plans" / "day.json").read_text())
    assert sorted(request for trip in plan for request in trip["route"]) == list(range(24))
    driving = 0
    for trip in plan:
        assert day["wave"][trip["route"]].max() <= trip["wave"]
        assert day["demand"][trip["route"]].sum() <= CAPACITY
        now, here = DEPARTURE[trip["wave"]], 0
        for request in trip["route"]:
            leg = int(day["travel"][here, day["place"][request]])
            now = max(now + leg, day["window"][request, 0])
            assert now <= day["window"][request, 1]
            driving, now, here = driving + leg, now + day["service"][request], day["place"][request]
        driving += int(day["travel"][here, 0])
        assert now + day["travel"][here, 0] <= CLOSES
    assert capsys.readouterr().out.endswith(f"day: {driving:,} s of driving\n")
    assert any(day["wave"][trip["route"]].min() < trip["wave"] for trip in plan)


def test_a_policy_sees_only_the_requests_that_are_known_and_unserved(example, tmp_path):
    day = write_day(tmp_path / "days", 0)
    days, seen = example("days"), []

    def send_the_first(wave):
        seen.append(wave.waiting.closes.tolist())
        return [[0]]

    days.play(days.read_day(tmp_path / "days" / "day.npz"), send_the_first)
    assert seen == [day["window"][first:end, 1].tolist() for first, end in ((0, 8), (1, 16), (2, 24))]


def test_the_example_uses_public_names_alone():
    source = "".join(path.read_text() for path in EXAMPLE.glob("*.py"))
    assert set(re.findall(".*lightning_magnet.*", source)) == {"import lightning_magnet as lm"}
    assert set(re.findall(r"\blm\.(\w+)", source)) <= set(lm.__all__)
