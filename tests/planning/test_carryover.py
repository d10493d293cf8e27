"""What a re-plan is told holds in later ones, whatever the plan is kept in."""

import csv
import json
from dataclasses import replace

import pytest
from pytest import approx

import lightning_magnet as lm
from tests.support import ROOT

CASES = ROOT / "tests/scheduling/cases/replan"
FORMS = ["result", ".json", ".csv", ".xlsx"]
SEARCH = lm.AssignmentProblem(
    [2, 1], None, [[0.5, 0.5], [0.5, 0.5]], agents=["Drone", "Boat"], tasks=["ridge", "river"], presence=[0.4, 0.1]
)


def kept_as(form, result, tmp_path):
    if form == "result":
        return result
    lm.save(result, tmp_path / f"plan{form}")
    return tmp_path / f"plan{form}"


def robots_from(result, time):
    return {row["robot"] for row in result.rows if row["start"] >= time}


@pytest.mark.parametrize("form", FORMS)
def test_a_lost_robot_stays_lost_until_it_is_back(form, tmp_path):
    problem = lm.read(CASES / "lost-twice.csv")
    result = lm.replan(problem, lm.solve(problem), 5, lost="Drone")
    for now in (12, 13):
        result = lm.replan(problem, kept_as(form, result, tmp_path), now)
        assert robots_from(result, 0) == {"Rover"} and result.carryover.lost == ("Drone",)
    result = lm.replan(problem, kept_as(form, result, tmp_path), 14, back="Drone")
    assert robots_from(result, 14) == {"Rover", "Drone"} and result.objective == 40
    assert lm.replan(problem, kept_as(form, result, tmp_path), 15).carryover.lost == ()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("robots", [None, ["=a;b", ' "c", d ', "1.10"]])
def test_a_plan_with_no_tasks_carries_any_names(form, robots, tmp_path):
    problem = lm.SchedulingProblem([[1, 1, 1]] * 2, robots=robots)
    result = lm.replan(problem, [], 0, lost=[0, 1, 2], cancel=[1], do_what_fits=True)
    again = lm.replan(problem, kept_as(form, result, tmp_path), 1, do_what_fits=True)
    assert again.rows == [] and again.carryover == (tuple(robots or range(3)), (1,), ())


def test_a_long_list_is_shared_among_the_rows_and_a_short_one_outlasts_their_deletion(tmp_path):
    problem = lm.SchedulingProblem([[1, 1]] * 104)
    path = kept_as(".csv", lm.replan(problem, [], 0, lost=[1], cancel=range(100), method="dispatch"), tmp_path)
    assert lm.replan(problem, path, 0).carryover.cancelled == tuple(range(100))
    header, *_, last = path.read_text().splitlines()
    path.write_text(f"{header}\n{last}\n")
    assert lm.replan(problem, path, 0, method="dispatch").carryover.lost == (1,)


@pytest.mark.parametrize("suffix", FORMS[1:])
def test_the_command_cancels_a_task_for_good_and_check_accepts_the_plan(suffix, tmp_path, magnet):
    files = [CASES / "cancel" / name for name in ("tasks.csv", "robots.csv")]
    second = tmp_path / f"second{suffix}"
    status, out, _ = magnet(
        "replan", *files, CASES / "cancel/plan.csv", "--now", 2, "--cancel", "b", "--output", second
    )
    assert status == 0 and "Cancelled: b" in out
    assert magnet("check", *files, second)[0] == 0
    third = json.loads(magnet("replan", *files, second, "--now", 16, "--json")[1])
    assert {row["task"] for row in third["schedule"]} == {"a", "long"} and third["cancelled"] == ["b"]


@pytest.mark.parametrize("form", FORMS)
def test_an_assignment_keeps_its_lost_agents_and_its_done_and_cancelled_tasks(form, tmp_path):
    problem = lm.AssignmentProblem([2, 2], [9, 8, 1], [[0.5] * 3] * 2, agents=["a", "b"], tasks=["x", "y", "z"])
    first = lm.replan(problem, [], lost="a", done="x", cancel="y")
    richer = replace(problem, capacity=[2, 3])
    second = lm.replan(richer, kept_as(form, first, tmp_path))
    assert second.rows == [{"agent": "b", "task": "z", "attempts": 1}]
    third = lm.replan(richer, kept_as(form, second, tmp_path), back="a")
    assert third.rows == [{"agent": "a", "task": "z", "attempts": 2}]


@pytest.mark.parametrize("form", FORMS)
def test_each_wave_of_a_search_is_refilled_and_remembers_all_misses(form, tmp_path):
    wave = lm.solve(SEARCH)
    for number in (2, 3):
        spent = lm.replan(SEARCH, kept_as(form, wave, tmp_path))
        assert spent.rows == [] and spent.notes[0].startswith("All capacity is spent")
        wave = lm.replan(SEARCH, kept_as(form, spent, tmp_path), refill=True)
        assert sum(row["attempts"] for row in wave.rows) == 3 and wave.notes == ()
        attempts = [sum(r["attempts"] for r in wave.kept if r["task"] == task) for task in SEARCH.tasks]
        assert sum(attempts) == 3 * (number - 1)
        assert wave.chances.elsewhere == approx(0.5 / (0.5 + 0.4 / 2 ** attempts[0] + 0.1 / 2 ** attempts[1]))
        assert lm.check(SEARCH, kept_as(form, wave, tmp_path)).feasible
    assert not lm.check(replace(SEARCH, capacity=[1, 1]), wave).feasible


def test_one_agent_is_refilled_and_the_other_is_said_to_be_spent(tmp_path, magnet):
    (tmp_path / "search.json").write_text(json.dumps(SEARCH.to_dict()))
    first = kept_as(".csv", lm.solve(SEARCH), tmp_path)
    _, out, _ = magnet("replan", tmp_path / "search.json", first, "--refill", "Boat", "--output", tmp_path / "two.csv")
    assert "Capacity is spent for agent 'Drone'." in out
    rows = list(csv.DictReader((tmp_path / "two.csv").read_text().splitlines()))
    marks = {(row["agent"], row["kept"], row["refilled"]) for row in rows}
    assert marks == {("Boat", "yes", "yes"), ("Drone", "yes", "no"), ("Boat", "no", "no")}


def test_a_search_states_its_chances_everywhere(tmp_path, magnet):
    (tmp_path / "search.json").write_text(json.dumps(replace(SEARCH, capacity=[1, 0], reward=[7, 1]).to_dict()))
    _, out, _ = magnet("solve", tmp_path / "search.json", "--plot", tmp_path / "plan.html")
    page = (tmp_path / "plan.html").read_text()
    for what, chance in [
        ("of a find", "20.0%"),
        ("of no find", "80.0%"),
        ("that it is in none of the sectors", "50.0%"),
    ]:
        assert f"Chance {what}: {chance}" in out and f"<dt>Chance {what}</dt><dd>{chance}</dd>" in page
    assert "missed" not in out
    after_a_miss = lm.replan(SEARCH, [{"agent": "Boat", "task": "ridge"}], lost="Drone", refill="Boat")
    assert after_a_miss.to_dict()["chances"] == approx({"find": 1 / 8, "no_find": 7 / 8, "elsewhere": 5 / 8})
    assert lm.replan(SEARCH, [], done="ridge").chances is None


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ({"lost": "Boat", "back": "Boat"}, "both lost and back"),
        ({"lost": "Boat", "refill": "Boat"}, "is lost, so it is not refilled"),
        ({"cancel": "rigde"}, "cancel: unknown task 'rigde'. Did you mean 'ridge'"),
    ],
)
def test_events_that_make_no_sense_are_refused(events, message):
    with pytest.raises(lm.InputError, match=message):
        lm.replan(SEARCH, [], **events)
