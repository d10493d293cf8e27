"""A number for each cell of a table, from the features of its row, its column and itself."""

import torch
from torch import Tensor, nn

_BEYOND_LINEAR = 0.3  # how fast the products and the hidden layers learn, beside the linear part
_GROWTH = 3.0  # likewise for the logarithm of the scale, which must grow far where planners are consistent


def _linear(features: int, width: int) -> nn.Parameter:
    """The weights of a layer, which may have no inputs."""
    return nn.Parameter(torch.randn(features, width) / max(1, 3 * features) ** 0.5)


class CellScores(nn.Module):
    """A linear part, products of the row's features with the others, and hidden layers. It begins at 0."""

    def __init__(self, rows: int, columns: int, cells: int, width: int, depth: int, dropout: float) -> None:
        super().__init__()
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
        slopes = self.linear[self.sizes[0] :] + _BEYOND_LINEAR * rows @ self.products
        by_column, by_cell = slopes.split(self.sizes[1:], -1)
        linear = by_column @ columns.mT + (cells * by_cell[:, :, None]).sum(-1)
        linear = linear + (rows @ self.linear[: self.sizes[0]] + self.offset)[..., None]
        scores: Tensor = linear + _BEYOND_LINEAR * self.hidden(first) @ self.last
        return scores * (_GROWTH * self.log_scale).exp()

    def penalty(self) -> Tensor:
        """A lasso, in which a feature's weights in the first layer go to 0 together."""
        groups = (self.first.square().sum(1) + 1e-12).sqrt().sum()
        return self.linear.abs().sum() + self.products.abs().sum() + groups + self.last.abs().sum()
