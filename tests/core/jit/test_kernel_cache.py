"""Kernels of a small package of their own, which is imported anew after each edit as a new process would."""

import importlib
import sys
from pathlib import Path

import pytest

from lightning_magnet.core.jit import sources

FILES = {
    "__init__": "",
    "base": "BASE = 1\n",
    "constants": "from tiny import base\nOFFSET = 10 * base.BASE\n",
    "columns": "from enum import IntEnum\nclass Column(IntEnum):\n    FIRST = 0\n",
    "records": "from typing import NamedTuple\nclass Pair(NamedTuple):\n    left: int\n    right: int\n",
    "helper": (
        "from lightning_magnet.core.jit.decorators import inlined\n"
        "from tiny.columns import Column\n"
        "@inlined\ndef scaled(x):\n    return 2 * x + Column.FIRST.value\n"
    ),
    "unrelated": "NAME = 1\n",
    "entry": (
        "from lightning_magnet.core.jit.decorators import kernel\n"
        "from tiny import helper, unrelated\n"
        "from tiny.constants import OFFSET\n"
        "from tiny.records import Pair\n"
        "@kernel\ndef answer(pair: Pair):\n    return helper.scaled(pair.left) + OFFSET\n"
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
    sources.file_digest.cache_clear()


def fresh_kernel():
    forget()
    return importlib.import_module("tiny.entry").answer


def pair(left):
    return sys.modules["tiny.records"].Pair(left=left, right=left + 6)


def answer_and_compiles():
    kernel = fresh_kernel()
    return kernel(pair(1)), len(kernel.stats.cache_misses)


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("helper", "2 * x", "3 * x", (13, 1)),
        ("base", "1", "5", (52, 1)),
        ("columns", "0", "4", (16, 1)),
        ("records", "left: int\n    right", "right: int\n    left", (12, 1)),
        ("unrelated", "1", "2", (12, 0)),
    ],
)
def test_a_kernel_compiles_again_only_after_an_edit_to_a_file_that_it_depends_on(package, name, old, new, expected):
    assert [answer_and_compiles(), answer_and_compiles()] == [(12, 1), (12, 0)]
    (package / f"{name}.py").write_text(FILES[name].replace(old, new))
    assert answer_and_compiles() == expected
    kernel = fresh_kernel()
    assert len(list(Path(kernel.stats.cache_path).glob("*.nbc"))) == 1


def test_processes_that_compile_other_types_at_once_each_keep_their_own_code(package):
    one, other = fresh_kernel(), fresh_kernel()
    assert (one(pair(1)), other(pair(0.25))) == (12, 10.5)
    later = fresh_kernel()
    assert (later(pair(0.25)), later(pair(1)), len(later.stats.cache_misses)) == (10.5, 12, 0)
    assert not list(Path(later.stats.cache_path).glob("*.nbi")), "an index is what they would race for"
