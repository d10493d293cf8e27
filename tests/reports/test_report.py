import re

import numpy as np
import pandas as pd
import pytest

import lightning_magnet as lm
from lightning_magnet.reports.comparison import Findings, comparison_report, summary
from lightning_magnet.reports.style import picture, plan_figure

NAME = "=a_b <script>[bold] $\\x$ 5%"
RECORDS = pd.DataFrame(
    {
        "method": NAME,
        "seed": [0, 0, 1, 1],
        "problem": [0, 1, 0, 1],
        "kind": "own",
        "size": "2x2",
        "solved": [True, True, True, False],
        "gap": [0.1, 0.2, 0.3, np.nan],
        "seconds": 0.002,
        "reference": 1.0,
        "against": ["optimum", "incumbent"] * 2,
    }
)


def test_a_summary_gives_mean_spread_failures_and_references():
    table = summary("results", "Results", RECORDS)
    assert dict(zip(table.headings, table.cells[0])) == {
        "method": NAME,
        "solved (%)": "75.0",
        "gap (%)": "20.0 ± 10.0",
        "sd of seed means": "10.6",
        "time (ms)": "2.00 ± 0.00",
        "measured against": "optimum (1), incumbent (1)",
    }


def test_names_stay_text_in_every_form_and_the_page_is_self_contained(tmp_path, capsys):
    report = comparison_report(NAME, "test", Findings(RECORDS, lm.ASSIGNMENT.rules), "note: </pre>")
    report.write(tmp_path)
    report.print()
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page and page.count("</pre>") == 1 and "torch" in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"]
    assert f"\n'{NAME}," in (tmp_path / "report" / "results.csv").read_text()
    assert (
        r"=a\_b \textless{}script\textgreater{}{[}bold{]} \$\textbackslash{}x\$ 5\%"
        in (tmp_path / "report" / "results.tex").read_text()
    )
    assert NAME in capsys.readouterr().out


@pytest.mark.parametrize(
    "problem", [lm.AssignmentProblem([1], [1], agents=[NAME]), lm.SchedulingProblem([[1]], robots=[NAME])]
)
def test_a_name_is_drawn_as_it_was_typed(problem):
    figure = plan_figure(lm.solve(problem))
    assert picture(figure, "png").startswith(b"\x89PNG")
    assert NAME in [label.get_text() for axes in figure.axes for label in axes.get_yticklabels()]


@pytest.mark.parametrize("problem", [lm.AssignmentProblem([], []), lm.SchedulingProblem([])])
def test_an_empty_plan_can_be_drawn(problem):
    assert picture(plan_figure(lm.solve(problem)), "pdf").startswith(b"%PDF")
