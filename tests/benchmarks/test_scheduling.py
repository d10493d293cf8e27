"""The scheduling benchmarks, at sizes that show only that they run."""

import json

import numpy as np
import pytest

from lightning_magnet.scheduling.generators import teams


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("scheduling quality 5 2 --count 2", "untrained network"),
        ("scheduling_learned kinds standard:5x2 varied-arrivals:6x2 --count 2", "wins"),
        ("scheduling_learned start tours:8x2 --count 2", "tours:8x2"),
        ("scheduling large --tasks 6 --count 1 --time-limit 0.5", "30 tasks, in"),
        ("scheduling_time_limits overrun --tiny", "of 126 solves"),
        ("scheduling_time_limits replanning --tiny --time-limit 0.01", "teams of 2"),
        ("scheduling_time_limits untimed --count 2 --moving-count 2", "every feature"),
        ("scheduling_travel tours --tasks 6 --time-limit 0.05 --long-limit 0.05", "OR-Tools"),
        ("scheduling_travel scale --tasks 20 --kind tours --time-limit 0.1", "20x5"),
        ("simulation compare rule priced=discount:0 --kind arrivals:12x2 --days 2", "% over priced"),
        ("simulation half-load rule --kind three-robots --days 2", "value over replan"),
        ("simulation tune discount:0:1 --kind arrivals:12x1 --days 2 --trials 3", "resampled"),
        ("simulation steadiness --kind tours --count 1 --repeats 1", "objective over fresh"),
        ("simulation endurance --events 100 --parts 2", "re-plans"),
    ],
)
def test_a_benchmark_prints_its_table(benchmark, command, shown):
    assert shown in benchmark(*command.split())


def test_a_job_shop_is_compared_with_its_known_value(benchmark, tmp_path):
    (tmp_path / "k3.txt").write_text("1 2\n2 1 0 6 1 1 8\n")
    assert ["k3", "7", "14", "100"] in [
        line.split()[:4] for line in benchmark("scheduling", "job-shop", tmp_path).splitlines()
    ]


def test_the_network_is_compared_with_known_values_from_files_and_from_a_library(benchmark, tmp_path):
    (tmp_path / "k3.txt").write_text("1 2\n2 1 0 6 1 1 8\n")
    instance = {"duration_matrix": [[6, 9]], "machines_matrix": [[1, 0]], "metadata": {"upper_bound": 10}}
    (tmp_path / "library.json").write_text(json.dumps({"la01": instance}))
    output = benchmark("scheduling_learned", "shops", tmp_path, "--library", tmp_path / "library.json")
    last = {words[0]: words[-1] for words in map(str.split, output.splitlines()) if words}
    assert (float(last["Kacem"]), float(last["Lawrence"])) == (100, 50)


def test_a_test_set_is_compared_with_its_published_makespans(benchmark, tmp_path):
    (tmp_path / "problems.jsonl").write_text(json.dumps(teams((3, 2), np.random.default_rng(0)).to_dict()))
    (tmp_path / "published.csv").write_text("problem,theirs\n0,99.5\n")
    output = benchmark("scheduling_travel", "published", tmp_path, "--time-limit", 0.05)
    assert "99.50" in output and "auto, 0.05 s" in output
    assert "64 samples" in benchmark("scheduling_learned", "teams", tmp_path)


@pytest.mark.parametrize(
    ("peer", "command"),
    [
        ("pyvrp", "time-windows --tasks 6 --count 1 --time-limit 0.1"),
        ("pyjobshop", "crews --tasks 5 --count 1 --their-limit 5 --our-limit 0.1"),
    ],
)
def test_a_peers_plan_passes_our_checker(benchmark, peer, command):
    pytest.importorskip(peer, reason=f"{peer} is installed only for the benchmark")
    assert "auto" in benchmark("scheduling_travel", *command.split())
