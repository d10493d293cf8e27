"""SOAP (Vyas and others, 2024): Adam, run in the eigenbasis of each weight matrix's gradients.

A small network learns from far fewer batches with it than with Adam, and its extra products cost little at that size.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

_EPSILON = 1e-8


class Soap(Optimizer):
    """Weights of one shape are stacked and stepped together, and the first of them holds the state of all.

    Args:
        params: The weights.
        lr: The learning rate.
        betas: How much of the mean gradient, and of the mean squares, each step keeps.
        weight_decay: Decoupled from the gradient, as in AdamW.
        refresh: The steps from one eigendecomposition to the next.
    """

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 3e-3,
        betas: tuple[float, float] = (0.95, 0.99),
        weight_decay: float = 0.0,
        refresh: int = 40,
    ) -> None:
        if refresh < 1 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError("refresh must be at least 1, and each of betas at least 0 and under 1.")
        super().__init__(params, {"lr": lr, "betas": betas, "weight_decay": weight_decay, "refresh": refresh})

    def step(self, closure: Callable[[], float] | None = None) -> float | None:  # type: ignore[override]
        loss = None if closure is None else closure()
        with torch.no_grad():
            for group in self.param_groups:
                by_shape = defaultdict(list)
                for weight in group["params"]:
                    if weight.requires_grad:
                        by_shape[weight.shape].append(weight)
                for weights in by_shape.values():
                    self._step_together(weights, group)
        return loss

    def _step_together(self, weights: list[Tensor], group: dict[str, Any]) -> None:
        shape = weights[0].shape
        gradient = torch.stack([torch.zeros_like(each) if each.grad is None else each.grad for each in weights])
        gradient = gradient.reshape(len(weights), shape[0] if shape else 1, -1)
        state = self.state[weights[0]]
        if not state:
            state.update(_first_state(gradient))
        state["count"] += 1
        count = state["count"]
        first_beta, second_beta = group["betas"]

        state["row_moment"].baddbmm_(gradient, gradient.mT, beta=second_beta)
        state["column_moment"].baddbmm_(gradient.mT, gradient, beta=second_beta)
        # The moments change fastest at first.
        if count % group["refresh"] == 0 or count.bit_count() == 1:
            _refresh_bases(state)
        rows = state["row_basis"]
        columns = state["column_basis"]

        rotated = rows.mT @ gradient @ columns
        state["mean"].lerp_(rotated, 1 - first_beta)
        state["square"].lerp_(rotated.square_(), 1 - second_beta)
        spread = (state["square"] / (1 - second_beta**count)).sqrt_().add_(_EPSILON)
        change = rows @ (state["mean"] / spread) @ columns.mT

        if group["weight_decay"]:
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
        size = group["lr"] / (1 - first_beta**count)
        torch._foreach_add_(weights, change.reshape(len(weights), *shape).unbind(), alpha=-size)


def _first_state(gradient: Tensor) -> dict[str, Any]:
    matrices, rows, columns = gradient.shape
    state = {"count": 0, "mean": torch.zeros_like(gradient), "square": torch.zeros_like(gradient)}
    for side, size in (("row", rows), ("column", columns)):
        state[f"{side}_moment"] = gradient.new_zeros(matrices, size, size)
        state[f"{side}_basis"] = torch.eye(size, dtype=gradient.dtype, device=gradient.device).repeat(matrices, 1, 1)
    return state


def _refresh_bases(state: dict[str, Any]) -> None:
    """Move to the moments' eigenvectors, and carry Adam's running means over to them."""
    turns = []
    for side in ("row", "column"):
        # Gradients that are not finite go on to spoil the weights, which is where a run reports them.
        moment = state[f"{side}_moment"].nan_to_num(0.0, 0.0, 0.0)
        basis = torch.linalg.eigh(moment.double()).eigenvectors.to(moment.dtype)
        turns.append(state[f"{side}_basis"].mT @ basis)
        state[f"{side}_basis"] = basis.contiguous()
    rows, columns = turns
    state["mean"] = rows.mT @ state["mean"] @ columns
    state["square"] = rows.square().mT @ state["square"] @ columns.square()
