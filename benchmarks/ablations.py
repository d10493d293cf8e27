"""The fleet's default policy with one part left out, as entrants of `magnet evaluate`."""

from functools import partial

import lightning_magnet as lm
from lightning_magnet.scheduling.online.policies.learned_prices import at_learned_prices, learned_prices
from lightning_magnet.scheduling.online.prices.network import PriceWeights

# Without the rule for light loads, so that it may turn a task away at any load.
PRICES_ALONE = lm.Policy(learned_prices, checked=False)
# The same search without the network.
FIXED_PRICES = lm.Policy(partial(at_learned_prices, PriceWeights.fixed()), checked=False)
