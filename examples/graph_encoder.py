"""The model `attention` with an encoder of your own: graph attention along the waits, conflicts and nearest tasks.

PYTHONPATH=examples magnet train experiments/attention-ppo.yaml model.name=graph_encoder:GraphPolicy output=runs/graph
"""

from torch import Tensor, nn
from torch_geometric.nn import GATv2Conv, HeteroConv

import lightning_magnet as lm

# The edges of `lm.to_graph`, with the width of their attributes.
EDGES = {
    ("task", "before", "task"): 1,
    ("task", "after", "task"): 1,
    ("task", "conflicts", "task"): 1,
    ("task", "near", "task"): 1,
    ("robot", "can_do", "task"): 3,
    ("task", "done_by", "robot"): 3,
}


class GraphEncoder(nn.Module):
    def __init__(self, config: lm.ModelConfig) -> None:
        super().__init__()
        width = config.hidden_size
        columns = {"task": len(lm.TASK_COLUMNS), "robot": len(lm.ROBOT_COLUMNS)}
        self.embed = nn.ModuleDict({kind: nn.Linear(count, width) for kind, count in columns.items()})
        self.locate = nn.Linear(3, width)

        def convolution(attributes: int) -> GATv2Conv:
            return GATv2Conv(width, width // config.heads, config.heads, edge_dim=attributes, add_self_loops=False)

        self.layers = nn.ModuleList(
            HeteroConv({edge: convolution(count) for edge, count in EDGES.items()}) for _ in range(config.depth)
        )

    def forward(self, problems: lm.Problems[Tensor]) -> tuple[Tensor, Tensor]:
        graph = lm.to_graph(problems)
        nodes = {kind: embed(graph[kind].x) + self.locate(graph[kind].pos) for kind, embed in self.embed.items()}
        for layer in self.layers:
            heard = layer(nodes, graph.edge_index_dict, edge_attr_dict=graph.edge_attr_dict)
            nodes = {kind: nodes[kind] + heard[kind].relu() for kind in nodes}
        return padded(nodes["task"], problems.is_task), padded(nodes["robot"], problems.is_robot)


def padded(nodes: Tensor, present: Tensor) -> Tensor:
    return nodes.new_zeros(*present.shape, nodes.shape[1]).index_put((present,), nodes)


class GraphPolicy(lm.AttentionPolicy):
    encoder_type = GraphEncoder
