"""Kernels of a small package of their own, which is imported anew after each edit as a new process would."""

import importlib
import sys
from pathlib import Path

import numpy as np
import pytest

from lightning_magnet.core import kernel_cache

FILES = {
    "__init__": "",
    "base": "BASE = 1\n",
    "constants": "from tiny import (\n    base,\n)\n\nOFFSET = 10 * base.BASE\n",
    "helper": "from lightning_magnet.core.compiled import inlined\n@inlined\ndef scaled(x):\n    return 2 * x\n",
    "unrelated": "NAME = 1\n",
    "entry": (
        "from lightning_magnet.core.compiled import kernel\n"
        "from tiny.constants import OFFSET\n"
        "from tiny.helper import scaled\n"
        "@kernel\ndef answer(x):\n    return scaled(x) + OFFSET\n"
    ),
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    (tmp_path / "tiny").mkdir()
    for name, text in FILES.items():
        (tmp_path / "tiny" / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path / "tiny"
    forget()


def forget():
    for name in [name for name in sys.modules if name.partition(".")[0] == "tiny"]:
        del sys.modules[name]
    kernel_cache.sources_digest.cache_clear()
    kernel_cache._read.cache_clear()


def fresh_kernel():
    forget()
    return importlib.import_module("tiny.entry").answer


def answer_and_compiles():
    kernel = fresh_kernel()
    return kernel(1), len(kernel.stats.cache_misses)


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [("helper", "2 * x", "3 * x", (13, 1)), ("base", "1", "5", (52, 1)), ("unrelated", "1", "2", (12, 0))],
)
def test_a_kernel_compiles_again_only_after_an_edit_to_a_file_that_it_depends_on(package, name, old, new, expected):
    assert [answer_and_compiles(), answer_and_compiles()] == [(12, 1), (12, 0)]
    (package / f"{name}.py").write_text(FILES[name].replace(old, new))
    assert answer_and_compiles() == expected
    kernel = fresh_kernel()
    assert len(list(Path(kernel.stats.cache_path).glob("*.nbc"))) == 1


def test_processes_that_compile_other_types_at_once_each_keep_their_own_code(package):
    one, other = fresh_kernel(), fresh_kernel()
    assert (one(1), other(0.25)) == (12, 10.5)
    later = fresh_kernel()
    assert (later(0.25), later(np.int64(1)), len(later.stats.cache_misses)) == (10.5, 12, 0)
    assert not list(Path(later.stats.cache_path).glob("*.nbi")), "an index is what they would race for"
