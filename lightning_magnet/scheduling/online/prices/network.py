"""The price network as it plans: fixed prices on robots' time, and its correction to each price of each pair."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from lightning_magnet.core import clock
from lightning_magnet.core.jit.decorators import inlined, subroutine
from lightning_magnet.core.jit.helpers import Features
from lightning_magnet.scheduling.online.prices.columns import Pair, Usage
from lightning_magnet.scheduling.online.prices.decision_state import USUAL_LOAD, DecisionState, Scale, can_reach
from lightning_magnet.scheduling.online.prices.demand import Recent
from lightning_magnet.scheduling.online.prices.description import Description, describe_pair, describe_state

SHIPPED = Path(__file__).parents[3] / "weights" / "pricer"
_BUSY_PRICE, _TRAVEL_PRICE, _LATE_BUSY_PRICE = 0.07, 0.04, 0.08  # at a load of 1
_CORRECTION = 0.025  # for each unit of the network's output, at the usual load


class PriceWeights(NamedTuple):
    """One hidden layer of ReLUs, beside a linear map."""

    hidden: Features  # (Pair, width)
    output: Features  # (width, Usage)
    direct: Features  # (Pair, Usage)

    @classmethod
    def fixed(cls) -> "PriceWeights":
        """Those that correct nothing."""
        return cls(
            hidden=np.zeros((len(Pair), 0), np.float32),
            output=np.zeros((0, len(Usage)), np.float32),
            direct=np.zeros((len(Pair), len(Usage)), np.float32),
        )


@functools.cache
def shipped_weights() -> PriceWeights:
    with clock.loading():
        stored = safetensors.numpy.load_file(SHIPPED / "model.safetensors")
    return PriceWeights(**{name: weight.copy() for name, weight in stored.items()})


class Network(NamedTuple):
    """The weights, with room for their inputs and outputs."""

    weights: PriceWeights
    description: Description
    features: Features  # (Pair,)
    units: Features  # (width,)
    outputs: Features  # (Usage,)

    @classmethod
    def sized(cls, weights: PriceWeights, state: DecisionState) -> "Network":
        return cls(
            weights=weights,
            description=Description.sized(state),
            features=np.zeros(len(Pair), np.float32),
            units=np.zeros(len(weights.output), np.float32),
            outputs=np.zeros(len(Usage), np.float32),
        )


@inlined
def correction_scale(state: DecisionState) -> float:
    """Like the fixed prices, the corrections fall to next to nothing as tasks stop arriving."""
    return _CORRECTION * state.scales[Scale.LOAD.value] / USUAL_LOAD


@inlined
def _add_product(inputs: Features, weights: Features, sums: Features) -> None:
    for row in range(len(inputs)):
        signal = inputs[row]
        for column in range(len(sums)):
            sums[column] += signal * weights[row, column]


@subroutine
def _forward(network: Network) -> None:
    network.units[:] = 0.0
    network.outputs[:] = 0.0
    _add_product(network.features, network.weights.hidden, network.units)
    for unit in range(len(network.units)):
        network.units[unit] = max(np.float32(0.0), network.units[unit])
    _add_product(network.units, network.weights.output, network.outputs)
    _add_product(network.features, network.weights.direct, network.outputs)


@subroutine
def set_prices(state: DecisionState, recent: Recent, network: Network) -> None:
    load, scale = state.scales[Scale.LOAD.value], correction_scale(state)
    describe_state(state, recent, network.description)
    for robot in range(len(state.free)):
        for task in range(state.size[0]):
            if can_reach(state, task, robot):
                describe_pair(state, network.description, task, robot, network.features)
                _forward(network)
                prices = state.pairs[robot, task].prices
                for usage in range(len(prices)):
                    prices[usage] = scale * network.outputs[usage]
                prices[Usage.DONE.value] += state.value[task]
                prices[Usage.BUSY.value] -= _BUSY_PRICE * load * state.time_value[robot]
                prices[Usage.TRAVEL.value] -= _TRAVEL_PRICE * load
                prices[Usage.LATE_BUSY.value] -= _LATE_BUSY_PRICE * load
                for usage in range(len(prices)):
                    prices[usage] *= state.urgency[state.place[task]]
