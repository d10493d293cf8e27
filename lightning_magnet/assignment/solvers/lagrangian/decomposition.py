"""The tight bound: a Lagrangian decomposition, with a price for every attempt.

Each agent sells its most valuable bundle of attempts, and each task buys its most profitable one, with no regard for
the others. In a plan the payments cancel, so at any prices the agents' incomes and the tasks' profits add up to a
bound. Subgradient steps raise the price of what is bought and not sold, and lower that of what is sold and not bought.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.solvers.graph import PairGraph
from lightning_magnet.assignment.solvers.lagrangian.pareto import renew_bundle
from lightning_magnet.assignment.solvers.lagrangian.pricing import (
    BUNDLES,
    ENTRIES,
    MOST_PAIRS,
    Bundles,
    PricingScratch,
    search_bundles,
)
from lightning_magnet.assignment.solvers.lagrangian.subgradient import (
    AVERAGING,
    StepSizes,
    Team,
    ThreadShare,
    own_range,
)
from lightning_magnet.assignment.solvers.lagrangian.tangent_bound import Record, keep_best
from lightning_magnet.assignment.solvers.prices import Prices, total_price
from lightning_magnet.assignment.solvers.proof import is_proved
from lightning_magnet.assignment.solvers.tangents import Tangents
from lightning_magnet.assignment.solvers.work import exhausted
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import inlined, kernel

# Of one task's search, in a descent and where prices are tried once.
_QUICK_SEARCH = 400
_FULL_SEARCH = 200_000
_STEPS_SHARE = 0.85  # of a descent's time. The rest is for a full search at its mean prices
_MOMENTUM = 0.7
_TOGETHER = 0.7  # how far all the prices of an agent or a task move together, against an attempt's own move
_MEMORY = 0.95  # of the usage, from one step to the next


class SubproblemSolutions(NamedTuple):
    """What is sold and bought at some prices."""

    prices: Prices
    sold: IntArray  # (pairs,)
    bought: IntArray  # (pairs,)
    income: FloatArray  # (agents,) a limit on each one's
    profit: FloatArray  # (tasks,) likewise
    surplus: FloatArray  # (tasks,) the profit of what is bought, which is less only if its search was cut short
    collected: FloatArray  # (tasks,) the expected reward of what is sold
    task_direction: FloatArray  # (tasks,) the smoothed subgradient of all its prices together

    @property
    def total(self) -> float:
        """The bound, which is infinite if time ran out."""
        return float(self.income.sum() + self.profit.sum())


class Decomposed(NamedTuple):
    total: float
    prices: Prices
    attempts: IntArray  # (pairs,) the best plan that the agents' bundles happened to make, or else the start
    usage: FloatArray  # (pairs,) how often each was sold or bought in the last steps, from 0 to 1


class _Descent(NamedTuple):
    solutions: SubproblemSolutions
    direction: FloatArray  # (attempts,) the smoothed subgradient
    agent_direction: FloatArray  # (agents,)
    usage: FloatArray  # (pairs,)
    mean_price: FloatArray  # (attempts,) over the last steps
    best: Record


class Subproblems:
    """A graph's agents and tasks, ready to choose their bundles at any prices."""

    def __init__(self, graph: PairGraph, team: Team) -> None:
        self.graph = graph
        self.team = team
        by_task = graph.by_task()
        self.pricers = [PricingScratch.sized(graph, by_task, share.knapsack.work) for share in team.shares]
        self._found = [Bundles.sized(1, MOST_PAIRS) for _ in team.shares]

    def _open(self, prices: Prices, start: IntArray) -> SubproblemSolutions:
        tasks = len(self.graph.reward)
        return SubproblemSolutions(
            prices=prices,
            sold=start.copy(),
            bought=start.copy(),
            income=np.full(self.graph.agents, np.inf),
            profit=np.full(tasks, np.inf),
            surplus=np.zeros(tasks),
            collected=np.zeros(tasks),
            task_direction=np.zeros(tasks),
        )

    def _trade(self, solutions: SubproblemSolutions, max_steps: int) -> None:
        graph = self.graph
        self.team.each(lambda share: _solve_agents(graph, share.at(solutions.prices), Tangents.none(), solutions))
        self.team.each(
            lambda share: _solve_tasks(
                graph, share, self.pricers[share.part], self._found[share.part], solutions, max_steps
            )
        )

    def solve(self, prices: Prices, start: IntArray, deadline: Deadline) -> SubproblemSolutions:
        """Everyone's best bundle. It is found sooner if the plan `start` is close to it."""
        solutions = self._open(prices, start)
        self.team.run(lambda: self._trade(solutions, _FULL_SEARCH), deadline)
        return solutions

    def descend(self, prices: Prices, start: IntArray, steps: StepSizes, deadline: Deadline) -> Decomposed:
        """Descend from `prices`, which are changed, or until the plan `start` is proved."""
        graph = self.graph
        team = self.team
        value = graph.value(start)
        descent = _Descent(
            solutions=self._open(prices, start),
            direction=np.zeros(len(prices.price)),
            agent_direction=np.zeros(graph.agents),
            usage=np.zeros(len(start)),
            mean_price=prices.price.copy(),
            best=Record.starting(prices.price, start),
        )
        best = descent.best

        def step(sizes: FloatArray, max_steps: int = _QUICK_SEARCH) -> bool:
            if len(team.shares) == 1:
                share = team.shares[0].at(prices)
                _descend(graph, share, Tangents.none(), self.pricers[0], self._found[0], descent, sizes, max_steps)
            else:
                self._trade(descent.solutions, max_steps)
                _note_best(graph, descent)
                team.each(lambda share: _move_prices(graph, share, descent, sizes[0]))
            return is_proved(graph, max(value, best.value[0]), best.total[0])

        steps.take(graph, team, step, deadline.share(_STEPS_SHARE))
        if not deadline.passed:
            prices.price[:] = descent.mean_price
            team.run(lambda: step(np.zeros(1), _FULL_SEARCH), deadline)
        return Decomposed(float(best.total[0]), prices._replace(price=best.prices), best.attempts, descent.usage)


@kernel
def _solve_agents(graph: PairGraph, share: ThreadShare, unused: Tangents, solutions: SubproblemSolutions) -> None:
    for agent in own_range(share, len(graph.capacity)):
        solutions.income[agent] = renew_bundle(graph, unused, share.knapsack, share.labels, agent, solutions.sold)
        if solutions.income[agent] == np.inf:
            return


@inlined
def _smoothed(direction: float, bought: float, sold: float) -> float:
    return _MOMENTUM * direction + (1 - _MOMENTUM) * (bought - sold) / max(bought, sold, 1e-300)


@kernel
def _solve_tasks(
    graph: PairGraph,
    share: ThreadShare,
    pricer: PricingScratch,
    found: Bundles,
    solutions: SubproblemSolutions,
    max_steps: int,
) -> None:
    by_task = pricer.by_task
    for task in own_range(share, len(graph.reward)):
        if exhausted(pricer.work):
            solutions.profit[task] = np.inf
            return
        bought_effort = bought_price = sold_effort = sold_price = 0.0
        for at in range(by_task.first[task], by_task.first[task + 1]):
            pair = by_task.pair[at]
            if solutions.bought[pair] | solutions.sold[pair]:
                bought_effort += solutions.bought[pair] * graph.effort[pair]
                bought_price += total_price(solutions.prices, pair, solutions.bought[pair])
                sold_effort += solutions.sold[pair] * graph.effort[pair]
                sold_price += total_price(solutions.prices, pair, solutions.sold[pair])
        held = -graph.reward[task] * np.expm1(-bought_effort) - bought_price
        found.sizes[BUNDLES] = found.sizes[ENTRIES] = 0
        profit = search_bundles(graph, solutions.prices, pricer, task, max(held, 0.0), 0.0, max_steps, found)[0]
        if found.sizes[BUNDLES] or held < 0:
            bought_effort = bought_price = 0.0
            for at in range(by_task.first[task], by_task.first[task + 1]):
                solutions.bought[by_task.pair[at]] = 0
            for at in range(found.sizes[ENTRIES]):
                solutions.bought[found.pair[at]] = found.attempts[at]
                bought_effort += found.attempts[at] * graph.effort[found.pair[at]]
                bought_price += total_price(solutions.prices, found.pair[at], found.attempts[at])
        solutions.profit[task] = profit
        solutions.surplus[task] = -graph.reward[task] * np.expm1(-bought_effort) - bought_price
        solutions.collected[task] = -graph.reward[task] * np.expm1(-sold_effort)
        solutions.task_direction[task] = _smoothed(solutions.task_direction[task], bought_price, sold_price)


@kernel
def _note_best(graph: PairGraph, descent: _Descent) -> None:
    solutions = descent.solutions
    total = value = 0.0
    for income in solutions.income:
        total += income
    for task in range(len(graph.reward)):
        total += solutions.profit[task]
        value += solutions.collected[task]
    if total < np.inf:
        keep_best(graph, descent.best, total, solutions.prices.price, value, solutions.sold)


@kernel
def _move_prices(graph: PairGraph, share: ThreadShare, descent: _Descent, size: float) -> None:
    solutions = descent.solutions
    price = solutions.prices.price
    for agent in own_range(share, len(graph.capacity)):
        bought_price = 0.0
        for pair in range(graph.first[agent], graph.first[agent + 1]):
            bought_price += total_price(solutions.prices, pair, solutions.bought[pair])
        descent.agent_direction[agent] = _smoothed(
            descent.agent_direction[agent], bought_price, solutions.income[agent]
        )
        for pair in range(graph.first[agent], graph.first[agent + 1]):
            used = 0.5 * (solutions.bought[pair] > 0) + 0.5 * (solutions.sold[pair] > 0)
            descent.usage[pair] = _MEMORY * descent.usage[pair] + (1 - _MEMORY) * used
            together = _TOGETHER * (descent.agent_direction[agent] + solutions.task_direction[graph.task[pair]])
            first = solutions.prices.first[pair]
            for at in range(first, solutions.prices.first[pair + 1]):
                wanted = int(solutions.bought[pair] > at - first) - int(solutions.sold[pair] > at - first)
                descent.direction[at] = _MOMENTUM * descent.direction[at] + (1 - _MOMENTUM) * wanted
                price[at] *= 1 + size * (descent.direction[at] + together)
                descent.mean_price[at] += AVERAGING * (price[at] - descent.mean_price[at])


@kernel
def _descend(
    graph: PairGraph,
    share: ThreadShare,
    unused: Tangents,
    pricer: PricingScratch,
    found: Bundles,
    descent: _Descent,
    sizes: FloatArray,
    max_steps: int,
) -> None:
    for size in sizes:
        _solve_agents(graph, share, unused, descent.solutions)
        _solve_tasks(graph, share, pricer, found, descent.solutions, max_steps)
        _note_best(graph, descent)
        _move_prices(graph, share, descent, size)
