"""Evaluations with benchmarks, budgets of their own, equal time and simulated days."""

import json
import time

import numpy as np
import pandas as pd
import pytest

import lightning_magnet as lm
from lightning_magnet.core import clock
from lightning_magnet.datasets.recipes import Recipe
from lightning_magnet.training.evaluation_config import load_evaluation
from tests.support import scheduling, wandb_run

DAYS = {"problems": ["arrivals:40x1"], "size": 3, "split": [0, 0, 1]}


@pytest.fixture
def evaluate(tmp_path):
    return lambda *words, **settings: lm.evaluate("wandb.mode=disabled", *words, output=tmp_path / "out", **settings)


@pytest.fixture
def folder(tmp_path):
    """Two robots for each problem. The optima are 5, 4 and 2."""
    (tmp_path / "mine").mkdir()
    for name, lengths in {"small": [2, 3, 5], "even": [4, 4], "new": [1, 1, 1, 1]}.items():
        problem = lm.SchedulingProblem([[length, length] for length in lengths])
        (tmp_path / "mine" / f"{name}.json").write_text(json.dumps(problem.to_dict()))
    (tmp_path / "mine" / "best-known.csv").write_text("problem,objective\nsmall,4\neven,5\n")
    return tmp_path / "mine"


def test_a_benchmark_is_scored_by_name_against_its_values_and_logged(folder, tmp_path, magnet):
    (folder / "published.csv").write_text("problem,theirs\nsmall,6\neven,5\n")
    words = [f"data.source={folder}", f"data.root={tmp_path}/data", "baseline=theirs (published)"]
    status, out, err = magnet("evaluate", "auto", *words, f"output={tmp_path}/out")
    assert status == 0, err
    records = pd.read_csv(tmp_path / "out/report/records.csv").set_index(["method", "problem"])
    assert records.loc["auto", "gap"].to_dict() == pytest.approx({"small": 0.25, "even": -0.2, "new": 0})
    assert records.loc["auto", "against"].to_dict() == {"small": "best known", "even": "best known", "new": "optimum"}
    assert records.loc["theirs (published)", "gap"].to_dict() == {"small": 0.5, "even": 0}
    assert "2 / 0 / 0" in out and "small" in out and not (tmp_path / "data").exists()
    assert "small, 4, cannot be right: no plan is better than 5" in err and "of even" not in err
    assert all((tmp_path / f"out/report/gap-against-{x}.pdf").exists() for x in ("time", "size"))
    logged = json.dumps(wandb_run(tmp_path / "out"), default=str)
    assert all(key in logged for key in ("tables/by-problem", "tables/records", "figures/gap-against-size", "gap/auto"))


def test_problems_that_are_labelled_keep_their_names(folder, evaluate):
    (folder / "best-known.csv").unlink()
    table = evaluate(data={"source": folder, "workers": 1}).table("by-problem").set_index("problem")
    assert table["optimum"].to_dict() == {"small": 5, "even": 4, "new": 2}


def test_each_entrant_has_its_own_budget_and_the_rest_have_the_time_of_the_chosen_one(folder, evaluate):
    given = {}

    def slow(problem, options):
        began = time.process_time()
        while time.process_time() - began < 0.004 * problem.shape[0]:
            pass
        return lm.solve(problem, "edf").rows

    def rival(problem, options):
        given.setdefault(problem.shape[0], set()).add((options.deadline.seconds, options.samples, options.threads))
        return lm.solve(problem, "edf").rows

    own = {"method": rival, "time_limit": 7, "samples": 3}
    report = evaluate(rival, slow, own, equal_time=slow, data={"source": folder})
    records = report.records.set_index(["method", "size"])
    assert list(records.index.unique("method")) == ["rival", "slow", "rival, 3 samples, 7 s", "dispatch", "edf"]
    assert given == {tasks: {(records.loc[("slow", f"{tasks}x2"), "seconds"], 1, 1), (7, 3, 1)} for tasks in (2, 3, 4)}


def test_cpu_time_leaves_out_waiting():
    with clock.on_cpu_time():
        began, cpu = clock.wall(), time.process_time()
        time.sleep(0.05)
        assert clock.wall() - began == pytest.approx(time.process_time() - cpu, abs=0.02)


def test_a_network_spends_a_rivals_time_on_samples(tmp_path, evaluate, monkeypatch):
    (tmp_path / "a.json").write_text(json.dumps(scheduling((12, 3), 1).to_dict()))
    (tmp_path / "best-known.csv").write_text("problem,objective\na,10\n")
    samples, plan = [], lm.Model.plan

    def counted(model, problems, options):
        samples.append(options.samples)
        return plan(model, problems, options)

    def slow(problem, options):
        while options.deadline.elapsed < 0.3:
            pass
        return lm.solve(problem, "edf").rows

    monkeypatch.setattr(lm.Model, "plan", counted)
    evaluate("learned", equal_time=slow, add_baselines=False, data={"source": tmp_path / "a.json"})
    assert samples[0] == 1 and max(samples) > 1


def test_a_simulated_comparison_gives_what_simulate_gives_and_pools_its_seeds(evaluate):
    def by_deadline(situation):
        return lm.solve(situation.problem, "edf").rows

    report = evaluate("replan", lm.Policy(by_deadline), simulate=True, overrun=0.5, seeds=2, data=DAYS)
    records = report.records
    assert records.groupby("method", sort=False).size().to_dict() == {"replan": 6, "by_deadline": 6, "rule": 6}
    assert not records["sees_future"].any() and records["solved"].all()
    day = Recipe.parse(lm.SCHEDULING, "arrivals:40x1").draw(0, 2, 0)
    seed = int(np.random.SeedSequence([1, 2]).generate_state(1)[0])
    for method in ("replan", "rule"):
        row = records.set_index(["method", "seed", "problem"]).loc[method, 1, 2]
        assert row["dropped_value"] == lm.simulate(day, method, seed, overrun=0.5).dropped_value > 0
    means = records.groupby("method")["dropped_value"].mean()
    percent = report.table("paired").set_index("method")["difference (%)"]["replan"]
    assert percent == pytest.approx(100 * (means["replan"] / means["rule"] - 1))


def test_methods_that_meet_the_same_noise_and_decide_alike_do_not_differ(evaluate):
    twin = {"method": "rule", "name": "twin"}
    paired = evaluate("rule", twin, simulate=True, overrun=0.5, seeds=3, data=DAYS).table("paired").set_index("method")
    assert paired.loc["twin", "value dropped ci95"] > 0 == paired.loc["twin", "difference ci95"]


def test_a_day_that_every_method_fails_counts_against_them_all(tmp_path, evaluate):
    for name, deadline in (("easy", 1000), ("tight", 1)):
        problem = lm.SchedulingProblem([[1]], deadlines=[{"task": 0, "time": deadline}])
        (tmp_path / f"{name}.json").write_text(json.dumps(problem.to_dict()))
    results = evaluate(simulate=True, overrun=0.5, data={"source": tmp_path}).table("results")
    assert list(results["solved (%)"]) == [50]


def test_neither_failing_nor_dropping_everything_is_ever_best(tmp_path, evaluate):
    def idle(problem, options):
        return []

    def bold(report, name):
        table = next(table for table in report.tables if table.name == name)
        return {table.data["method"][at] if "method" in table.data else column for at, column in table.bold}

    (tmp_path / "best-known.csv").write_text("problem,objective\na,1\n")
    (tmp_path / "a.json").write_text(json.dumps(lm.SchedulingProblem([[5]]).to_dict()))
    report = evaluate("edf", idle, baseline="edf", add_baselines=False, data={"source": tmp_path})
    assert bold(report, "by-test-set") == {"edf"} and report.table("paired")["win rate (%)"][1] == 0
    (tmp_path / "a.json").write_text(
        json.dumps(lm.SchedulingProblem([[5]], values=[{"task": 0, "value": 1}]).to_dict())
    )
    report = evaluate("edf", idle, add_baselines=False, data={"source": tmp_path})
    assert bold(report, "by-problem") == bold(report, "by-test-set") == {"edf"}
    assert not (tmp_path / "out/report/paired.tex").exists()  # that of the first evaluation


@pytest.mark.parametrize(
    "word", ["tests=[tours:8x2]", "data.problems=[plant]", "edf", "shipped:pricer", "simulate=true"]
)
def test_the_family_is_evident(word):
    assert load_evaluation(["auto", word], {})[0].family == "scheduling"


def test_hindsight_is_a_row_that_is_marked(evaluate):
    data = DAYS | {"solver": "dispatch", "time_limit": None, "workers": 1}
    marks = evaluate(simulate=True, data=data).table("paired").set_index("method")["sees the future"]
    assert marks.to_dict() == {"rule": "no", "dispatch (labels)": "yes"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["priced", "family=scheduling"], "Add simulate=true"),
        (["auto", "overrun=0.1"], "overrun is for a simulation"),
        (["family=assignment", "simulate=true"], "cannot be simulated"),
        (["{method: auto, limit: 3}"], "unknown config key 'methods.limit'"),
        (["{method: auto, model: runs/mine}"], "'auto' has no model"),
        (["{method: auto, name: a}", "{method: greedy, name: a}"], "two entrants are called 'a'"),
        (["auto", "equal_time=lerned"], "Did you mean 'learned'"),
        (["{method: auto, equal_time: auto, name: auto}"], "cannot have that of"),
        (["auto", "measures=[gaps]"], "Did you mean 'gap'"),
        (["runs/not-here"], "there is no model.json here"),
        (["{method:auto}"], "needs a space after its colon"),
        (["data.source=kacem", "tests=[tours]"], "data.source would not be used"),
        (["simulate=true", "tests.support:experiment"], "goes inside lm.Policy"),
        (["data.source=heteromrta"], "has no address"),
    ],
)
def test_a_slip_is_refused_by_name(evaluate, words, message):
    with pytest.raises(lm.InputError, match=message):
        evaluate(*words)
