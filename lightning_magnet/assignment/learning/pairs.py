"""What magnet-plus sees: the pairs still open in a batch of problems, as flat, unit-free tensors."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from lightning_magnet.assignment.solvers.graph import BUDGET, PairGraph
from lightning_magnet.assignment.solvers.shortlist import mark_best
from lightning_magnet.core.arrays import FloatArray, IntArray

LEVELS = 4  # a logit each for "at least 1 more attempt" up to "at least LEVELS more"


def join(graphs: Sequence[PairGraph]) -> PairGraph:
    """Several problems as one graph of unconnected parts, which needs no padding."""
    agents = np.cumsum([0] + [graph.agents for graph in graphs])
    tasks = np.cumsum([0] + [len(graph.reward) for graph in graphs])
    shifted = [g._replace(agent=g.agent + a, task=g.task + t) for g, a, t in zip(graphs, agents, tasks)]
    columns: Any = map(np.concatenate, zip(*shifted))
    joined = PairGraph(*columns)
    return joined._replace(first=np.searchsorted(joined.agent, np.arange(agents[-1] + 1)))


def _promising(graph: PairGraph, source: IntArray, log_gain: FloatArray, candidates: int) -> IntArray:
    """The positions in `source` of each agent's best pairs by gain and by effort, and each task's, per cost."""
    agent = graph.agent[source]
    cost = graph.cost[source] * graph.capacity[agent]
    effort_per_cost = graph.effort[source] / cost
    per_agent = np.maximum(candidates, 2 * graph.most_attempts())
    marked = np.zeros(len(source), np.bool_)
    mark_best(agent, log_gain - np.log(cost), per_agent, marked)
    mark_best(agent, effort_per_cost, per_agent, marked)
    mark_best(graph.task[source], effort_per_cost, np.full(len(graph.reward), candidates), marked)
    return np.flatnonzero(marked)


class OpenPairs(NamedTuple):
    """Sorted by agent and then cost. Once some attempts are made, what is left is a problem of the same kind."""

    source: Tensor  # (pairs,) the index in the graph
    agent: Tensor  # (pairs,)
    task: Tensor  # (pairs,)
    chance: Tensor  # (pairs,)
    cost: Tensor  # (pairs,) as a share of the agent's unspent capacity
    log_gain: Tensor  # (pairs,) of one attempt, if no one else made any
    allowed: Tensor  # (pairs, LEVELS) whether so many more attempts fit
    agents: int
    tasks: int

    @classmethod
    def of(cls, graph: PairGraph, attempts: IntArray, candidates: int | None = None) -> "OpenPairs":
        """With `candidates`, only so many of the most promising pairs of each agent and task."""
        share = graph.cost / np.maximum(BUDGET - graph.load(attempts), 1e-300)[graph.agent]
        source = np.flatnonzero((share <= 1) & (attempts < graph.limit))
        task = graph.task[source]
        log_gain = np.log(graph.reward[task]) + np.log(graph.probability[source]) - graph.coverage(attempts)[task]
        kept = np.arange(len(source)) if candidates is None else _promising(graph, source, log_gain, candidates)
        kept = kept[np.argsort(2 * graph.agent[source[kept]] + share[source[kept]], kind="stable")]
        source = source[kept]
        log_gain = log_gain[kept]
        share = share[source]
        agent = graph.agent[source]
        # Only ratios within an agent's row matter, so its best is taken off here, before float32 rounds.
        best = np.full(graph.agents, -np.inf)
        np.maximum.at(best, agent, log_gain)
        room = np.minimum(1 / share, (graph.limit - attempts)[source])
        return cls(
            source=torch.from_numpy(source),
            agent=torch.from_numpy(agent),
            task=torch.from_numpy(graph.task[source]),
            chance=torch.from_numpy(graph.probability[source]).float(),
            cost=torch.from_numpy(share).float(),
            log_gain=torch.from_numpy(log_gain - best[agent]).float(),
            allowed=torch.from_numpy(np.arange(1, LEVELS + 1) <= room[:, None]),
            agents=graph.agents,
            tasks=len(graph.reward),
        )

    def _each_tensor(self, change: Callable[[Tensor], Tensor]) -> "OpenPairs":
        return OpenPairs(*(change(field) if isinstance(field, Tensor) else field for field in self))  # type: ignore[arg-type]

    def to(self, device: torch.device, non_blocking: bool = False) -> "OpenPairs":
        return (
            self if device.type == "cpu" else self._each_tensor(lambda each: each.to(device, non_blocking=non_blocking))
        )

    def select(self, kept: Tensor) -> "OpenPairs":
        return self._each_tensor(lambda each: each[kept])

    def agent_sum(self, values: Tensor) -> Tensor:
        return values.new_zeros(self.agents, *values.shape[1:]).index_add_(0, self.agent, values)

    def task_sum(self, values: Tensor) -> Tensor:
        return values.new_zeros(self.tasks, *values.shape[1:]).index_add_(0, self.task, values)

    def over_agent(self, values: Tensor) -> Tensor:
        """For each pair, the sum of `values` over its agent's pairs."""
        return self.agent_sum(values).index_select(0, self.agent)

    def over_task(self, values: Tensor) -> Tensor:
        return self.task_sum(values).index_select(0, self.task)

    def best_of_agent(self, values: Tensor) -> Tensor:
        """For each pair, the largest of `values` among its agent's pairs."""
        return _best_of_group(values, self.agent, self.agents)

    def best_of_task(self, values: Tensor) -> Tensor:
        return _best_of_group(values, self.task, self.tasks)

    def dearest_partner(self) -> tuple[Tensor, Tensor]:
        """For each pair, its agent's dearest pair that still fits beside it, and whether there is one."""
        row, cost = 2 * self.agent.double(), self.cost.double()
        partner = (torch.searchsorted(row + cost, row + 1 - cost + 1e-6) - 1).clamp(min=0)
        return partner, (self.agent[partner] == self.agent) & (cost + cost[partner] <= 1 + 1e-6)


def _best_of_group(values: Tensor, group: Tensor, groups: int) -> Tensor:
    return values.new_full((groups,), -torch.inf).scatter_reduce_(0, group, values, "amax").index_select(0, group)
