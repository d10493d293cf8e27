import importlib
import sys
from pathlib import Path

import pytest

from lightning_magnet.core.plugins import path_of
from lightning_magnet.core.provenance import code_digest

MODULE = """
from beside import SCALE
WIDTH = 3
OPTIONS = {}
OPTIONS.update(a=1)

def helper(x):
    return x * SCALE * OPTIONS["a"]

class Scorer:
    def forward(self, x):
        return helper(x) + WIDTH

def rule():
    return 1
"""


@pytest.mark.parametrize(
    ("file", "old", "new", "matters"),
    [
        ("edited.py", "helper(x) + WIDTH", "helper(x) - WIDTH", True),
        ("edited.py", "WIDTH = 3", "WIDTH = 40", True),
        ("edited.py", "x * SCALE", "x ** SCALE", True),
        ("edited.py", "a=1", "a=20", True),
        ("beside.py", "SCALE = 2", "SCALE = 50", True),
        ("edited.py", "return 1", "return 20", False),
        ("edited.py", "WIDTH = 3", "WIDTH = (3)  # wide enough", False),
    ],
)
def test_a_digest_changes_with_the_code_that_a_part_runs_and_with_nothing_else(
    tmp_path, monkeypatch, file, old, new, matters
):
    (tmp_path / "edited.py").write_text(MODULE)
    (tmp_path / "beside.py").write_text("SCALE = 2")
    monkeypatch.syspath_prepend(tmp_path)
    before = code_digest("edited:Scorer")
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    assert code_digest("edited:Scorer") == before  # the old code is still the one that runs
    importlib.reload(sys.modules["edited"])
    after = code_digest("edited:Scorer")
    del sys.modules["edited"], sys.modules["beside"]
    assert (after != before) == matters


def test_in_a_notebook_the_variables_that_a_part_reads_count():
    notebook = {"__name__": "__main__"}
    exec(
        "HIGH = 10\nOTHER = 1\ndef top(): return HIGH\nclass Loss:\n def f(self): return [top() for _ in 'a']", notebook
    )
    digests = []
    for change in ({}, {"OTHER": 2}, {"HIGH": 100}):
        notebook |= change
        digests.append(code_digest(path_of(notebook["Loss"])))
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(
    "cell",
    [
        "def part(*, weight=VALUE): return weight",
        "def part(task): return task in {0, VALUE}",
        "DOCKS = {VALUE}\ndef part(): return DOCKS",
        "DOCKS = range(VALUE)\ndef part(): return DOCKS",
        "import argparse\nargs = argparse.Namespace(noise=VALUE)\ndef part(): return args.noise",
        "import functools\n@functools.cache\ndef helper(): return VALUE\ndef part(): return helper()",
        "class part:\n @property\n def f(self): return VALUE",
        "class part:\n @staticmethod\n def f(): return VALUE",
        "class part:\n @classmethod\n def f(cls): return VALUE",
        "import functools\nclass part:\n @functools.cached_property\n def f(self): return VALUE",
    ],
)
def test_in_a_notebook_an_edit_counts_wherever_it_stands(cell):
    digests = []
    for value in ("1", "1", "2"):
        notebook = {"__name__": "__main__"}
        exec(cell.replace("VALUE", value), notebook)
        digests.append(code_digest(path_of(notebook["part"])))
    assert digests[0] == digests[1] != digests[2]


def test_a_library_installed_outside_the_interpreters_folders_is_not_read_as_the_users_code(tmp_path, monkeypatch):
    (tmp_path / "libraries" / "vendor-1.0.dist-info").mkdir(parents=True)
    library = tmp_path / "libraries" / "vendor.py"
    library.write_text("SCALE = 2")
    (tmp_path / "uses_vendor.py").write_text("import vendor\n\ndef rule():\n    return vendor.SCALE\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(library.parent)
    before = code_digest("uses_vendor:rule")
    library.write_text("SCALE = 50")
    importlib.reload(sys.modules["uses_vendor"])
    after = code_digest("uses_vendor:rule")
    del sys.modules["uses_vendor"], sys.modules["vendor"]
    assert after == before


def test_a_built_in_scorers_digest_covers_its_layers_in_other_folders(monkeypatch):
    def digest():
        monkeypatch.setattr("lightning_magnet.core.provenance._DIGESTS", {})
        return code_digest("lightning_magnet.assignment.learning.plus:MagnetPlus")

    before, read = digest(), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"EDIT = 1" * (path.name == "pooling.py"))
    assert digest() != before


def test_a_variable_that_is_only_named_like_an_attribute_does_not_count():
    notebook = {"__name__": "__main__", "scale": 2}
    exec("def rule(robot):\n    return scale * robot.speed", notebook)
    path = path_of(notebook["rule"])
    before = code_digest(path)
    notebook["speed"] = 5
    assert code_digest(path) == before
    notebook["scale"] = 3
    assert code_digest(path) != before
