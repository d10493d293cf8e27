"""The price network: its compiled form, the search at its prices, the day that it trains on, and the live policy."""

import itertools
import math
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.learning.dispatcher.arrival_process import ArrivalProcess, recent_tasks
from lightning_magnet.scheduling.learning.price_gradient import played
from lightning_magnet.scheduling.learning.pricer.network import Pricer, price_weights
from lightning_magnet.scheduling.online.policies.learned_prices import at_learned_prices, suits
from lightning_magnet.scheduling.online.policies.methods import POLICIES
from lightning_magnet.scheduling.online.prices import planner
from lightning_magnet.scheduling.online.prices.columns import CriticFeature, Pair, Usage
from lightning_magnet.scheduling.online.prices.decision_state import Scale
from lightning_magnet.scheduling.online.prices.description import describe_pair
from lightning_magnet.scheduling.online.prices.network import PriceWeights, correction_scale, shipped_weights
from tests.scheduling.oracle import mixed_fields
from tests.support import busy_day

pytestmark = pytest.mark.bounds


def situations(day, least, most):
    """Those of a day under the rule that have so many pending tasks, with their demand as it was then."""
    found = []

    def record(situation):
        if suits(situation) and least <= situation.problem.shape[0] <= most:
            found.append((situation, *situation.in_ticks()))
        return POLICIES["rule"].decide(situation)

    lm.simulate(day, lm.Policy(record, checked=False))
    return found


def priced_state(data, now, demand, weights):
    made = planner.Planner.sized(data, demand, weights)
    planner._begin(data, PartialSchedule.empty(data), now, made, np.zeros(0, np.int64), np.zeros(0, np.int64))
    return made


def random_pricer():
    module = lm.PlannerModule("pricer", seed=0, hidden_size=5)
    for weight in module.model.parameters():
        torch.nn.init.normal_(weight, std=0.3, generator=torch.Generator().manual_seed(1))
    return module.model.scorer


def test_the_compiled_network_gives_the_prices_that_torch_does():
    scorer = random_pricer()
    _, *moment = situations(busy_day(0), 8, 50)[0]
    learned, fixed = (priced_state(*moment, weights) for weights in (price_weights(scorer), PriceWeights.fixed()))
    state, features = learned.state, np.zeros(len(Pair), np.float32)
    pairs = np.argwhere(state.pairs["last_start"][:, : state.size[0]] >= 0)
    corrections = state.pairs["prices"] - fixed.state.pairs["prices"]
    assert len(pairs) > 8
    for robot, task in pairs:
        describe_pair(
            state._replace(pairs=state.pairs.view(np.recarray)), learned.network.description, task, robot, features
        )
        expected = correction_scale(state) * scorer(torch.tensor(features)).detach().numpy()
        assert corrections[robot, task] == approx(expected, abs=1e-5)


def route_profit(situation, state, robot, route):
    """From the problem itself, as `Usage` describes it."""
    problem, step = situation.problem, state.scales[Scale.STEP]
    pairs = state.pairs[robot]
    time, point, closeness = problem.available[robot], problem.home[robot], pairs["closeness"][state.size[0] + robot]
    profit = 0.0
    for task in route:
        pair = pairs[state.number[task]]
        leg = math.dist(point, problem.location[task]) / problem.speed[robot]
        slack = problem.deadline[task] - (time + leg + problem.duration[task, robot])
        if slack < 0 or not set(problem.needs[task]) <= set(problem.skills[robot]):
            return -math.inf
        leaves, busy = (time - situation.now) / step, (leg + problem.duration[task, robot]) / step
        usage = {
            Usage.DONE: 1,
            Usage.LAG: leaves + leg / step,
            Usage.TRAVEL: leg / step,
            Usage.BUSY: busy,
            Usage.LATE_BUSY: (leaves + leg / step) * busy,
            Usage.AT_ONCE: leaves == 0,
            Usage.TIGHTNESS: 1 / (1 + 2 * slack / step),
            Usage.CLOSENESS_GAINED: (pair["closeness"] - closeness) / (1 + leaves),
        }
        profit += sum(pair["prices"][name] * amount for name, amount in usage.items())
        time, point, closeness = time + busy * step, problem.location[task], pair["closeness"]
    return profit


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_the_most_profit_that_enumeration_does(seed):
    cases = situations(busy_day(seed, 12, robots=2), 3, 5)
    assert cases
    for situation, data, now, demand in cases:
        state = priced_state(data, now, demand, shipped_weights()).state
        tasks = range(situation.problem.shape[0])
        orders = [order for count in range(len(tasks) + 1) for order in itertools.permutations(tasks, count)]
        best = max(
            route_profit(situation, state, 0, order[:cut]) + route_profit(situation, state, 1, order[cut:])
            for order in orders
            for cut in range(len(order) + 1)
        )
        no_plan = situation.plan_of([])
        found = planner.best_plan(data, now, demand, shipped_weights(), no_plan, situation.options)
        routes = [[task for task in found.order if found.robot[task] == robot] for robot in range(2)]
        assert sum(route_profit(situation, state, *each) for each in enumerate(routes)) == approx(best)


def test_a_compiled_day_and_a_live_fleet_count_arrivals_alike_from_the_outset_in_waves_and_after_a_night():
    times = [0] * 5 + [1, 2] + [3] * 60 + list(range(4, 64)) + [5000, 5001]
    releases, deadlines = ([{"task": at, "time": time + more} for at, time in enumerate(times)] for more in (0, 90))
    day = replace(busy_day(0, len(times)), releases=releases, deadlines=deadlines)
    data, live = ProblemData.of(day), {}

    def record(situation):
        demand = situation.demand()
        live[situation.now] = (len(demand.value), demand.rate, demand.quiet)
        return []

    lm.simulate(day, lm.Policy(record))
    arrival_process = ArrivalProcess.of_day(data, PartialSchedule.empty(data), PriceWeights.fixed())
    for now in set(times):
        arrival_process.now[0], arrival_process.arrived[0] = now, sum(time <= now for time in times)
        first, end, rate, quiet = recent_tasks(data, 0, arrival_process)
        assert (end - first, rate, quiet) == approx(live[now])


@pytest.mark.parametrize("seed", range(3))
def test_the_compiled_day_is_the_one_that_a_live_fleet_plays(seed):
    day = busy_day(seed, 16)
    compiled = played(shipped_weights(), 1, ProblemData.of(day), 0, iterations=40, inverse_temperature=math.inf)
    plan = compiled.partial.best(compiled.data).schedule(compiled.data).by_start()
    policy = lm.Policy(lambda situation: at_learned_prices(shipped_weights(), situation))
    live = lm.simulate(day, policy).plan.by_start()
    assert plan.task.tolist() == live.task.tolist() and plan.robot.tolist() == live.robot.tolist()
    assert plan.start == approx(live.start)


def test_each_sample_of_a_day_is_a_plan_and_what_it_has_dropped_only_grows():
    day = busy_day(0, 80)
    data, partial, arrival_process, _ = played(PriceWeights.fixed(), 4, ProblemData.of(day), 0)
    assert lm.SCHEDULING.rules.check(day, partial.best(data).schedule(data)).feasible
    dropped, final = (
        arrival_process.critic_features[..., CriticFeature.DROPPED],
        partial.ranks(data)[1] / arrival_process.usual.value,
    )
    assert len(set(final)) > 1 and dropped[:, -1].all()
    assert (np.diff(dropped) >= -1e-9).all() and (dropped[:, -1] <= final + 1e-9).all()


def dropped_by(weights, days):
    plays = (played(weights, 1, ProblemData.of(day), 0, inverse_temperature=math.inf) for day in days)
    return sum(each.partial.ranks(each.data)[1, 0] for each in plays)


def test_training_mends_prices_that_turn_good_tasks_away():
    module, days = lm.PlannerModule("pricer", seed=0, samples=4, hidden_size=4), [busy_day(at) for at in range(10)]
    with torch.no_grad():
        module.model.scorer.direct[Pair.BIAS, Usage.DONE] = -30
    before = dropped_by(price_weights(module.model.scorer), days)
    optimizer, rng = torch.optim.Adam(module.parameters(), 0.1), np.random.default_rng(0)
    batch = module.loss.collate([lm.Example(busy_day(at)) for at in range(10, 12)], rng)
    for _ in range(30):
        optimizer.zero_grad()
        module.loss(module.model, batch, lm.Step(rng)).backward()
        optimizer.step()
    assert dropped_by(price_weights(module.model.scorer), days) < 0.6 * before


def test_the_shipped_prices_drop_less_than_the_fixed_ones():
    days = [busy_day(seed, 216) for seed in range(30)]
    assert dropped_by(shipped_weights(), days) < 0.98 * dropped_by(PriceWeights.fixed(), days)


@pytest.mark.parametrize("seed", range(40))
def test_a_day_of_optional_tasks_with_any_other_features_passes_the_checker(seed):
    rng = random.Random(seed)
    fields = mixed_fields(seed, most_tasks=7) | {"waits": [], "soft_deadlines": [], "team_size": None}
    tasks = range(len(fields["duration"]))
    fields["needs"] = [dict.fromkeys(needs, 1) for needs in fields.get("needs") or [{} for _ in tasks]]
    fields["releases"] = [{"task": task, "time": rng.randint(1, 8) / 2} for task in tasks]
    fields["deadlines"] = [{"task": task, "time": rng.randint(4, 25)} for task in tasks]
    fields["values"] = [{"task": task, "value": rng.randint(0, 5)} for task in tasks]
    problem = lm.SchedulingProblem(**fields)
    checked = replace(POLICIES["learned-prices"], checked=True)
    assert lm.check(problem, lm.simulate(problem, checked, seed).rows).feasible


def test_the_default_policy_loads_no_torch():
    code = "import sys, lightning_magnet as lm; lm.simulate('arrivals:9x2'); sys.exit('torch' in sys.modules)"
    lm.simulate("arrivals:9x2")  # so that it is compiled just once
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_pending_tasks_that_may_not_overlap_are_left_to_the_search_that_keeps_them_apart():
    fleet = lm.Fleet([lm.Robot("r"), lm.Robot("s")])
    fleet.decide(0)
    for name, deadline in (("patient", 70), ("urgent", 62)):
        fleet.add_task(lm.Task(name, 2, place="dock", value=100 - name.startswith("u"), deadline=deadline), 60)
    assert [row["task"] for row in fleet.plan(60)] == ["urgent", "patient"]


class Deeper(Pricer):
    def forward(self, features):
        return super().forward(features).tanh()


class Plain(torch.nn.Linear):
    def __init__(self, config):
        super().__init__(len(Pair), len(Usage))


class Calmer(Pricer):
    def __init__(self, config):
        super().__init__(config)
        torch.nn.init.constant_(self.direct, 0.01)


def test_a_network_that_would_train_as_one_map_and_plan_as_another_is_refused_by_name():
    with pytest.raises(lm.InputError, match="Deeper has its own forward"):
        lm.PlannerModule(f"{__name__}:Deeper")
    with pytest.raises(lm.InputError, match="Plain has its own forward"):
        lm.Fleet(method="learned", model=lm.PlannerModule(f"{__name__}:Plain", objective="pricing"))
    assert (price_weights(lm.PlannerModule(f"{__name__}:Calmer").model.scorer).direct == np.float32(0.01)).all()


@pytest.mark.parametrize("team_size", [1, 2])
def test_at_half_load_no_cheap_task_is_turned_away_for_great_ones_that_leave_room_for_it(team_size):
    times = range(1, 121, 4)
    day = lm.SchedulingProblem(
        np.full((len(times), 3 * team_size), 6),
        releases=[{"task": task, "time": time} for task, time in enumerate(times)],
        deadlines=[{"task": task, "time": time + 12} for task, time in enumerate(times)],
        values=[{"task": task, "value": 1 if task % 3 else 1000} for task in range(len(times))],
        team_size=[team_size] * len(times),
    )
    assert lm.simulate(day).dropped == ()


def test_the_least_load_of_waves_counts_the_lull_in_which_each_is_worked_off():
    loads = []
    fleet = lm.Fleet([lm.Robot("r")], lm.Policy(lambda situation: loads.append(situation.least_load()) or []))
    fleet.decide(0)
    for now in (60, 120, 180):
        for number in range(30):
            fleet.add_task(lm.Task(f"{now} {number}", 1, value=1, deadline=now + 60), now)
        fleet.decide(now)
    assert loads[-1] == approx(0.5)


@pytest.mark.parametrize(("shift_end", "deadline"), [(101, None), (None, 101)])
def test_a_first_burst_is_a_light_load_if_most_of_it_can_wait_for_long(shift_end, deadline):
    loads = []
    policy = lm.Policy(lambda situation: loads.append(situation.least_load()) or [])
    fleet = lm.Fleet([lm.Robot("r", shift_end=shift_end)], policy)
    fleet.decide(0)
    for number in range(30):
        fleet.add_task(lm.Task(str(number), 1, value=1, deadline=deadline if number else 5), 1 + number / 10)
    fleet.decide(4)
    assert loads[-1] == approx(30 / 100, rel=0.3)
