import shutil

import pytest

import lightning_magnet as lm
from lightning_magnet.studies import models
from lightning_magnet.studies.config import load_study
from lightning_magnet.studies.run import reproduce
from tests.support import ROOT, TINY_SCHEDULING, experiment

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
QUIETLY = ["trainer.max_epochs=1", "wandb.mode=disabled", "report=false"]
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


@pytest.fixture(scope="module")
def own_run(home):
    """Two seeds, trained on the first 6 of 10 problems and validated on 2 more."""
    settings = {"size": 10, "problems": ["continuous:4x4"], "solver": "search"}
    for seed in (3, 5):
        output = home / "own" / f"seed-{seed}"
        lm.train(experiment("glan"), QUIETLY, data=settings, seed=seed, output=output)
    return home / "own"


def test_an_entry_scores_each_seed_of_its_run_on_the_problems_that_it_did_not_learn_from(own_run, tmp_path):
    entries = [{"name": "Mine", "run": str(own_run)}, {"name": "One", "run": str(own_run / "seed-5")}]
    everything = {"all": {"data": {"size": 12, "split": [0, 0, 1]}}}
    records = reproduce({"entries": entries, "tests": everything}, output=tmp_path / "study").records
    splits = lm.ProblemDataModule(size=10, problems=["continuous:4x4"], solver="search").splits
    unseen = set(range(12)) - {example.index for example in splits.train + splits.val}
    assert len(unseen) == 4 and all(set(group["problem"]) == unseen for _, group in records.groupby("method"))
    assert set(records.query("method == 'Mine'")["seed"]) == {3, 5} and not (tmp_path / "models").exists()
    example = splits.test[0]
    alone = lm.solve(example.problem, "learned", model=own_run / "seed-5", seed=5).objective
    of_seed = records.query(f"method in ['Mine', 'One'] and seed == 5 and problem == {example.index}")
    assert of_seed["objective"].tolist() == pytest.approx([alone, alone])


def test_a_run_that_cannot_enter_is_refused_before_any_training(own_run, tmp_path):
    unfinished = shutil.copytree(
        own_run / "seed-3", tmp_path / "unfinished", ignore=shutil.ignore_patterns("metrics.*")
    )
    scheduler = {"name": "S", "experiment": str(experiment("schedulenet"))}
    for entries, message in (
        ([{"run": str(tmp_path / "none")}], "no config.yaml here"),
        ([{"run": str(unfinished)}], "has not finished"),
        ([{"run": str(own_run), "set": {"model.depth": 3}}], "names a finished run"),
        ([{"run": str(own_run), "method": "greedy"}], "exactly one of"),
        ([{"name": "Mine", "run": str(own_run)}, scheduler], "'Mine' is for assignment problems"),
    ):
        with pytest.raises(lm.InputError, match=message):
            reproduce({"entries": entries}, output=tmp_path / "study")


def test_settings_that_are_given_or_taken_over_are_not_searched_again(home, monkeypatch):
    first = reproduce(*study(home, "table1")).table("settings").set_index("dataset")["chosen"]
    monkeypatch.setattr(models, "Runner", None)
    path, settings = study(home, "figure3")
    settings = [*settings, QUICK[-1].replace("{", "{model.depth: [7, 8], "), f"output={home / 'again'}"]
    again = reproduce(path, settings, tuned_in=home / "table1").table("settings")["chosen"]
    depth = first["continuous"].split(", ")[0]
    assert again.tolist() == [first["continuous"]]
    assert reproduce(path, settings, depth).table("settings")["chosen"].tolist() == ["model.dropout=0.3"]
    with pytest.raises(lm.InputError, match="has not tuned 'MAGNET-GCN'"):
        reproduce(path, settings, tuned_in=home / "table1", only=["MAGNET-GCN"])


def test_the_papers_figures_stand_before_their_measures(home):
    table = reproduce(*study(home, "table1")).table("table1-discrete").set_index("method")
    assert table.loc["MAGNET-GCNII", ["paper", "paper's time (ms)"]].tolist() == ["31 ± 6", "13.4"]
    assert list(table).index("paper's time (ms)") + 1 == list(table).index("time (ms)")
