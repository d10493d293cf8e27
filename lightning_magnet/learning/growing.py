"""A first layer whose stored weights stay usable when a model gains features."""

from torch import Tensor, nn


class GrowingLinear(nn.Linear):
    """Weights that were stored before the last features were added give those no weight."""

    def __init__(self, features: int, width: int, bias: bool = True) -> None:
        super().__init__(features, width, bias=bias)
        self.register_load_state_dict_pre_hook(GrowingLinear._widen)

    def forward(self, input: Tensor) -> Tensor:
        """The last features may be left out, where they would all be 0."""
        given = input.shape[-1]
        return nn.functional.linear(
            input, self.weight[:, :given] if given < self.in_features else self.weight, self.bias
        )

    def _widen(self, stored: dict[str, Tensor], prefix: str, *_: object) -> None:
        weight = stored.get(f"{prefix}weight")
        if weight is not None and weight.ndim == 2 and weight.shape[1] < self.in_features:
            stored[f"{prefix}weight"] = nn.functional.pad(weight, (0, self.in_features - weight.shape[1]))
