import importlib
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parents[1]

os.environ |= {
    "OMP_NUM_THREADS": "1",
    "WANDB_MODE": "offline",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_X_DISABLE_STATS": "true",
    "WANDB_X_DISABLE_META": "true",
    "WANDB_X_DISABLE_MACHINE_INFO": "true",
    "WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL": "http://127.0.0.1:9",
}
settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _datasets_and_caches_stay_out_of_the_users_folders():
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"MAGNET_DATA": f"{folder}/data", "WANDB_CACHE_DIR": folder, "WANDB_CONFIG_DIR": folder}
        yield


@pytest.fixture(autouse=True)
def _a_global_seed_stays_in_its_test():
    yield
    os.environ.pop("PL_GLOBAL_SEED", None)


@pytest.fixture
def public():
    folder = os.environ.get("MAGNET_PUBLIC_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MAGNET_PUBLIC_DATA does not name a folder of the public problems")
    return Path(folder)


@pytest.fixture
def magnet(monkeypatch, capsys):
    """Run the command in this process. Returns its exit status, stdout and stderr."""
    from lightning_magnet.cli import main

    def run(*words):
        monkeypatch.setattr("sys.argv", ["magnet", *map(str, words)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def examples(monkeypatch):
    """The example plug-ins, importable here and in any process that this starts."""
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "examples"), prepend=os.pathsep)
    return ROOT / "examples"


@pytest.fixture
def benchmark(monkeypatch, capsys):
    """Run a script of benchmarks/ in this process. Returns what it printed."""
    monkeypatch.syspath_prepend(ROOT / "benchmarks")

    def run(name, *words):
        importlib.import_module(name).app(list(map(str, words)), standalone_mode=False)
        return capsys.readouterr().out

    return run
