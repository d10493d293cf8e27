"""The price network as it trains, and the dispatcher, which carries a trained one."""

import torch
from torch import Tensor, nn

from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.scorer import Scorer
from lightning_magnet.scheduling.learning.plus import ScheduleNetPlus
from lightning_magnet.scheduling.pricing.columns import Pair, Usage
from lightning_magnet.scheduling.pricing.prices import PriceWeights, shipped_weights


class Pricer(Scorer):
    """It corrects the prices of each robot and task for a search, and begins by correcting nothing."""

    objective = "pricing"
    settings = ("hidden_size",)

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.hidden = nn.Parameter(torch.randn(len(Pair), config.hidden_size) / len(Pair) ** 0.5)
        self.output = nn.Parameter(torch.zeros(config.hidden_size, len(Usage)))
        self.direct = nn.Parameter(torch.zeros(len(Pair), len(Usage)))

    def forward(self, features: Tensor) -> Tensor:
        """(pairs, Usage) from (pairs, Pair). Plans are made with the same map, compiled."""
        return (features @ self.hidden).relu() @ self.output + features @ self.direct


class Dispatcher(ScheduleNetPlus):
    """The scheduler's network for a live fleet. It chooses among the idle robots' moves, or to wait.

    It starts from their profits at the shipped pricer's prices, whose weights it keeps and does not train.
    """

    objective = "dispatching"

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        for name, weight in shipped_weights()._asdict().items():
            self.register_buffer(name, torch.tensor(weight))
        self.register_load_state_dict_pre_hook(Dispatcher._take_stored_prices)

    def _take_stored_prices(self, stored: dict[str, Tensor], prefix: str, *_: object) -> None:
        """They may be of another width. A dispatcher that was stored with none was trained at the fixed prices."""
        for name, fixed in PriceWeights.fixed()._asdict().items():
            weight = stored.setdefault(prefix + name, torch.tensor(fixed))
            self.register_buffer(name, self.get_buffer(name).new_zeros(weight.shape))


def price_weights(scorer: nn.Module) -> PriceWeights:
    """A scorer that has none plans at the fixed prices."""
    if not isinstance(scorer, Pricer | Dispatcher):
        return PriceWeights.fixed()
    weights = (scorer.hidden, scorer.output, scorer.direct)
    return PriceWeights(*(torch.as_tensor(weight).detach().float().cpu().numpy() for weight in weights))
