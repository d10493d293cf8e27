"""ScheduleNet's heterogeneous graph of a partial schedule, for one robot's choice among some tasks."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.scheduling.data.conflicts import task_sites
from lightning_magnet.scheduling.learning.schedulenet.temporal import TemporalNetwork
from lightning_magnet.scheduling.problem import SchedulingProblem

FEATURES = {"task": 6, "location": 1, "robot": 1, "state": 4, "value": 1}
RELATIONS = (
    ("task", "temporal", "task"),
    ("task", "located_in", "location"),
    ("location", "near", "location"),
    ("task", "assigned_to", "robot"),
    ("task", "takes_time", "robot"),
    ("robot", "uses_time", "task"),
    ("robot", "communicates", "robot"),
    *((source, "in", "state") for source in ("task", "location", "robot", "state")),
    *((source, "to", "value") for source in ("task", "robot", "state", "value")),
    ("task", "near", "task"),  # only with `near_edges`
)
GRAPH_SETTINGS = ("near_edges", "duration_edges")

Relation = tuple[str, str, str]  # the source's type, a name, and the target's type


def relations_of(config: ModelConfig) -> tuple[Relation, ...]:
    return RELATIONS if config.near_edges else RELATIONS[:-1]


class GraphState(NamedTuple):
    features: list[FloatArray]  # per node type, (nodes, its features)
    edges: IntArray  # (3, edges) relation, source and target, each end numbered within its type
    weights: FloatArray  # (edges,) 0 in the relations that have none


class StateBuilder:
    """Holds what stays the same through one problem's rollout."""

    def __init__(self, problem: SchedulingProblem, config: ModelConfig) -> None:
        limits.require_at_most(problem.shape[0], limits.SCHEDULENET_TASKS, "tasks for ScheduleNet")
        self.problem = problem
        self.config = config
        able = problem.duration < np.inf
        self.able = np.nonzero(able)
        # The mean duration is the unit of time, so that the same problem in other units gives the same graph.
        self.unit = float(problem.duration[able].sum() / max(1, able.sum())) or 1.0
        self.statistics = _statistics(problem.duration / self.unit)
        _, examples, self.site = np.unique(task_sites(problem)[0], return_index=True, return_inverse=True)
        near = np.array([problem.near(task, examples) for task in examples])
        self.near = np.nonzero(near | np.eye(len(examples), dtype=bool))
        self.neighbours = near[np.ix_(self.site, self.site)] & ~np.eye(len(self.site), dtype=bool)
        self.crowd = np.bincount(self.site)[:, None] / problem.shape[0] * len(examples)

    def state(self, network: TemporalNetwork, robot: int, candidates: IntArray) -> GraphState:
        tasks, robots = self.problem.shape
        sites = len(self.crowd)
        placed = network.robot >= 0
        done = np.flatnonzero(placed)
        each_task = np.arange(tasks)
        value = np.arange(len(candidates))
        # A placed task has just the one duration.
        statistics = self.statistics.copy()
        statistics[done] = np.outer(self.problem.duration[done, network.robot[done]] / self.unit, [1, 0, 1, 0])
        task_features = np.column_stack([placed, ~placed, statistics])
        features = [
            np.vstack([task_features, np.eye(1, FEATURES["task"])]),  # time zero is a placed task of no length
            self.crowd,
            np.bincount(network.robot[done], minlength=robots)[:, None] * robots / tasks,
            np.array([[np.log(tasks) / 3, len(done) / tasks, np.log(robots), np.log(sites) / 2]]),
            np.zeros((len(candidates), 1)),
        ]
        starts = np.append(each_task, network.zero)
        apart = network.distance[np.ix_(starts, starts)].ravel() / self.unit
        duration = self.problem.duration[self.able] / self.unit
        taken = self.problem.duration[candidates, robot] / self.unit if self.config.duration_edges else 0
        relations: list[tuple[ArrayLike, ...]] = [
            (*np.divmod(np.arange(len(apart)), len(starts)), np.arcsinh(apart)),
            (each_task, self.site, 0),
            (*self.near, 0),
            (done, network.robot[done], 0),
            (*self.able, duration),
            (*self.able[::-1], duration),
            (*np.divmod(np.arange(robots * robots), robots), 0),
            *((np.arange(count), 0, 0) for count in (tasks, sites, robots, 1)),
            (candidates, value, taken),
            *((source, value, 0) for source in (robot, 0, value)),
        ]
        if self.config.near_edges:
            relations.append(self._near_edges(network))
        ends = np.cumsum([0] + [max(np.size(source), np.size(target)) for source, target, _ in relations])
        edges = np.empty((3, ends[-1]), np.int64)
        weights = np.empty(ends[-1])
        for kind, (source, target, weight) in enumerate(relations):
            part = slice(ends[kind], ends[kind + 1])
            for row, values in enumerate((kind, source, target)):
                edges[row, part] = values
            weights[part] = weight
        return GraphState(features, edges, weights)

    def _near_edges(self, network: TemporalNetwork) -> tuple[IntArray, IntArray, FloatArray]:
        """Each carries the most that its source can start after its target ends, which is negative if it must lead."""
        unplaced = network.robot < 0
        source, target = np.nonzero(self.neighbours & unplaced[:, None] & unplaced)
        return source, target, np.arcsinh(network.distance[network.tasks + target, source] / self.unit)


def _statistics(duration: FloatArray) -> FloatArray:
    """Each task's least duration, its range, its mean and its deviation, over the robots that can do it."""
    able = duration < np.inf
    count = np.maximum(1, able.sum(1))
    most = duration.max(1, where=able, initial=0)
    least = np.minimum(most, duration.min(1, initial=np.inf))
    mean = duration.sum(1, where=able) / count
    deviation = np.sqrt(np.square(duration - mean[:, None]).sum(1, where=able) / count)
    return np.column_stack([least, most - least, mean, deviation])


_SOURCE_TYPE, _TARGET_TYPE = (
    np.array([list(FEATURES).index(relation[end]) for relation in RELATIONS]) for end in (0, 2)
)


class StateGraph(NamedTuple):
    """A batch of states as one graph, with each end of an edge numbered among all nodes of its type."""

    features: list[Tensor]
    relation: Tensor  # (edges,)
    source: Tensor  # (edges,)
    target: Tensor  # (edges,)
    weight: Tensor  # (edges,)

    @classmethod
    def of(cls, states: Sequence[GraphState], device: torch.device | None = None) -> "StateGraph":
        counts = np.array([[len(nodes) for nodes in state.features] for state in states])
        before = np.cumsum(counts, 0) - counts
        owner = np.repeat(np.arange(len(states)), [len(state.weights) for state in states])
        relation, source, target = np.concatenate([state.edges for state in states], 1)

        def joined(parts: Iterable[FloatArray]) -> Tensor:
            return torch.as_tensor(np.concatenate(list(parts)), dtype=torch.float32, device=device)

        return cls(
            features=[joined(state.features[kind] for state in states) for kind in range(len(FEATURES))],
            relation=torch.as_tensor(relation, device=device),
            source=torch.as_tensor(source + before[owner, _SOURCE_TYPE[relation]], device=device),
            target=torch.as_tensor(target + before[owner, _TARGET_TYPE[relation]], device=device),
            weight=joined(state.weights for state in states),
        )


class RandomValues(nn.Module):
    """Values that are a scrambled function of each candidate's features: repeatable, and of no use."""

    def forward(self, graph: StateGraph) -> Tensor:
        candidates = graph.source[graph.relation == RELATIONS.index(("task", "to", "value"))]
        return torch.sin(1e4 * graph.features[0][candidates].double().sum(1)).float()
