"""What reports and the demo say in words, and how times are printed."""

import json
import re

import pandas as pd
import pytest
import yaml

import lightning_magnet as lm
from lightning_magnet.reports import demo
from lightning_magnet.reports.report import Report
from lightning_magnet.reports.tables import ResultTable
from tests.scheduling.oracle import rows
from tests.support import ROOT


def results(trained):
    gaps = {"magnet-gprgnn": trained, "learned (shipped model)": 0.0286, "auto": -1e-12, "greedy": 0.973}
    return pd.DataFrame({"method": list(gaps), "gap (%)": list(gaps.values())})


@pytest.mark.parametrize(
    ("gap", "verdict", "better"),
    [
        (17.2, "the paper's own result", ["0.97%", "0.029%", "0%"]),
        (31, "worse than the paper's", ["0.97%", "0.029%", "0%"]),
        (0.5, "better than the paper's", ["0.029%", "0%"]),
    ],
)
def test_the_demos_last_words_follow_what_it_measured(gap, verdict, better):
    words = demo.closing_words(results(gap))
    assert verdict in words and f"earn {gap:.2g}% less" in words
    assert re.findall(r"^ +([\d.]+%)", words, re.MULTILINE) == better


def test_the_demo_quotes_the_papers_table_and_names_files_that_exist():
    table = yaml.safe_load((ROOT / "experiments/paper/table1.yaml").read_text())["tables"][0]
    assert table["published"][demo.TRAINED.upper()][0] == f"{demo.PAPER_GAP} ± {demo.PAPER_SPREAD}"
    files = re.findall(r"\w+/[\w.-]+", demo.closing_words(results(17)))
    assert len(files) == 3 and all((ROOT / name).exists() for name in files)


def test_a_term_is_defined_once_in_a_terminal_and_under_every_table_of_a_page(tmp_path, capsys):
    report = Report("", [ResultTable(name, name, results(17)) for name in ("first", "second")]).write(tmp_path)
    report.print()
    out, page = capsys.readouterr().out, (tmp_path / "report.html").read_text()
    for term in ("gap (%)", "greedy", "auto"):
        assert out.count(f"  {term}: ") == 1 and page.count(f"<dt>{term}:</dt>") == 2
    assert "makespan" not in out


@pytest.mark.parametrize(
    ("scale", "finishes"), [(1, ["3.14", "100.38"]), (1e-3, ["0.00314", "0.10038"]), (1e4, ["31415.93", "1003848.83"])]
)
def test_times_are_printed_short_and_stored_whole(scale, finishes, tmp_path, magnet):
    first, total = 3.14159265 * scale, 100.38488278 * scale
    problem = lm.SchedulingProblem([[first], [total - first]], waits=[{"task": 1, "after": 0}])
    (tmp_path / "day.json").write_text(json.dumps(problem.to_dict()))
    _, out, _ = magnet(
        "solve", tmp_path / "day.json", "--output", tmp_path / "plan.csv", "--plot", tmp_path / "plan.html"
    )
    assert [line.split()[-1] for line in out.splitlines()[3:5]] == finishes
    assert f"makespan {finishes[1]} " in out
    assert f"<td>{finishes[1]}</td>" in (tmp_path / "plan.html").read_text()
    assert repr(first) in (tmp_path / "plan.csv").read_text()
    assert magnet("check", tmp_path / "day.json", tmp_path / "plan.csv")[1] == f"feasible: makespan {finishes[1]}\n"


def test_a_breach_too_small_for_the_printed_digits_is_still_told():
    problem = lm.SchedulingProblem([[100.38488278]], deadlines=[{"task": 0, "time": 100.384}])
    (late,) = lm.check(problem, rows((0, 0, 0, 100.38488278))).violations
    assert late == "task 0 must finish by 100.38 (its deadline), but finishes at 100.38 (0.000883 later)"
    (short,) = lm.check(problem, rows((0, 0, 0, 100.384))).violations
    assert short == "task 0 takes 100.38 on robot 0, but is given 0.000883 less"
