"""ScheduleNet's decoder: rollouts that step together, so that the network scores their decisions in one batch."""

from collections.abc import Generator, Sequence

import numpy as np
from torch import nn

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.decoding import Draw, OutOfTime
from lightning_magnet.learning.model import Decoder, Model
from lightning_magnet.scheduling.learning.schedulenet.event_rollout import SUPPORTED, Rollout, rollout, shortest
from lightning_magnet.scheduling.learning.schedulenet.state_graph import (
    GRAPH_SETTINGS,
    GraphState,
    RandomValues,
    StateBuilder,
    StateGraph,
)
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_SECONDS_PER_STEP, _SECONDS_PER_EDGE = 1e-3, 2e-7

ValuedRollout = Generator[GraphState, FloatArray, Outcome[Schedule]]


def _valued(decisions: Rollout, config: ModelConfig, rng: np.random.Generator | None) -> ValuedRollout:
    """Yields the state of each decision, is sent its candidates' values, and takes the highest."""
    try:
        decision = next(decisions)
        builder = StateBuilder(decision.network.problem, config)
        while True:
            values = np.zeros(1)
            if len(decision.candidates) > 1:
                values = yield builder.state(decision.network, decision.robot, decision.candidates)
            if rng is not None:
                values = values + rng.gumbel(size=len(values))
            decision = decisions.send(decision.candidates[np.argmax(values)])
    except StopIteration as stop:
        return stop.value


def _run_together(
    model: Model[SchedulingProblem, Schedule], rollouts: list[ValuedRollout], deadline: Deadline
) -> list[Outcome[Schedule]]:
    outcomes: dict[int, Outcome[Schedule]] = {}
    answers: dict[int, FloatArray | None] = dict.fromkeys(range(len(rollouts)))
    while answers:
        if deadline.passed:
            raise OutOfTime
        states = {}
        for at, answer in answers.items():
            try:
                states[at] = rollouts[at].send(answer)  # type: ignore[arg-type]
            except StopIteration as stop:
                outcomes[at] = stop.value
        values = (
            model.scorer(StateGraph.of(list(states.values()), model.device)).cpu().numpy() if states else np.zeros(0)
        )
        answers = dict(zip(states, np.split(values, np.cumsum([len(state.features[-1]) for state in states.values()]))))
    return [outcomes[at] for at in range(len(rollouts))]


class SteppingDecoder(Decoder[SchedulingProblem, Schedule]):
    """A sample is the best of a rollout for each robot picker. The first follows the values, and others add noise."""

    settings = ("robot_pickers", *GRAPH_SETTINGS)
    supports = SUPPORTED
    cpu_room = 12_000

    def size(self, draw: Draw[SchedulingProblem], config: ModelConfig) -> int:
        return len(config.robot_pickers) * draw.problem.shape[0] ** 2

    def least_seconds(self, problem: SchedulingProblem, config: ModelConfig) -> float:
        tasks = problem.shape[0]
        return len(config.robot_pickers) * tasks * (_SECONDS_PER_STEP + _SECONDS_PER_EDGE * tasks**2)

    def random_scorer(self) -> nn.Module:
        return RandomValues()

    def decode(
        self,
        model: Model[SchedulingProblem, Schedule],
        draws: Sequence[Draw[SchedulingProblem]],
        options: Options[Schedule],
    ) -> list[Outcome[Schedule]]:
        pickers = model.config.robot_pickers
        rollouts = []
        for draw in draws:
            for picker in pickers:
                rng = np.random.default_rng([options.seed, draw.sample]) if draw.sample else None
                rollouts.append(_valued(rollout(draw.problem, picker), model.config, rng))
        outcomes = _run_together(model, rollouts, options.deadline)
        return [shortest(outcomes[first : first + len(pickers)]) for first in range(0, len(outcomes), len(pickers))]
