"""ScheduleNet: heterogeneous graph attention, from a partial schedule to each candidate's value.

Each relation has its own projection and its own attention, and a node sums what its relations bring. All
the relations go through one PyG message pass, which at these sizes is several times faster than one each.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import softmax

from lightning_magnet.core.errors import InputError
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.scorer import Scorer
from lightning_magnet.scheduling.learning.schedulenet.state_graph import FEATURES, Relation, StateGraph, relations_of

_VALUE_SCALE = 10.0  # returns run to tens of time units


def _ends(relations: Sequence[Relation]) -> tuple[list[str], list[str]]:
    """The types of the relations' sources, and of their targets."""
    return [source for source, _, _ in relations], [target for _, _, target in relations]


class EdgeEnds(NamedTuple):
    """Where each edge finds its ends, in tables with a row per node and relation."""

    edges: Tensor  # (2, edges) the sender's row and the receiver's row
    receiver: Tensor  # (edges,) the receiving node, among the nodes of all types

    @classmethod
    def of(cls, graph: StateGraph, relations: Sequence[Relation]) -> "EdgeEnds":
        sources, targets = _ends(relations)
        counts = {kind: len(nodes) for kind, nodes in zip(FEATURES, graph.features)}

        def rows(ends: list[str], node: Tensor, per_relation: bool = True) -> Tensor:
            width = {kind: ends.count(kind) if per_relation else 1 for kind in FEATURES}
            before = {kind: sum(counts[k] * width[k] for k in list(FEATURES)[:at]) for at, kind in enumerate(FEATURES)}
            table = [(before[kind] + per_relation * ends[:at].count(kind), width[kind]) for at, kind in enumerate(ends)]
            first, stride = node.new_tensor(table).index_select(0, graph.relation).unbind(1)
            return first + stride * node

        return cls(
            torch.stack([rows(sources, graph.source), rows(targets, graph.target)]),
            rows(targets, graph.target, False),
        )


class HeteroAttention(MessagePassing):
    def __init__(self, relations: Sequence[Relation], inputs: list[int], width: int, heads: int, merge: str) -> None:
        super().__init__(aggr="sum", node_dim=0)
        self.width, self.heads, self.merge = width, heads, merge
        sources, targets = _ends(relations)
        self.send = nn.ModuleList(
            nn.Linear(size, sources.count(kind) * heads * width) for kind, size in zip(FEATURES, inputs)
        )
        self.receive = nn.ModuleList(
            nn.Linear(size, targets.count(kind) * heads) for kind, size in zip(FEATURES, inputs)
        )
        self.edge = nn.Parameter(torch.randn(len(relations), heads, width) / 2)
        self.attention = nn.Parameter(torch.randn(len(relations), heads, width) / width**0.5)

    def forward(self, nodes: list[Tensor], graph: StateGraph, routes: EdgeEnds) -> list[Tensor]:
        sent = torch.cat([project(x).view(-1, self.heads, self.width) for project, x in zip(self.send, nodes)])
        wanted = torch.cat([project(x).view(-1, self.heads) for project, x in zip(self.receive, nodes)])
        counts = [len(x) for x in nodes]
        heard = self.propagate(
            torch.stack([routes.edges[0], routes.receiver]),
            x=(sent.float(), None),
            wanted=wanted.float(),
            row=routes.edges[1],
            relation=graph.relation,
            weight=graph.weight,
            size=(len(sent), sum(counts)),
        )
        return list((heard.flatten(1) if self.merge == "cat" else heard.mean(1)).split(counts))

    def message(self, x_j: Tensor, wanted: Tensor, row: Tensor, relation: Tensor, weight: Tensor) -> Tensor:
        message = torch.addcmul(x_j, weight[:, None, None], self.edge.index_select(0, relation))
        affinity = (message * self.attention.index_select(0, relation)).sum(2) + wanted.index_select(0, row)
        return message * softmax(nn.functional.leaky_relu(affinity, 0.2), row, num_nodes=len(wanted))[..., None]


class ScheduleNet(Scorer):
    objective = "value-imitation"
    settings = ("hidden_size", "depth", "dropout", "heads", "merge")

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        merges: list[str] = [*config.merge] or ["cat"] * (config.depth - 1) + ["avg"]
        if len(merges) != config.depth:
            raise InputError(f"model.merge lists {len(merges)} layers, but model.depth is {config.depth}.")
        self.relations = relations_of(config)
        self.layers = nn.ModuleList()
        self.dropout = nn.Dropout(config.dropout)
        inputs = list(FEATURES.values())
        for depth, merge in enumerate(merges, start=1):
            width = 1 if depth == config.depth else config.hidden_size
            self.layers.append(HeteroAttention(self.relations, inputs, width, config.heads, merge))
            inputs = [width * (config.heads if merge == "cat" else 1)] * len(FEATURES)

    def forward(self, graph: StateGraph) -> Tensor:
        """One value per candidate task, in order."""
        nodes, routes = graph.features, EdgeEnds.of(graph, self.relations)
        for depth, layer in enumerate(self.layers):
            nodes = layer([self.dropout(x.relu()) for x in nodes] if depth else nodes, graph, routes)
        return _VALUE_SCALE * nodes[-1].mean(1)
