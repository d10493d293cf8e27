"""The price network as it trains, and the trained prices that every dispatcher carries."""

import torch
from torch import Tensor, nn

from lightning_magnet.core.errors import InputError
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.scorer import Scorer
from lightning_magnet.scheduling.learning.plus.network import ScheduleNetPlus
from lightning_magnet.scheduling.online.prices.columns import Pair, Usage
from lightning_magnet.scheduling.online.prices.network import PriceWeights, shipped_weights

_PREFIX = "prior_prices_"  # before the names of a scorer's price weights, unless it has a `price_prefix` of its own


class Pricer(Scorer):
    """It corrects the prices of each robot and task for a search, and begins by correcting nothing.

    Plans are made by a compiled copy of `forward`. So a subclass may change how the weights begin, but not that map.
    """

    objective = "pricing"
    settings = ("hidden_size",)
    price_prefix = ""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        require_pricer(self)
        self.hidden = nn.Parameter(torch.randn(len(Pair), config.hidden_size) / len(Pair) ** 0.5)
        self.output = nn.Parameter(torch.zeros(config.hidden_size, len(Usage)))
        self.direct = nn.Parameter(torch.zeros(len(Pair), len(Usage)))

    def forward(self, features: Tensor) -> Tensor:
        """(pairs, Usage) from (pairs, Pair)."""
        return (features @ self.hidden).relu() @ self.output + features @ self.direct


def require_pricer(scorer: nn.Module) -> None:
    """Refuse a scorer that would train as one network and plan as another."""
    forward = vars(scorer).get("forward", type(scorer).forward)
    if forward is not Pricer.forward:
        raise InputError(
            f"{type(scorer).__name__} has its own forward, but the objective 'pricing' plans with a compiled copy of "
            "Pricer.forward. Extend Pricer and keep its forward, or write a scorer for the objective 'dispatching'."
        )


class Dispatcher(ScheduleNetPlus):
    """The scheduler's network for a live fleet. It chooses among the idle robots' moves, or to wait."""

    objective = "dispatching"
    price_prefix = ""


def _price_names(scorer: nn.Module) -> list[str]:
    prefix = getattr(scorer, "price_prefix", _PREFIX)
    return [prefix + name for name in PriceWeights._fields]


def carry_prices(scorer: nn.Module) -> None:
    """Give a dispatcher the shipped pricer's weights, unless it has prices. They are stored with it, and not trained.

    Its prior for each choice is the profit at those prices.
    """
    names = _price_names(scorer)
    if not hasattr(scorer, names[0]):
        for name, weight in zip(names, shipped_weights()):
            scorer.register_buffer(name, torch.tensor(weight))
        scorer.register_load_state_dict_pre_hook(_take_stored_prices)


def _take_stored_prices(scorer: nn.Module, stored: dict[str, Tensor], prefix: str, *_: object) -> None:
    """They may be of another width. A dispatcher that was stored with none was trained at the fixed prices."""
    for name, fixed in zip(_price_names(scorer), PriceWeights.fixed()):
        weight = stored.setdefault(prefix + name, torch.tensor(fixed))
        scorer.register_buffer(name, scorer.get_buffer(name).new_zeros(weight.shape))


def price_weights(scorer: nn.Module) -> PriceWeights:
    """Those of a pricer, or those that a dispatcher carries."""
    names = _price_names(scorer)
    return PriceWeights(*(getattr(scorer, name).detach().float().cpu().numpy() for name in names))
