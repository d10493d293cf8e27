"""The certified upper bound: tangents first, and from them a price for every attempt.

On a dense problem the steps are taken on a core of promising pairs. Now and then all pairs are priced, which gives a
bound that holds and brings the pairs that were missed into the core.
"""

from dataclasses import dataclass, replace

import numpy as np

from lightning_magnet.assignment.problem import CERTAIN
from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.lagrangian.decomposition import Subproblems
from lightning_magnet.assignment.solvers.lagrangian.opportunity import opportunity_costs, prices_between
from lightning_magnet.assignment.solvers.lagrangian.subgradient import StepSizes, Team
from lightning_magnet.assignment.solvers.lagrangian.tangent_bound import tangent_bound
from lightning_magnet.assignment.solvers.prices import Prices, first_attempts
from lightning_magnet.assignment.solvers.proof import is_proved
from lightning_magnet.assignment.solvers.shortlist import mark_best
from lightning_magnet.assignment.solvers.tangents import Tangents, credit
from lightning_magnet.assignment.solvers.work import affords
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline

_TANGENT_STEPS = StepSizes(number=90, first=0.2, last=0.007, work=8_000_000)
_USUAL_COVERAGE = 3.0
_USUAL_PAIRS = 250  # fewer need fewer steps
_MANY_AGENTS = 3000  # more get fewer
_LEAST_STEP_SCALE = 0.4
_ONE_STEP = _TANGENT_STEPS._replace(number=1)
_LEVEL_STEP_PER_GAP = 0.2  # the first step from tangents of one slope, in units of the gap's share of all that is paid
_PRICE_STEPS = 100
_PRICE_WORK = 20_000_000
_STEP_PER_GAP = 6.0  # the first step on the prices, in units of the gap's share of all that is paid
_LARGEST_STEP = 0.08
_LARGEST_STEP_AT_ONE_COST = 0.25  # where tangents give a poor start
_STEP_PER_MISSED = 0.14  # where costs differ, at most this times the missed reward's share of all that is paid
_STEP_RANGE = 30  # from the first step to the last
# On a core, long steps leave the other pairs' prices behind, and short ones cannot price the pairs that join late.
_CORE_NARROWING = 2.5
_TOWARDS_COSTS = 0.25
_ROUNDS = 3  # of steps on the core, each followed by a look at all pairs
_ROUND_PER_LOOK = 1.4  # a round is worth its look only if it can last so many times as long
_DENSE = 4  # pairs for each agent, task and attempt, past which a core pays
_LARGEST_CORE = 0.25  # of the pairs. Past it, steps on the prices of all cost little more, and miss none
_PER_AGENT = 12  # pairs that join the core in a round
_PER_TASK = 5
# Where attempts are many, each is small beside its task's effort. Tangents are then tight, and bundles too many.
_MOST_ATTEMPTS_PER_TASK = 16
_MOST_PRICES_PER_PAIR = 16
_MOST_PRICES = 50_000_000
# What cannot be interrupted.
_CORE_SECONDS_PER_PAIR = 1e-7
_SECONDS_PER_PRICE = 6e-8


@dataclass(frozen=True, kw_only=True)
class Bound:
    value: float
    attempts: IntArray  # (pairs,) the best plan that the agents' bundles happened to make
    tangents: Tangents
    tangent_total: float  # the bound at those tangents
    core: IntArray  # the pairs that are worth searching
    usage: FloatArray | None = None  # (core,) how often each was sold or bought, if attempts were priced
    prices: Prices | None = None  # of all pairs


def reachable_reward(graph: PairGraph) -> float:
    """The simplest bound: the reward of every task that some agent can attempt."""
    reachable = np.zeros(len(graph.reward), np.bool_)
    reachable[graph.task] = True
    return float(graph.reward[reachable].sum())


def upper_bound(graph: PairGraph, start: IntArray, deadline: Deadline, threads: int, step_scale: float = 1.0) -> Bound:
    """`step_scale` multiplies the number of steps. It stops early if the plan `start` is proved."""
    team = Team(graph, threads)
    if step_scale <= 1:
        for_size = min(len(start) / _USUAL_PAIRS, _MANY_AGENTS / graph.agents, 1.0)
        step_scale *= max(for_size, _LEAST_STEP_SCALE)
    attempts = int(graph.most_attempts().sum())
    dense = len(start) > _DENSE * (graph.agents + len(graph.reward) + attempts)
    prices = int(graph.limit.sum())
    priced = attempts <= _MOST_ATTEMPTS_PER_TASK * len(graph.reward)
    priced &= prices <= min(_MOST_PRICES_PER_PAIR * len(start), _MOST_PRICES)
    # The more effort a task gets, the more a small error in its price costs beside the reward that it misses.
    depth = min(max(float(np.median(graph.coverage(start))) / _USUAL_COVERAGE, 1.0), 2.0) if dense else 1.0
    steps = _TANGENT_STEPS._replace(number=int(_TANGENT_STEPS.number * depth**2 * step_scale))
    for_tangents = deadline.share(0.4 if priced else 1.0)
    if dense and affords(for_tangents, 2 * _ROUNDS * _CORE_SECONDS_PER_PAIR * len(start)):
        bound = _by_tangents_on_a_core(graph, team, start, steps, for_tangents)
    else:
        bound = _by_tangents(graph, team, start, steps, deadline if dense else for_tangents)
    bound = replace(bound, value=min(bound.value, reachable_reward(graph)))
    deadline.monitor.bounded(bound.value)
    start = max(start, bound.attempts, key=graph.value)
    if not priced or bound.tangent_total == np.inf or is_proved(graph, graph.value(start), bound.value):
        return bound
    if not affords(deadline, 4 * _SECONDS_PER_PRICE * prices):
        return bound
    first = _prices_around(graph, team, bound, bound.tangents, deadline)
    return improve_prices(Subproblems(graph, team), bound, first, start, step_scale, deadline)


def _first_point(graph: PairGraph, start: IntArray) -> FloatArray:
    return np.minimum(0.9 * graph.coverage(start), CERTAIN)


def _level_point(graph: PairGraph, attempts: IntArray) -> FloatArray:
    """The plan's whole effort, shared out so that every task that gets any misses the same reward."""
    log_reward = np.log(np.maximum(graph.reward, 1e-300))
    ordered = -np.sort(-log_reward)
    levels = (np.cumsum(ordered) - graph.coverage(attempts).sum()) / np.arange(1, len(ordered) + 1)
    return np.clip(log_reward - levels.max(), 0, CERTAIN)


def _level_start(
    graph: PairGraph, team: Team, start: IntArray, steps: StepSizes, deadline: Deadline
) -> tuple[Tangents, StepSizes]:
    """Tangents of one slope and small steps, unless the tangents at the plan `start` give a better bound.

    Where every task gets several attempts and has many agents to choose from, effort has nearly one price.
    """
    at_plan = tangent_bound(graph, team, _first_point(graph, start), start, _ONE_STEP, deadline)
    # Agents that choose freely make more effort than the first plan does.
    chosen = tangent_bound(graph, team, _level_point(graph, start), start, _ONE_STEP, deadline).attempts
    level = tangent_bound(graph, team, _level_point(graph, chosen), start, _ONE_STEP, deadline)
    if level.total >= min(at_plan.total, reachable_reward(graph)):
        return at_plan.tangents, steps
    gap = max(level.total - graph.value(start), 1e-300)
    paid = float(level.tangents.slope @ level.tangents.point)
    size = min(_LEVEL_STEP_PER_GAP * gap / max(paid, gap), steps.first)
    return level.tangents, steps._replace(number=steps.number // 2, first=size, last=size / _STEP_RANGE)


def _by_tangents(graph: PairGraph, team: Team, start: IntArray, steps: StepSizes, deadline: Deadline) -> Bound:
    total, tangents, attempts = tangent_bound(graph, team, _first_point(graph, start), start, steps, deadline)
    return Bound(value=total, attempts=attempts, tangents=tangents, tangent_total=total, core=np.arange(len(start)))


def _by_tangents_on_a_core(
    graph: PairGraph, team: Team, start: IntArray, steps: StepSizes, deadline: Deadline
) -> Bound:
    in_core = start > 0
    _mark_promising(graph, graph.effort / (graph.cost * graph.capacity[graph.agent]), in_core)
    tangents = Tangents.at(graph.reward, _first_point(graph, start))
    if np.median(tangents.point) > _USUAL_COVERAGE and not graph.has_one_cost().all():
        core = np.flatnonzero(in_core)
        tangents, steps = _level_start(graph.subset(core), team, start[core], steps, deadline)
    _mark_promising(graph, _first_credits(graph, tangents) / graph.cost, in_core, per_task=0)
    best = Bound(value=np.inf, attempts=start, tangents=tangents, tangent_total=np.inf, core=np.flatnonzero(in_core))
    plan = start
    for number in range(_ROUNDS):
        core = np.flatnonzero(in_core)
        known = graph.subset(core)
        share = deadline.share(0.5 / (_ROUNDS - number))
        _, tangents, found = tangent_bound(known, team, tangents.point, start[core], steps.part(number, _ROUNDS), share)
        plan = graph.spread(core, found)
        total, _, wanted = tangent_bound(graph, team, tangents.point, plan, _ONE_STEP, deadline)
        if total < best.value:
            best = replace(best, value=total, tangents=tangents, tangent_total=total)
            deadline.monitor.bounded(total)
        in_core |= wanted > 0
        if is_proved(graph, graph.value(start), total) or not affords(deadline, _CORE_SECONDS_PER_PAIR * len(start)):
            break
        costs = opportunity_costs(graph, known, team, tangents, np.arange(len(start) + 1), deadline)
        # An attempt that fits in spare capacity displaces nothing, and those are told apart by credit per cost.
        costs += 0.05 * graph.cost * (np.maximum.reduceat(np.append(costs, 0), graph.first[:-1]) + 1e-300)[graph.agent]
        _mark_promising(graph, _first_credits(graph, tangents) / costs, in_core)
    return replace(best, attempts=plan, core=np.flatnonzero(in_core))


def _first_credits(graph: PairGraph, tangents: Tangents) -> FloatArray:
    return credit(graph, tangents, np.arange(len(graph.task)), np.ones(len(graph.task), np.int64))


def _mark_promising(graph: PairGraph, score: FloatArray, marked: BoolArray, per_task: int = _PER_TASK) -> None:
    mark_best(graph.agent, score, _PER_AGENT + graph.most_attempts(), marked)
    if per_task:
        mark_best(graph.task, score, np.full(len(graph.reward), per_task), marked)


def _prices_around(graph: PairGraph, team: Team, bound: Bound, paid: Tangents | Prices, deadline: Deadline) -> Prices:
    """Prices for all pairs, at which those outside the core should not be wanted if the core is `paid` so."""
    first = first_attempts(graph)
    costs = opportunity_costs(graph, graph.subset(bound.core), team, paid, first, deadline)
    return prices_between(graph, bound.tangents, Prices(first, costs), _TOWARDS_COSTS)


def price_steps(graph: PairGraph, prices: Prices, total: float, start: IntArray, step_scale: float) -> StepSizes:
    """The steps for a descent from `prices`, at which the bound is about `total`."""
    used = np.flatnonzero(start)
    gap = max(total - graph.value(start), 1e-300)
    paid = max(prices.totals(used, start[used]).sum(), gap)
    number = int(_PRICE_STEPS * step_scale)
    largest = _LARGEST_STEP_AT_ONE_COST
    if not graph.has_one_cost().all():
        step_scale = min(step_scale, 1.0)  # a longer descent gains from going further, and not from finer steps
        missed = float(graph.reward.sum()) - graph.value(start)
        largest = min(_LARGEST_STEP, _STEP_PER_MISSED * max(missed, gap) / paid / step_scale**0.5)
    size = min(_STEP_PER_GAP * gap / paid, largest)
    last = size / _STEP_RANGE / step_scale**0.7
    return StepSizes(number=number, first=size, last=last, work=_PRICE_WORK)


def improve_prices(
    subproblems: Subproblems, bound: Bound, prices: Prices, start: IntArray, step_scale: float, deadline: Deadline
) -> Bound:
    """Descend from `prices`, at which the bound is about `bound.value`. They are changed."""
    graph = subproblems.graph
    steps = price_steps(graph, prices, bound.value, start, step_scale)
    if len(bound.core) >= _LARGEST_CORE * len(start):
        total, prices, attempts, usage = subproblems.descend(prices, start, steps, deadline)
        deadline.monitor.bounded(total)
        bound = replace(bound, core=np.arange(len(start)), usage=usage)
        return replace(bound, value=min(bound.value, total), attempts=attempts, prices=prices)
    core = bound.core
    least_total = np.inf
    if not graph.has_one_cost().all():
        steps = steps._replace(first=steps.first / _CORE_NARROWING, last=steps.last * _CORE_NARROWING)
    look = 3 * _SECONDS_PER_PRICE * len(prices.price)  # the seconds for a look at all pairs, until one is timed
    rounds = int(np.clip(deadline.remaining / (_ROUND_PER_LOOK * look), 1, _ROUNDS))
    for number in range(rounds):
        share = deadline.less((rounds - number) * look).share(0.9 / (rounds - number))
        on_core = Subproblems(graph.subset(core), subproblems.team)
        found = on_core.descend(prices.select(core), start[core], steps.part(number, rounds), share)
        bound = replace(bound, attempts=graph.spread(core, found.attempts), core=core, usage=found.usage)
        look_began = deadline.elapsed
        prices = _prices_around(graph, subproblems.team, bound, found.prices, deadline)
        prices.price[prices.positions(core)] = found.prices.price
        solutions = subproblems.solve(prices, bound.attempts, deadline)
        look = deadline.elapsed - look_began
        if solutions.total < least_total:
            least_total = solutions.total
            bound = replace(bound, value=min(bound.value, least_total), prices=prices)
            deadline.monitor.bounded(bound.value)
        if not affords(deadline, look):
            break
        core = np.union1d(core, np.flatnonzero(solutions.sold | solutions.bought))
    return bound
