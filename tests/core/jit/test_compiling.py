"""Compiling ahead, answering before that, and what the clocks make of it."""

import ast
import importlib
import json
import os
import subprocess
import sys
import threading

import numba
import numpy as np
import pytest
from numba.core import event

import lightning_magnet as lm
from lightning_magnet.core import clock
from lightning_magnet.core.jit import interpreter, workers
from lightning_magnet.core.jit.heap import Heap, heap_append, heap_pop, heap_push, heap_replace, heapify
from lightning_magnet.core.solver import Options
from tests.conftest import ROOT

KERNELS = """
from lightning_magnet.core.jit.decorators import inlined, kernel
@inlined
def _item(items, at):
    return items[at]
@kernel
def item(items, at):
    return _item(items, at)
@kernel
def ratio(count):
    return 1.0 / count
"""


def python(script, folder, **environment):
    """What a script with no guard for `__main__` prints."""
    (folder / "script.py").write_text(script)
    words = [sys.executable, folder / "script.py"]
    run = subprocess.run(words, capture_output=True, text=True, env=os.environ | environment, check=False)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


@pytest.fixture
def own(tmp_path, monkeypatch):
    """A package with two kernels, that no process has compiled."""
    name = f"own_{tmp_path.name}"
    (tmp_path / name).mkdir()
    (tmp_path / name / "loops.py").write_text(KERNELS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(workers, "packages", lambda: [name])

    def with_exercises(calls):
        imports = f"import numpy as np\nfrom {name}.loops import item, ratio\n"
        (tmp_path / name / "exercises.py").write_text(f"{imports}EXERCISES = [{calls}]\n")
        importlib.invalidate_caches()
        return importlib.import_module(f"{name}.loops")

    return with_exercises


def test_every_kernel_of_the_source_belongs_to_some_exercises_which_need_no_torch(tmp_path):
    written = {
        ".".join([*path.relative_to(ROOT).with_suffix("").parts, node.name])
        for path in (ROOT / "lightning_magnet").rglob("*.py")
        if "@kernel" in (text := path.read_text())
        for node in ast.parse(text).body
        if "kernel" in map(ast.unparse, getattr(node, "decorator_list", ()))
    }
    script = """
import json, sys
sys.modules["torch"] = None
from lightning_magnet.core.jit import cache, workers
workers.missing(workers.packages())
print(json.dumps([files.name for files in cache.Files.opened if workers.package_of(files.module)]))
"""
    assert len(written) > 50 and set(python(script, tmp_path)) == written


def test_a_first_call_has_other_processes_compile_its_whole_package(own, monkeypatch, capsys):
    monkeypatch.setattr("lightning_magnet.core.jit.kernels.available_cores", lambda: 2)
    loops = own("lambda: item(np.zeros(1), 0), lambda: ratio(1)")
    assert (loops.item(np.arange(3.0), 2), loops.ratio(4)) == (2, 0.25)
    assert not loops.item.stats.cache_misses and not loops.ratio.stats.cache_misses
    assert "Compiling 2 kernels on 2 cores" in capsys.readouterr().err
    lm.compile_solvers()
    assert not capsys.readouterr().err


@pytest.mark.parametrize(("calls", "cause"), [("", "no exercise calls .*ratio"), ("dict().popitem", "KeyError")])
def test_compiling_ahead_says_what_it_could_not_do(own, calls, cause):
    own(calls)
    with pytest.raises(workers.CompileFailed, match=cause):
        workers.compile_packages(workers.packages(), cores=1)


def test_only_our_own_compiling_stops_the_clock_of_time_limits(own):
    loops, stood_still = own(""), []

    class Watch(event.Listener):
        def on_start(self, event):
            stood_still.append(clock.now() == clock.now())

        def on_end(self, event):
            """Only the start matters."""

    with event.install_listener("numba:compile", Watch()):
        users = threading.Thread(target=numba.njit(lambda: 1))
        users.start()
        users.join()
        loops.ratio(1)
    assert stood_still == [False, True]


def test_a_reported_time_includes_what_a_limit_leaves_out(monkeypatch):
    seconds = [0.0]
    monkeypatch.setattr(clock, "wall", lambda: seconds[0])

    def wait(progress):
        with clock.loading():
            seconds[0] = 30.0

    assert lm.solve(lm.SchedulingProblem([[1.0]]), time_limit=5, progress=wait).seconds == 30


SMALL = """
import numpy as np
import lightning_magnet as lm
def drawn(family, kind, shape):
    return family.generators[kind].draw(shape, np.random.default_rng(1))
problems = [drawn(lm.SCHEDULING, kind, (4, 3)) for kind in ("plant", "skilled-teams", "tours", "arrivals")]
problems += [drawn(lm.SCHEDULING, kind, (9, 3)) for kind in ("standard", "job-shop")]
problems += [drawn(lm.ASSIGNMENT, kind, (3, 5)) for kind in ("continuous", "discrete")]
results = [lm.solve(problem, seed=3) for problem in problems]
answers = [[result.rows, result.bound, [objective for _, objective in result.incumbents]] for result in results]
"""


def test_small_problems_get_the_same_answers_with_nothing_compiled(tmp_path):
    cold = python(f"{SMALL}import json\nprint(json.dumps(answers))", tmp_path, NUMBA_CACHE_DIR=str(tmp_path))
    assert not list(tmp_path.rglob("*.nbc"))
    warm = {}
    exec(SMALL, warm)
    assert cold == json.loads(json.dumps(warm["answers"]))


def test_a_solve_starts_again_compiled_where_python_will_not_divide_by_zero(own, monkeypatch, capsys):
    monkeypatch.setattr(interpreter.SPENT, "seconds", 0.0)
    loops = own("")
    solve = interpreter.quick_when_small(lambda problem, options: loops.ratio(options.seed))
    assert solve(np.zeros((2, 2)), Options(seed=4)) == 0.25 and not loops.ratio.overloads
    assert solve(np.zeros((2, 2)), Options(seed=0)) == np.inf and "Starting again" in capsys.readouterr().err


def test_no_decision_of_a_new_fleet_loads_or_compiles_a_kernel(tmp_path):
    script = """
import json
import lightning_magnet as lm
from lightning_magnet.core.jit.kernels import Kernel
fleet = lm.Fleet([lm.Robot(name, speed=1, home=(0, 0)) for name in "ab"])
late = []
load = Kernel._compile_for_args
Kernel._compile_for_args = lambda kernel, *arguments: late.append(kernel.__name__) or load(kernel, *arguments)
for kind in ("arrivals:30x3", "plant:12x3", "skilled-teams:8x6"):
    for method in ("auto", "steady", "rule"):
        assert lm.simulate(kind, method).tasks_done
print(json.dumps(late))
"""
    assert python(script, tmp_path) == []


@pytest.mark.bounds
@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="only `make check-bounds` checks indices")
def test_a_wrong_index_is_caught_in_a_subroutine_where_bounds_are_checked(own):
    with pytest.raises(IndexError):
        own("").item(np.zeros(8)[:3], 3)


@pytest.mark.parametrize("size", [1, 2, 7, 40])
def test_a_heap_gives_its_items_in_order_however_they_came(size):
    keys = np.random.default_rng(size).random(2 * size)
    heap = Heap.empty(2 * size)
    for item in range(size):
        heap_append(heap, item, keys[item])
    heapify(heap)
    for item in range(size, 2 * size):
        heap_push(heap, item, keys[item])
    top = keys.argmin()
    keys[top] = 0.5
    heap_replace(heap, top, 0.5)
    assert [heap_pop(heap) for _ in keys] == np.argsort(keys).tolist()
