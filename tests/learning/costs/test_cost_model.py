"""The searches at a network's costs, and the losses that move those costs, against enumeration."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import lightning_magnet as lm
from lightning_magnet.assignment.learning.costs import AttemptSearch
from lightning_magnet.core.costs import CostTables
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.learning.costs.columns import given_columns
from lightning_magnet.learning.costs.comparisons import comparable, comparisons
from lightning_magnet.learning.costs.likelihood import local_surprise
from lightning_magnet.learning.costs.past_choices import PastChoices, PastPlan
from lightning_magnet.learning.costs.search import GivenFeatures
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.learning.costs import ScheduleSearch
from lightning_magnet.scheduling.solvers.at_costs import with_costs
from lightning_magnet.scheduling.solvers.ruin_recreate.neighbours import neighbours_of
from lightning_magnet.scheduling.solvers.ruin_recreate.search import RuinAndRecreate, no_schedule
from lightning_magnet.scheduling.subset import BLANK, subset
from tests.support import scheduling

TASKS, ROBOTS = 4, 2


def site(rng, return_home=False):
    return lm.SchedulingProblem(
        np.ones(TASKS),
        location=rng.random((TASKS, 2)),
        speed=np.ones(ROBOTS),
        home=rng.random((ROBOTS, 2)),
        return_home=return_home,
        values=[{"task": 0, "value": 1}, {"task": 1, "value": 9}],
        objective={"travel": 1},
    )


def every_plan():
    """As a route for each robot. The first two tasks may be left out."""
    for left_out in ([], [0], [1], [0, 1]):
        for order in itertools.permutations(set(range(TASKS)) - set(left_out)):
            for cut in range(len(order) + 1):
                yield list(order[:cut]), list(order[cut:])


def cost_of(problem, routes, tables):
    total = 0.0
    for robot, route in enumerate(routes):
        total += sum(tables.pairs[task, robot] - tables.prizes[task] for task in route)
        home = [TASKS + robot]
        for origin, target in itertools.pairwise(home + route + (home if route and problem.return_home else [])):
            length = np.linalg.norm(problem.points[origin] - problem.points[target])
            total += tables.legs[origin, target] + tables.objective * length
    return total


def routes_of(plan):
    plan = plan.by_start()
    return [plan.task[plan.robot == robot].tolist() for robot in range(ROBOTS)]


def plan_of(problem, routes):
    rows = [
        {"task": task, "robot": robot, "start": 10 * (turn + 1)}
        for robot, route in enumerate(routes)
        for turn, task in enumerate(route)
    ]
    return lm.SCHEDULING.formats.read_plan(problem, rows)


def signed_tables(rng, objective):
    sizes = TASKS, (TASKS, ROBOTS), (TASKS + ROBOTS,) * 2
    return CostTables(*(rng.normal(size=size) for size in sizes), objective)


@pytest.mark.parametrize("return_home", [False, True])
def test_a_schedule_at_costs_of_either_sign_is_the_cheapest_of_all(return_home):
    rng = np.random.default_rng(0)
    for seed in range(10):
        problem, tables = site(rng, return_home), signed_tables(rng, seed % 3)
        search = ScheduleSearch(problem)
        plan = search.solve(tables, 200, seed, Deadline())
        least = min(cost_of(problem, routes, tables) for routes in every_plan())
        assert lm.SCHEDULING.rules.check(problem, plan).feasible
        assert cost_of(problem, routes_of(plan), tables) == pytest.approx(least)
        assert search.choices(plan).cost(tables) == pytest.approx(least)


def test_pair_costs_count_in_the_units_of_a_problem_whose_times_are_ticks():
    problem = lm.SchedulingProblem([[0.5, 0.5], [0.5, 0.5]])
    for cost, makespan in ((0.4, 0.5), (0.6, 1.0)):
        plan = ScheduleSearch(problem).solve(CostTables(pairs=np.array([[-1, cost - 1]] * 2)), 50, 0, Deadline())
        assert plan.finish.max() == makespan


def test_an_assignment_at_costs_is_the_cheapest_of_all_and_may_leave_capacity_unused():
    rng, unused = np.random.default_rng(0), 0
    every = [np.reshape(each, (2, 3)) for each in itertools.product(range(3), repeat=6)]
    for seed in range(15):
        problem = lm.AssignmentProblem([2, 2.5], rng.uniform(1, 6, 3), rng.random((2, 3)), rng.uniform(1, 1.5, (2, 3)))
        tables = CostTables(rng.normal(size=3), rng.uniform(-0.2, 2, (3, 2)))
        chance, takes = problem.probability, problem.cost
        least = min(
            (tables.pairs.T * each).sum()
            - tables.prizes[each.any(0)].sum()
            - problem.reward @ (1 - ((1 - chance) ** each).prod(0))
            for each in every
            if ((each * takes).sum(1) <= problem.capacity).all()
        )
        search = AttemptSearch(problem)
        found = search.choices(search.solve(tables, 100, seed, Deadline()))
        assert found.cost(tables) == pytest.approx(least)
        unused += ((found.pairs.T * takes).sum(1) + takes.min(1) <= problem.capacity).any()
    assert unused


class Tables(lm.Scorer):
    """A network of a user's own, whose weights are the costs themselves."""

    objective = "fenchel-young"

    def __init__(self, config):
        super().__init__()
        prizes, pairs, legs, _ = signed_tables(np.random.default_rng(3), 0)
        self.prizes, self.pairs, self.legs = (nn.Parameter(torch.tensor(each)[None]) for each in (prizes, pairs, legs))

    def forward(self, inputs):
        return lm.Costs(self.prizes, self.pairs, self.legs)

    @property
    def tables(self):
        return CostTables(*(each.detach().numpy()[0] for each in (self.prizes, self.pairs, self.legs)))


def test_with_no_noise_the_loss_is_the_shown_plans_regret_and_its_gradient_the_difference_of_the_plans():
    problem, shown = site(np.random.default_rng(1)), [[3], [2, 1]]
    module = lm.PlannerModule(Tables, family="scheduling", noise=0.0, training_iterations=200)
    scorer = module.model.scorer
    loss = module.loss(module.model, lm.OnHost([lm.Example(problem, plan_of(problem, shown))]), lm.Step())
    loss.backward()
    best = min(every_plan(), key=lambda routes: cost_of(problem, routes, scorer.tables))
    regret = cost_of(problem, shown, scorer.tables) - cost_of(problem, best, scorer.tables)
    pairs = [[(task in shown[robot]) - (task in best[robot]) for robot in range(ROBOTS)] for task in range(TASKS)]
    assert regret > 0
    assert TASKS * loss.item() == pytest.approx(regret)
    assert (TASKS * scorer.pairs.grad[0]).tolist() == pairs
    assert (TASKS * scorer.prizes.grad[0]).tolist() == [-sum(row) for row in pairs]
    assert routes_of(lm.solve(problem, "learned", model=module).plan) == list(best)


def test_the_loss_is_the_same_on_any_number_of_threads(monkeypatch):
    problem = site(np.random.default_rng(1))
    batch, losses = lm.OnHost([lm.Example(problem, plan_of(problem, [[0, 2], [3]]))]), []
    for threads in (1, 3):
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        module = lm.PlannerModule(Tables, family="scheduling", perturbations=6, training_iterations=1)
        losses.append(module.loss(module.model, batch, lm.Step(np.random.default_rng(0))).item())
    assert losses[0] == losses[1] > 0


@pytest.mark.parametrize("return_home", [False, True])
@pytest.mark.parametrize("shown", [[[0, 2], [3]], [[], [3, 1, 2, 0]]])
def test_the_likelihood_compares_the_shown_plan_with_every_relocation_and_exchange_of_tails(return_home, shown):
    problem, scorer = site(np.random.default_rng(2), return_home), Tables(None)
    tables, expected = scorer.tables._replace(objective=0.0), 0.0
    for task in range(TASKS):
        rest = [[other for other in route if other != task] for route in shown]
        moved = [routes for routes in every_plan() if [[t for t in route if t != task] for route in routes] == rest]
        odds = [np.exp(cost_of(problem, shown, tables) - cost_of(problem, routes, tables)) for routes in moved]
        expected += np.log(sum(odds)) / TASKS
    first, second = shown
    cuts = itertools.product(range(len(first) + 1), range(len(second) + 1))
    swapped = [[first[:at] + second[other:], second[:other] + first[at:]] for at, other in cuts]
    odds = np.exp([cost_of(problem, shown, tables) - cost_of(problem, routes, tables) for routes in swapped])
    odds = (odds * [routes != shown for routes in swapped]).reshape(len(first) + 1, -1)
    expected += (np.log1p(odds.sum(0)).sum() + np.log1p(odds.sum(1)).sum()) / 2 / TASKS
    inputs = lm.CostInputs([ScheduleSearch(problem, plan_of(problem, shown))], torch.device("cpu"))
    assert local_surprise(scorer(inputs), inputs).item() == pytest.approx(expected, rel=1e-5)


def test_counts_are_shares_of_the_other_plans(monkeypatch):
    monkeypatch.setattr("lightning_magnet.learning.costs.past_choices._HIDDEN", 0.0)
    problem = site(np.random.default_rng(0))
    description = ScheduleSearch(problem).describe()
    shown = {"a": [[0, 2], [3]], "b": [[0, 2], [1, 3]], "c": [[2], [0, 3]]}
    choices = {name: ScheduleSearch(problem, plan_of(problem, routes)).shown for name, routes in shown.items()}
    past = PastChoices([PastPlan.of(name, description, each) for name, each in choices.items()])
    (of_all,), (but_for_a,) = past.counted(description), past.counted(description, but_for="a")
    assert (of_all.legs[0, 2], but_for_a.legs[0, 2]) == pytest.approx((2 / 3.5, 1 / 2.5))
    assert of_all.pairs[0].tolist() == pytest.approx([2.25 / 3.5, 1.25 / 3.5])
    assert of_all.left_out[1] == pytest.approx(2.25 / 3.5)


def test_features_are_compared_only_if_they_could_be_in_the_same_unit():
    of_tasks = {"weight": np.array([5, 20, 40, np.nan]), "urgent": np.array([0.0, 30, 30, 0])}
    of_robots = {"limit": np.array([10.0, 20, 50]), "year": np.array([2020.0, 2021, 2024])}
    compared = comparable([(of_tasks, of_robots)])
    assert compared == [("weight", "limit")]
    columns = comparisons(of_tasks, of_robots, compared)
    assert columns["weight over limit"][:3].tolist() == [[0, 0, 0], [10, 0, 0], [30, 20, 0]]
    assert columns["weight is under limit"][:3].tolist() == [[1, 1, 1], [0, 0, 1], [0, 0, 1]]
    assert all(np.isnan(column[3]).all() for column in columns.values())


def test_a_model_that_was_stored_with_no_comparisons_loads():
    problem = site(np.random.default_rng(0))
    old, new = (lm.PlannerModule("costs", family="scheduling", planning_iterations=5) for _ in range(2))
    old.prepare([lm.Example(problem, plan_of(problem, [[0, 2], [3]]))])
    stored = json.dumps(old.model.scorer.studied[:6]).encode()
    new.model.scorer.load_state_dict(
        old.model.scorer.state_dict() | {"_extra_state": torch.tensor(list(stored)).byte()}
    )
    assert lm.solve(problem, "learned", model=new).rows == lm.solve(problem, "learned", model=old).rows


def test_the_search_is_not_cold_where_the_cheapest_legs_all_come_from_one_depot():
    rng = np.random.default_rng(0)
    legs = rng.uniform(1, 2, (9, 9))
    legs[6:] = 0.0
    data = ProblemData.of(
        lm.SchedulingProblem(np.ones(6), location=rng.random((6, 2)), speed=np.ones(3), home=np.zeros((3, 2)))
    )
    data = with_costs(data, CostTables(legs=legs, objective=0.0), returns_home=False)
    assert RuinAndRecreate(data, neighbours_of(data, Deadline()), no_schedule(data)).first_temperature() > 0


def test_the_built_in_network_plans_within_every_rule():
    module = lm.PlannerModule("costs", family="scheduling", planning_iterations=5)
    kinds = [kind for kind in lm.SCHEDULING.generators if "arrivals" not in kind]
    problems = [lm.SCHEDULING.generators[kind].draw((8, 4), np.random.default_rng(0)) for kind in kinds]
    shown = [lm.Example(each, lm.solve(each, "dispatch").plan) for each in [*problems, scheduling((6, 2))]]
    shown = [example for example in shown if example.plan is not None]
    module.prepare(shown)
    for epoch in (-1, 0):
        assert module.loss(module.model, lm.OnHost(shown), lm.Step(np.random.default_rng(0), epoch=epoch)).isfinite()
    results = lm.solve_many([example.problem for example in shown], "learned", model=module)
    assert all(lm.check(result.problem, result).feasible for result in results)


def test_features_follow_their_tasks_and_leave_other_problems_as_they_were():
    plain = lm.SchedulingProblem([1, 2], robots=["r"])
    problem = replace(plain, task_features=[[1, None], [3, 4]], task_feature_names=["a", "b"], robot_features=[[5]])
    assert set(problem.to_dict()) - set(plain.to_dict()) == {"task_features", "task_feature_names", "robot_features"}
    assert lm.Example(problem).digest != lm.Example(plain).digest
    assert subset(problem, [1, BLANK], tasks=["x", "y"]).to_dict()["task_features"] == [[3, 4], [None, None]]
    with pytest.raises(lm.InputError, match="task_features must be a row of numbers for each task"):
        replace(plain, task_features=[[1]])


class PrefersTheFirstRobot(lm.Scorer):
    objective = "fenchel-young"

    def __init__(self, config):
        super().__init__()
        self.cost = nn.Parameter(torch.tensor([0.0, 1000.0]))

    def forward(self, inputs):
        return lm.Costs(pairs=self.cost.expand(*inputs.task_features.shape[:2], 2))


def test_a_re_plan_keeps_to_a_models_costs_where_the_objective_would_do_otherwise():
    problem, model = lm.SchedulingProblem(np.ones((4, 2))), lm.PlannerModule(PrefersTheFirstRobot, family="scheduling")
    plan = lm.solve(problem, "learned", model=model)
    assert {row["robot"] for row in lm.replan(problem, plan, 0, method="learned", model=model).rows} == {0}
    assert {row["robot"] for row in lm.replan(problem, plan, 0).rows} == {0, 1}


@pytest.mark.parametrize(
    ("names", "row", "message"),
    [
        (["Weight", "Kind=meds"], [4, 1], None),
        (["Weight", "Kind"], [4, np.nan], None),
        (["Weight"], [4], "the feature 'Kind' of each task, which this problem lacks"),
        (["Weight=heavy", "Kind=linen"], [1, 1], "'Weight' of each task as numbers, but this problem has words"),
        (["Weight", "Kind"], [4, 7], "'Kind' of each task as words, but this problem has numbers"),
    ],
)
def test_a_feature_that_is_missing_or_of_another_sort_is_refused(names, row, message):
    features = GivenFeatures(rows=np.array([row], float), names=names)
    if message is None:
        assert given_columns(features, ["Weight", "Kind=linen"], "task")["given Weight"] == 4
        return
    with pytest.raises(lm.InputError, match=message):
        given_columns(features, ["Weight", "Kind=linen"], "task")


def feature_read(tmp_path, cells):
    rows = [f"Job {name},1,{cell}" for name, cell in zip("ABC", cells)]
    (tmp_path / "day.csv").write_text("\n".join(["Task,Drone,Feature: Weight", *rows]))
    return lm.read(tmp_path / "day.csv").task_features[:, 0]


@pytest.mark.parametrize("cells", [["4", "heavy", "6"], ["4 kg", "5 kg", "6 kg"]])
def test_a_feature_that_mixes_numbers_and_words_is_refused(cells, tmp_path):
    with pytest.raises(lm.InputError, match="Write only numbers in this column"):
        feature_read(tmp_path, cells)


def test_an_empty_cell_is_unknown_among_yes_and_no_but_no_among_marks(tmp_path):
    np.testing.assert_equal(feature_read(tmp_path, ["yes", "", "no"]), [1, np.nan, 0])
    np.testing.assert_equal(feature_read(tmp_path, ["x", "", "x"]), [1, 0, 1])
