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
KERNELS_AT_START = pytest.StashKey[set[Path]]()


def cached_kernels():
    return set(Path(os.environ.get("NUMBA_CACHE_DIR", ROOT / "lightning_magnet")).rglob("*.nbc"))


def pytest_configure(config):
    config.addinivalue_line("markers", "bounds: also run by `make check-bounds`, where kernels check every index")
    config.stash[KERNELS_AT_START] = cached_kernels()


def pytest_sessionfinish(session):
    """`make test` runs `magnet compile` first and says so. A kernel that any process compiled since was left out."""
    compiled = cached_kernels() - session.config.stash[KERNELS_AT_START]
    if compiled and os.environ.get("MAGNET_ALL_COMPILED") and not hasattr(session.config, "workerinput"):
        names = ", ".join(sorted(path.name.partition("-")[0] for path in compiled))
        print(f"\nFAILED: the tests compiled {names}. Call each with one set of types, which an exercises.py reaches.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def _kernels_run_compiled():
    """Otherwise the tests' small problems would never reach machine code that is missing from the cache."""
    from lightning_magnet.core.jit import interpreter

    interpreter.SPENT.seconds = float("inf")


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
