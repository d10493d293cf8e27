"""A number for each cell of a table, from the features of its row, its column and itself."""

import torch
from torch import Tensor, nn

# How fast the linear part learns. A hidden layer has many weights that move together, and would else take its work.
_LINEAR_RATE = 3.0
_LINEAR_PENALTY = 0.25  # beside that of the products and the hidden layers
# The weights past which the penalty flattens. That of the hidden layers is larger, so that they do not do linear work.
_SMALL_WEIGHT, _SMALL_PATHS = 0.5, 3.0
_GROWTH = 1.5  # how fast the logarithm of the scale learns, which must grow far where planners are consistent


def _linear(features: int, width: int) -> nn.Parameter:
    """The weights of a layer, which may have no inputs."""
    return nn.Parameter(torch.randn(features, width) / max(1, 3 * features) ** 0.5)


class CellScores(nn.Module):
    """A linear part, products of the row's features with the others, and hidden layers. It begins at 0.

    `bending` is how fast all but the linear part learns.
    """

    def __init__(
        self, rows: int, columns: int, cells: int, bending: float, width: int, depth: int, dropout: float
    ) -> None:
        super().__init__()
        self.bending = bending
        self.sizes = [rows, columns, cells]
        self.linear = nn.Parameter(torch.zeros(sum(self.sizes)))
        self.products = nn.Parameter(torch.zeros(rows, columns + cells))
        self.first = _linear(sum(self.sizes), width)
        self.bias = nn.Parameter(torch.zeros(width))
        hidden = [layer for _ in range(depth - 1) for layer in (nn.Linear(width, width), nn.ReLU())]
        self.hidden = nn.Sequential(nn.ReLU(), nn.Dropout(dropout), *hidden)
        self.last = nn.Parameter(torch.zeros(width))
        self.offset = nn.Parameter(torch.zeros(()))
        self.log_scale = nn.Parameter(torch.zeros(()))

    def forward(self, rows: Tensor, columns: Tensor, cells: Tensor) -> Tensor:
        """From (problems, rows, .), (problems, columns, .) and (problems, rows, columns, .)."""
        of_rows, of_columns, of_cells = self.first.split(self.sizes)
        first = cells @ of_cells + (rows @ of_rows + self.bias)[:, :, None] + (columns @ of_columns)[:, None]
        weights = _LINEAR_RATE * self.linear
        slopes = weights[self.sizes[0] :] + self.bending * rows @ self.products
        by_column, by_cell = slopes.split(self.sizes[1:], -1)
        linear = by_column @ columns.mT + (cells * by_cell[:, :, None]).sum(-1)
        linear = linear + (rows @ weights[: self.sizes[0]] + _LINEAR_RATE * self.offset)[..., None]
        scores: Tensor = linear + self.bending * self.hidden(first) @ self.last
        return scores * (_GROWTH * self.log_scale).exp()

    def penalty(self) -> Tensor:
        """On the weight of each feature's paths to the score, so that what does not matter drops out.

        It grows as a logarithm (Candès and others, 2008). A lasso would also shrink the weights that do matter.
        """
        paths = self.last.abs()
        for layer in reversed(self.hidden):
            if isinstance(layer, nn.Linear):
                paths = paths @ layer.weight.abs()
        scale = (_GROWTH * self.log_scale).exp()
        linear = _flattened(scale * _LINEAR_RATE * self.linear.abs(), _SMALL_WEIGHT)
        products = _flattened(scale * self.bending * self.products.abs(), _SMALL_WEIGHT)
        hidden = _flattened(scale * self.bending * self.first.abs() @ paths, _SMALL_PATHS)
        return _LINEAR_PENALTY * linear + products + hidden


def _flattened(weights: Tensor, small: float) -> Tensor:
    return small * (weights / small).log1p().sum()
