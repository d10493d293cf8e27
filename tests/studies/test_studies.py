import pytest

from lightning_magnet.studies import models
from lightning_magnet.studies.config import load_study
from lightning_magnet.studies.run import reproduce
from tests.support import ROOT, TINY_SCHEDULING

PAPER = ROOT / "experiments" / "paper"
MAGNET_STUDIES = ["table1", "table2", "figure2", "figure3", "figure4", "figure5"]
SMALL = ["seeds=[0,1]", "trainer.max_epochs=1", "workers=1"]
QUICK = [
    *SMALL,
    "data.size=10",
    "data.solver=search",
    "data.time_limit=null",
    "grid={model.dropout: [0.3], model.alpha: null, model.epsilon: null}",
]
TESTS = [f"tests.{size}.data={{size: 2, time_limit: null}}" for size in ("10-15", "20-25", "50-55")]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("paper")


def study(home, name):
    only = "only=[MAGNET-GCNII, exact on HiGHS]" if name == "figure2" else "only=[MAGNET-GCNII]"
    return PAPER / f"{name}.yaml", [*QUICK, only, f"output={home / name}", *(TESTS if name[-1] in "345" else [])]


@pytest.mark.parametrize("name", MAGNET_STUDIES)
def test_each_study_writes_what_its_yaml_asks_for(home, name):
    loaded = load_study(*study(home, name))
    report = reproduce(*study(home, name))
    assert {"MAGNET-GCNII", "greedy", "random scores"} <= set(report.records["method"])
    wanted = [f"{spec.name}.{kind}" for spec in loaded.config.tables for kind in ("csv", "tex")]
    wanted += [f"{spec.name}.{kind}" for spec in loaded.config.figures for kind in ("png", "pdf")]
    assert wanted and all((home / name / "report" / file).stat().st_size for file in wanted)


def test_table_2_is_the_paired_difference_of_gaps(home):
    report = reproduce(*study(home, "table2"))
    gaps = report.records.query("dataset == 'continuous' and method == 'MAGNET-GCNII'").groupby("variant")["gap"].mean()
    assert report.tables[0].data["gap change (points)"][0] == pytest.approx(
        100 * (gaps["expansion"] - gaps["no expansion"])
    )


def test_a_study_reuses_the_runs_of_another_and_its_own_scores(home, monkeypatch):
    first = reproduce(*study(home, "table1")).records
    monkeypatch.setattr(models, "Runner", None)
    assert len(reproduce(*study(home, "figure3")).records)
    assert reproduce(*study(home, "table1")).records.equals(first)


@pytest.mark.parametrize("name", [*MAGNET_STUDIES, "aggregation"])
def test_the_full_setting_changes_the_runs(name):
    quick, full = (load_study(PAPER / f"{name}.yaml", [f"full={flag}"]) for flag in ("false", "true"))
    entry = next(entry for entry in full.config.entries if entry.experiment)
    runs = [models.config_of(each, entry, next(iter(each.config.datasets))) for each in (quick, full)]
    assert runs[1].trainer["max_epochs"] > runs[0].trainer["max_epochs"] and quick.config.output != full.config.output


def test_the_aggregation_study_counts_failures_and_never_averages_them(tmp_path):
    scenario = tmp_path / "scenario.json"
    scenario.write_text('{"duration": [[5], [1], [2]], "deadlines": [{"task": 1, "time": 1}]}')
    only = "only=[cat-avg-avg-avg, avg-avg-avg-avg untrained, most urgent]"
    settings = [*SMALL, *TINY_SCHEDULING, only, "realisations.scenario=20", f"scenario={scenario}"]
    settings.append("tests.unseen.data={size: 2, problems: ['standard:5x2']}")
    report = reproduce(PAPER / "aggregation.yaml", settings, output=tmp_path / "study")
    rows = report.tables[0].data.set_index(["method", "variant"])
    assert ("avg-avg-avg-avg", "trained") not in rows.index and rows.loc["most urgent", "rule"]["solved (%)"] == 100
    row = rows.loc["cat-avg-avg-avg", "untrained"]
    assert 0 < row["solved (%)"] < 100 and row["makespan"] == 8
    assert len(report.records.query("test == 'scenario' and variant == 'untrained'")) == 40 and len(report.charts) == 3
