"""The README's and the manual's examples, run as they are written but on tiny datasets."""

import json
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

import lightning_magnet as lm
from lightning_magnet.files.starter_files import copy_to
from lightning_magnet.planning.reading import problem_from_dict
from lightning_magnet.training.config import RunConfig
from tests.support import ROOT, TINY, finish, start

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
SECTIONS = ("data", "model", "optimizer", "trainer", "wandb")
SMALL = [*TINY, "trainer.max_epochs=1"]
SHRUNK = {
    "label": SMALL,
    "train": SMALL,
    "evaluate": ["data.size=25", "data.solver=search"],
    "sweep": [*SMALL, "trials=1"],
    "reproduce": [*SMALL, "seeds=[0]", "workers=1", "only=[MAGNET-GCN]"]
    + [f"tests.{size}.data={{size: 1, time_limit: null}}" for size in ("10-15", "20-25", "50-55")],
}


def blocks(page):
    return re.findall(r"^```(sh|python|json)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_the_examples_run(page, tmp_path, monkeypatch, magnet):
    copy_to(tmp_path)
    monkeypatch.chdir(tmp_path)
    for language, text in blocks(page):
        if language == "python":
            exec(text, {"__name__": "__main__"})
        elif language == "json":
            assert lm.solve(problem_from_dict(json.loads(text))).plan is not None
        for program, command, *words in map(shlex.split, text.splitlines()) if language == "sh" else ():
            if program == "export":
                monkeypatch.setattr(sys, "path", [str(tmp_path / command.removeprefix("PYTHONPATH=")), *sys.path])
                continue
            is_assignment = not re.search("generalised|simulate=true", str(words))
            shrunk = SHRUNK.get(command, ()) if is_assignment else ["data.size=25"]
            status, _, err = magnet(command, *words, *shrunk)
            assert (program, status) == ("magnet", 0), err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall("^#+ (.*)", linked.read_text(), re.MULTILINE)
        ]


def test_the_reference_has_every_run_key():
    reference = (ROOT / "docs" / "reference.md").read_text()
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


def test_the_api_reference_is_that_of_the_code():
    assert runpy.run_path(str(ROOT / "docs" / "api.py"))["page"]() == (ROOT / "docs" / "api.md").read_text()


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
