"""The README's and the manual's examples, run as they are written but on tiny datasets. docs/outputs.py says how."""

import json
import re
import runpy
import sys
from itertools import pairwise
from pathlib import Path

import pytest

import lightning_magnet as lm
from lightning_magnet.files.starter_files import copy_to
from lightning_magnet.planning.reading import problem_from_dict
from lightning_magnet.training.config import RunConfig
from tests.support import ROOT, TINY, finish, start

MANUAL = runpy.run_path(str(ROOT / "docs" / "outputs.py"))
PAGES = MANUAL["PAGES"]
SECTIONS = ("data", "model", "optimizer", "trainer", "wandb")
SMALL = [*TINY, "trainer.max_epochs=1", "wandb.mode=disabled"]
SHRUNK = {
    "train": SMALL,
    "evaluate": ["data.size=25", "data.solver=search", "wandb.mode=disabled"],
    "sweep": [*SMALL, "trials=1"],
    "reproduce": [*SMALL, "seeds=[0]", "workers=1", "only=[MAGNET-GCN]"]
    + [f"tests.{size}.data={{size: 1, time_limit: null}}" for size in ("10-15", "20-25", "50-55")],
}
TIME = re.compile(r"[\d.]+(?= m?s\b)|(?<=ms per decision )(p99 )?[\d.]+")


def headings(printed):
    """Those of the first table."""
    return next(above.split() for above, line in pairwise(printed.splitlines()) if line.startswith("─"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if re.search("```(sh|python)\n", page.read_text())], ids=lambda page: page.stem
)
def test_the_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, magnet):
    copy_to(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    shows_reports = "Sample output" in page.read_text()

    def run(words):
        shrunk = ["data.size=10"] if "simulate=true" in words else SHRUNK.get(words[0], [])
        unreported = ["report=false"] if words[0] == "train" and not shows_reports else []
        status, out, err = magnet(*words, *shrunk, *unreported)
        assert status == 0, err
        return out

    for block, printed in MANUAL["outputs"](page.read_text(), run):
        advice = f"run python docs/outputs.py {page.relative_to(ROOT)}"
        if block["title"].startswith("Sample"):
            assert headings(printed) == headings(block["text"]), advice
        else:
            assert TIME.sub("", printed) == TIME.sub("", block["text"]), advice


def test_every_json_example_is_a_problem_with_a_plan():
    blocks = [block for page in PAGES for block in MANUAL["BLOCK"].finditer(page.read_text())]
    problems = [problem_from_dict(json.loads(block["text"])) for block in blocks if block["language"] == "json"]
    assert problems
    assert all(lm.solve(problem).plan is not None for problem in problems)


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"])
def test_links_lead_somewhere(name):
    """`make docs` checks those within the manual."""
    for target, anchor in re.findall(r'(?:\]\(|src=")(?!http)([^)"#]*)#?([^)"]*)', (ROOT / name).read_text()):
        linked = ROOT / (target or name)
        assert linked.exists()
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall("^#+ (.*)", linked.read_text(), re.MULTILINE)
        ]


def test_the_files_that_the_manual_names_are_there():
    pattern = r"(?<![\w/.])(?:examples|experiments|sweeps|benchmarks|docs|tests)/[\w./-]*\w"
    named = {name for page in PAGES for name in re.findall(pattern, page.read_text())}
    assert len(named) > 30
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_reference_has_every_run_key():
    reference = (ROOT / "docs" / "reference" / "config.md").read_text()
    assert [
        key for key in RunConfig.known_keys() if "." in key or key not in SECTIONS if f"`{key}`" not in reference
    ] == []


def test_the_demo_compares_magnet_with_greedy_and_exact_and_makes_no_noise(tmp_path):
    out, err = finish(start("demo", cwd=tmp_path))
    assert all(name in out for name in ("magnet-gprgnn", "greedy", "exact"))
    assert "The row magnet-gprgnn is the network that this demo trained" in out and "What to try next" in out
    assert all(
        line.startswith(("Compiling", "Labelling", "Training on", "epoch", "Report")) for line in err.splitlines()
    ), err
    assert 0 < json.loads((tmp_path / "runs" / "demo" / "metrics.json").read_text())["test_gap"] < 0.22


def test_the_tables_are_those_of_the_stored_results():
    tables = runpy.run_path(str(ROOT / "docs" / "tables.py"))
    for page in tables["PAGES"]:
        assert tables["filled"](page.read_text()) == page.read_text(), f"{page.name}: run python docs/tables.py"


def test_the_notebook_was_executed_and_its_code_still_runs(tmp_path, monkeypatch):
    copy_to(tmp_path)
    monkeypatch.chdir(tmp_path / "examples")
    cells = [cell for cell in json.loads(Path("tour.ipynb").read_text())["cells"] if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    names = {"display": print}
    for cell in cells:
        exec("".join(cell["source"]), names)
    assert names["scores"]["test/gap"] < 0.2
