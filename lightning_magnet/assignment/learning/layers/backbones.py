"""The four backbones. PyG's layers hold the weights; the graph that they are given decides how they run."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch_geometric.nn import FAConv, GCN2Conv, GCNConv, MessagePassing, SimpleConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.plugins import import_class, is_import_path
from lightning_magnet.learning.config import ModelConfig

# Each backbone with the settings of its own.
BACKBONES = {"gcn": (), "gcnii": ("alpha",), "fagcn": ("epsilon",), "gprgnn": ("alpha", "hops")}
_GCNII_THETA = 0.5
_HOP = SimpleConv("sum")


def backbone_settings(config: ModelConfig) -> tuple[str, ...]:
    if not is_import_path(config.backbone):
        require_known("model.backbone", config.backbone, BACKBONES)
    return ("backbone", *BACKBONES.get(config.backbone, ()))


class Graph(ABC):
    @abstractmethod
    def convolve(self, layer: nn.Module, values: Tensor, first: Tensor) -> Tensor:
        """Apply a PyG layer. `first` is the first layer's input, which GCNII and FAGCN mix back in."""

    @abstractmethod
    def propagate(self, values: Tensor) -> Tensor:
        """Multiply by the symmetrically normalised adjacency matrix with self-loops."""

    def over_hops(self, weights: Tensor, values: Tensor) -> Tensor:
        """The weighted sum of the values propagated 0, 1, 2 and more times."""
        here, *further = weights.unbind()
        total = here * values
        for weight in further:
            values = self.propagate(values)
            total = torch.addcmul(total, weight, values)
        return total


class MatrixGraph(Graph):
    """A graph with no list of edges. It computes what PyG's layers would, from their weights."""

    @abstractmethod
    def gated(self, values: Tensor, layer: FAConv) -> Tensor:
        """Propagate with each edge also weighted by FAGCN's gate, tanh(sending + receiving)."""

    def convolve(self, layer: nn.Module, values: Tensor, first: Tensor) -> Tensor:
        if isinstance(layer, GCNConv):
            return self.propagate(layer.lin(values)) + layer.bias
        if isinstance(layer, GCN2Conv):
            propagated = self.propagate(values)
            mixed = torch.lerp(propagated, first.to(propagated.dtype), layer.alpha)
            identity = torch.eye(layer.channels, dtype=layer.weight1.dtype, device=mixed.device)
            return mixed @ torch.lerp(identity, layer.weight1, layer.beta)
        assert isinstance(layer, FAConv)
        return torch.add(self.gated(values, layer), first, alpha=layer.eps)


class EdgeList(Graph):
    """A graph with its edges written out, on which PyG's layers run as they are."""

    def __init__(self, edges: Tensor, weights: Tensor, nodes: int) -> None:
        self.edges, self.weights = edges, weights
        # PyG's way to add self-loops asks the device which are there already. Here none is.
        loops = torch.arange(nodes, device=edges.device).expand(2, -1)
        with_loops = torch.cat([edges, loops], 1), torch.cat([weights, weights.new_ones(nodes)])
        self.normalised = gcn_norm(*with_loops, nodes, add_self_loops=False)

    def convolve(self, layer: nn.Module, values: Tensor, first: Tensor) -> Tensor:
        flat = values.flatten(end_dim=-2).to(self.weights.dtype)
        if isinstance(layer, GCN2Conv | FAConv):
            out = layer(flat, first.flatten(end_dim=-2).to(flat.dtype), *self.normalised)
        elif isinstance(layer, SimpleConv) or (isinstance(layer, GCNConv) and not layer.normalize):
            out = layer(flat, *self.normalised)
        elif "edge_weight" in layer.forward.__code__.co_varnames:
            out = layer(flat, self.edges, edge_weight=self.weights)
        else:
            out = layer(flat, self.edges)
        return out.view(values.shape)

    def propagate(self, values: Tensor) -> Tensor:
        return self.convolve(_HOP, values, values)


class Convolution(nn.Module):
    """One layer of a backbone. GPRGNN's are linear: it predicts first and propagates afterwards."""

    def __init__(self, config: ModelConfig, depth: int) -> None:
        super().__init__()
        self.layer = _layer(config, depth)

    def forward(self, values: Tensor, first: Tensor, graph: Graph) -> Tensor:
        return self.layer(values) if isinstance(self.layer, nn.Linear) else graph.convolve(self.layer, values, first)


def _layer(config: ModelConfig, depth: int) -> nn.Module:
    width = config.hidden_size
    if is_import_path(config.backbone):
        if config.name == "magnet" and not config.explicit:
            raise InputError(f"the layer {config.backbone!r} needs the line graph's edges. Set model.explicit=true.")
        return import_class(config.backbone, MessagePassing)(width, width)
    require_known("model.backbone", config.backbone, BACKBONES)
    if config.backbone == "gcn":
        return GCNConv(width, width, normalize=False)
    if config.backbone == "gcnii":
        return GCN2Conv(width, config.alpha, _GCNII_THETA, depth + 1, normalize=False)
    if config.backbone == "fagcn":
        return FAConv(width, config.epsilon, normalize=False, add_self_loops=False)
    return nn.Linear(width, width)


class PageRank(nn.Module):
    """GPRGNN's propagation: a learned sum over hops, which starts as personalised PageRank."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        weights = config.alpha * (1 - config.alpha) ** torch.arange(config.hops + 1)
        weights[-1] = (1 - config.alpha) ** config.hops
        self.weights = nn.Parameter(weights)

    def forward(self, values: Tensor, graph: Graph) -> Tensor:
        return graph.over_hops(self.weights, values)
