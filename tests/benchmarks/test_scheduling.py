"""The scheduling benchmarks, at sizes that show only that they run."""

import pytest

import lightning_magnet as lm
from lightning_magnet.training.entrants import compared_methods
from lightning_magnet.training.evaluation_config import load_evaluation
from tests.support import ROOT

CONFIGS = ROOT / "benchmarks" / "configs"
PEERS = ("cp-sat", "or-tools", "pyvrp", "pyjobshop")


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("scheduling_time_limits overrun --tiny", "of 126 solves"),
        ("scheduling_time_limits replanning --tiny --time-limit 0.01", "teams of 2"),
        ("scheduling_time_limits untimed --count 2 --moving-count 2", "every feature"),
        ("scheduling_scale scale --tasks 20 --kind tours --time-limit 0.1", "20x5"),
        ("tune_prices time_price:0:1 --kind arrivals:12x1 --days 2 --trials 3", "resampled"),
        ("replanning --cpu-time steadiness --kind tours --count 1 --repeats 1", "objective over fresh"),
        ("replanning endurance --events 100 --parts 2", "re-plans"),
    ],
)
def test_a_benchmark_prints_its_table(benchmark, command, shown):
    assert shown in benchmark(*command.split())


@pytest.mark.parametrize(
    "path",
    sorted(
        set(CONFIGS.glob("*.yaml")) - {CONFIGS / "peers.yaml", CONFIGS / "fleets.yaml", *CONFIGS.glob("attention-*")}
    ),
    ids=lambda path: path.stem,
)
def test_each_config_names_methods_that_exist(benchmark, path):
    config, _ = load_evaluation([CONFIGS / "peers.yaml"] * (path.stem in PEERS) + [path], {})
    assert len(compared_methods(config)) >= len(config.methods) > 0


@pytest.mark.parametrize("name", ["quiet-days", "unseen-sites"])
def test_each_further_kind_of_day_can_be_played(benchmark, name):
    config, _ = load_evaluation([CONFIGS / f"{name}.yaml"], {})
    for test in config.tests.values():
        kind = test["data.problems"][0].rpartition(":")[0]
        assert lm.simulate(f"{kind}:8x3", "rule").tasks_done > 0


@pytest.mark.parametrize(
    ("peer", "library", "kind"),
    [
        ("or_tools", "ortools", "tours:6x2"),
        ("pyvrp", "pyvrp", "time-windows:6x3"),
        ("pyjobshop", "pyjobshop", "kinds:crews:5x5"),
    ],
)
def test_a_peers_plan_passes_our_checker(benchmark, tmp_path, peer, library, kind):
    pytest.importorskip(library, reason=f"{library} is installed only for the benchmark")
    words = [
        CONFIGS / "peers.yaml",
        f"routing_peers:with_{peer}",
        "time_limit=0.2",
        "data.size=1",
        "wandb.mode=disabled",
    ]
    assert lm.evaluate(*words, tests=[kind], output=tmp_path).records["solved"].all()
