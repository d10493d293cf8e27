"""The costs of pairs and legs, and prizes: against an enumeration, and through every interface."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.cli.results import print_verdict
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.planning.reading import problem_from_dict
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.bounds.lower_bounds import lower_bound
from lightning_magnet.scheduling.views.report import report
from tests.scheduling.fleet_oracle import best_of_fleet, fleet_fields, queue_fields
from tests.scheduling.oracle import GIVEN_TERMS, mixed_fields, rows, with_given
from tests.scheduling.solvers.test_search import rebuilds, walked
from tests.scheduling.test_fleet_proofs import assert_not_cut_off, assert_proved, battery

PLAIN = [(mixed_fields, seed, None) for seed in range(45)]
EQUIPPED = [(fleet_fields, seed, "leg_costs") for seed in range(20)] + [(queue_fields, 1, "leg_costs")]

# The far task is worth 3, and going there and back takes 20.
PRIZES = lm.SchedulingProblem(
    [1, 1],
    tasks=["near", "far"],
    location=[[1, 0], [11, 0]],
    speed=[1],
    home=[[0, 0]],
    return_home=True,
    values=[{"task": "near", "value": 5}, {"task": "far", "value": 3}],
    objective={"travel": 1, "dropped": 2},
)
WITH_EACH = {
    "pair_costs": replace(PRIZES, objective={"pair_costs": 1}, pair_costs=[[1], [2]]),
    "leg_costs": replace(PRIZES, objective={"leg_costs": 1}, leg_costs=np.ones((3, 3))),
    "dropped": PRIZES,
}
REFUSALS = {"pair_costs": "each pair of task and robot", "leg_costs": "for each leg", "dropped": "dropped value as a"}


@cache
def enumerated(draw, seed, term):
    fields = with_given(draw(seed), seed, term)
    return lm.SchedulingProblem(**fields), best_of_fleet(fields)


def feasible(cases):
    return [(problem, best) for problem, best in (enumerated(*case) for case in cases) if best is not None]


def costs_of(size, cheap):
    """Every leg costs 10, but for those along the path `cheap`, which are free."""
    costs = np.full((size, size), 10.0)
    costs[cheap[:-1], cheap[1:]] = 0
    return costs


@pytest.mark.parametrize(("method", "first"), [("cp-sat", 0), ("exact", 1), ("auto", 2)])
def test_the_proved_optimum_is_that_of_enumeration(method, first):
    for case in (PLAIN + EQUIPPED)[first::3]:
        problem, best = enumerated(*case)
        assert_proved(problem, method, best)


def test_no_bound_passes_the_optimum():
    for problem, best in feasible(PLAIN + EQUIPPED):
        data = ProblemData.of(problem)
        assert data.scale.to_time(lower_bound(problem, data, data.required, Deadline())) <= best[1] + 1e-7
    for problem, best in feasible(EQUIPPED):
        if best[1]:
            assert_not_cut_off(problem, best)


def test_the_search_alone_reaches_most_optima():
    assert np.mean([walked(problem, rebuilds, 30) == approx(best) for problem, best in feasible(PLAIN)]) >= 0.85


def test_the_quick_bound_gives_each_task_its_cheapest_robot_or_its_prize():
    costs = np.random.default_rng(0).random((200, 5))
    problem = lm.SchedulingProblem(
        np.ones((200, 5)),
        pair_costs=costs,
        values=[{"task": task, "value": 0.2} for task in range(200)],
        objective={"pair_costs": 1, "dropped": 1},
    )
    result = lm.solve(problem, time_limit=None)
    assert (result.status, result.objective) == ("optimal", approx(np.minimum(costs.min(1), 0.2).sum()))


def test_a_spare_member_of_a_team_may_be_a_short_cut():
    problem = lm.SchedulingProblem(
        [[1, 1], [None, 1], [1, None]],
        location=[[1, 0], [2, 0], [3, 0]],
        speed=[1, 1],
        home=[[0, 0], [0, 0]],
        team_size=["any", 1, 1],
        leg_costs=np.minimum(costs_of(5, [3, 0, 2]), costs_of(5, [4, 0, 1])),
        objective={"leg_costs": 1},
    )
    assert_proved(problem, "exact", (0, 0))


@pytest.mark.parametrize("spots", [(1, 9, 2), (1, 1, 1)])
def test_a_way_through_chargers_may_be_a_short_cut_though_it_takes_longer(spots):
    problem = lm.SchedulingProblem(
        [1],
        location=[[3, 0]],
        speed=[1],
        home=[[0, 0]],
        batteries=[battery(0, 100, per_distance=1)],
        chargers=[{"location": [x, 0]} for x in spots],
        leg_costs=costs_of(5, [1, 2, 3, 4, 0]),
        objective={"leg_costs": 1, "travel": 0.1},
    )
    result = lm.solve(problem, "exact", time_limit=None)
    assert (result.status, result.terms["leg_costs"]) == ("optimal", 0)
    assert [stop["charger"] for stop in result.charging] == [0, 1, 2]


def test_robots_that_differ_only_in_their_costs_are_not_alike():
    problem = lm.SchedulingProblem(
        [1], payload=[1, 1], deliveries=[{"task": 0, "load": 1}], pair_costs=[[2, 1]], objective={"pair_costs": 1}
    )
    assert_proved(problem, "cp-sat", (0, 1))


def test_dear_pairs_do_not_pass_for_a_need_of_robots():
    problem = lm.SchedulingProblem(
        [1, 1], pair_costs=[[90, 90]] * 2, robots=["a", "b"], objective={"robots": 1, "pair_costs": 1}
    )
    assert lm.solve(problem).notes == ("at least 1 robot is needed, and this plan uses 1",)


def test_a_conflict_is_found_without_the_travel_whose_legs_cost():
    deadlines = [{"task": task, "time": 3} for task in range(3)]
    problem = lm.SchedulingProblem(
        np.full((3, 2), 2),
        distance=np.zeros((3, 3)),
        speed=[1, 1],
        deadlines=deadlines,
        leg_costs=np.ones((3, 3)),
        objective={"leg_costs": 1},
    )
    result = lm.solve(problem, "cp-sat", time_limit=None)
    assert result.conflict == tuple(f"task {task} must finish by 3" for task in (2, 1, 0))


# Re-planning.


@pytest.mark.parametrize("fresh", [True, False])
def test_a_re_plan_of_an_optimal_plan_is_as_good_and_claims_no_more(fresh):
    proved = 0
    for problem, best in feasible(PLAIN[:24] + EQUIPPED[:8]):
        if (first := lm.solve(problem, "exact", time_limit=None)).rows:
            now = max(row["start"] for row in first.rows)
            again = lm.replan(problem, first, now, method="exact", time_limit=None, fresh=fresh)
            assert again.bound is None or again.bound <= best[1] * (1 + 2e-6) + 1e-7
            assert again.status != "optimal" or again.objective == approx(best[1], 2e-6, 1e-7)
            proved += again.status == "optimal"
    assert proved >= 15


@pytest.mark.parametrize("return_home", [False, True])
def test_a_re_plan_counts_a_robots_next_leg_from_its_last_task(return_home):
    """From home the cheap way is by task 1, and from task 0 by task 2."""
    costs = np.minimum(costs_of(4, [0, 2, 1, 3]), costs_of(4, [3, 1, 2]))
    problem = lm.SchedulingProblem(
        [1, 1, 1],
        location=[[1, 0], [5, 0], [9, 0]],
        speed=[1],
        home=[[0, 0]],
        return_home=return_home,
        leg_costs=costs,
        objective={"leg_costs": 1},
    )
    again = lm.replan(problem, rows((0, 0, 1), (1, 0, 6), (2, 0, 11)), 3, time_limit=None)
    assert (again.status, again.objective, [row["task"] for row in again.rows]) == ("optimal", 10, [0, 2, 1])


# The other interfaces.


def test_a_prize_is_given_up_where_it_costs_more_and_every_view_says_so(capsys):
    result = lm.solve(PRIZES)
    assert (result.status, result.objective, result.dropped, result.dropped_value) == ("optimal", 8, ("far",), None)
    (found,) = result.explain()
    assert found.reason == "no room was found for it that costs less than its prize of 6"
    assert [remedy.text for remedy in found.remedies] == ["another plan, with an objective of 22"]
    assert [line[:2] for line in report(PRIZES, result.plan).details if "ropped" in line[0]] == [("Value dropped", 3)]
    print_verdict(PRIZES, lm.check(PRIZES, result), as_json=True)
    assert json.loads(capsys.readouterr().out)["dropped"] == ["far"]
    print_verdict(PRIZES, lm.check(PRIZES, result), as_json=False)
    assert "Dropped, worth 3:" in capsys.readouterr().out


def test_doing_what_fits_does_not_guess_the_prize_of_a_required_task():
    with pytest.raises(lm.InputError, match="Give every task a value"):
        lm.solve(replace(PRIZES, values=PRIZES.values[:1]), do_what_fits=True)


@pytest.mark.parametrize("term", GIVEN_TERMS)
def test_what_cannot_honour_a_term_refuses_it_by_name(term):
    problem = WITH_EACH[term]
    for refuses in (lm.simulate, lm.SchedulingEnv, lm.FleetEnv, lambda problem: lm.solve(problem, "edf")):
        with pytest.raises(lm.InputError, match=REFUSALS[term]):
            refuses(problem)
    with pytest.raises(lm.InputError, match=f"a weight on {term}"):
        lm.Fleet(objective={term: 1})


@pytest.mark.parametrize("term", GIVEN_TERMS)
def test_json_keeps_every_term_and_a_workbook_only_the_prizes(term, tmp_path):
    problem = WITH_EACH[term]
    assert lm.solve(problem_from_dict(problem.to_dict())).terms == lm.solve(problem).terms
    if term == "dropped":
        lm.save(problem, tmp_path / "day.xlsx")
        assert lm.read(tmp_path / "day.xlsx").objective == problem.objective
    else:
        with pytest.raises(lm.InputError, match=f"it has {term}, for which a workbook has no sheet"):
            lm.save(problem, tmp_path / "day.xlsx")


def test_an_evaluation_ranks_by_the_objective_that_has_the_prizes(tmp_path):
    (tmp_path / "set").mkdir()
    for term, problem in WITH_EACH.items():
        lm.save(problem, tmp_path / "set" / f"{term}.json")
    report = lm.evaluate("auto", f"data.source={tmp_path / 'set'}", "wandb.mode=disabled", output=tmp_path / "out")
    found = report.records.query("method == 'auto'").set_index("problem")
    assert found["objective"].to_dict() == {"dropped": 8, "leg_costs": 3, "pair_costs": 3}
    assert (found.loc["dropped", "dropped"], found["gap"].max()) == (3, 0)
