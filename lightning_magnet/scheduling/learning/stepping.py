"""ScheduleNet's rollout. It steps through time, and can neither wait on purpose nor go back."""

from collections.abc import Generator, Sequence

import numpy as np
from torch import nn

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.learning.config import ModelConfig
from lightning_magnet.learning.decoding import Decoder, Draw, OutOfTime
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling import precedence
from lightning_magnet.scheduling.features import BASIC, Feature
from lightning_magnet.scheduling.learning.state_graph import RandomValues, State, StateBuilder, StateGraph
from lightning_magnet.scheduling.learning.temporal import TemporalNetwork
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_SECONDS_PER_STEP, _SECONDS_PER_EDGE = 1e-3, 2e-7

Rollout = Generator[State, FloatArray, Outcome[Schedule]]


def rollout(problem: SchedulingProblem, rng: np.random.Generator | None) -> Rollout:
    """Yields each state whose values it needs. A decision step is a free robot's turn, used or not."""
    tasks = problem.shape[0]
    able = problem.duration < np.inf
    if len(precedence.ordered(problem.wait_columns, able.sum(1) > 0)) < tasks:
        return Outcome(steps=0)
    if not tasks:
        return Outcome(Schedule(np.arange(0), np.arange(0), np.zeros(0), np.zeros(0)), steps=0)
    builder = StateBuilder(problem)
    network = TemporalNetwork(problem)
    waiting, awaited, _ = problem.wait_columns
    start = np.zeros(tasks)
    free = problem.available.copy()
    now = 0.0
    steps = 0
    while network.consistent and (network.robot < 0).any():
        asked = free > now
        while network.consistent and not asked.all() and (unplaced := network.robot < 0).any():
            means = (np.where(able, problem.duration, 0)[unplaced].sum(0)) / np.maximum(1, able[unplaced].sum(0))
            robot = int(np.where(asked, np.inf, means).argmin())
            startable = unplaced & able[:, robot] & (network.earliest_start <= now + network.slack)
            startable[waiting[unplaced[awaited]]] = False
            asked[robot] = True
            steps += 1
            candidates = np.flatnonzero(startable)
            if len(candidates):
                values = (yield builder.state(network, robot, candidates)) if len(candidates) > 1 else np.zeros(1)
                task = candidates[np.argmax(values if rng is None else values + rng.gumbel(size=len(values)))]
                network.place(task, robot, now)
                start[task] = now
                free[robot] = now + problem.duration[task, robot]
        events = np.concatenate([free, network.earliest_start[network.robot < 0]])
        # With nothing ahead, tasks that took no time have freed their robots for another turn now.
        now = float(events[events > now].min()) if (events > now).any() else now
    finish = start + problem.duration[np.arange(tasks), network.robot]
    return Outcome(
        Schedule(np.arange(tasks), network.robot, start, finish) if network.consistent else None, steps=steps
    )


def _run_together(
    model: Model[SchedulingProblem, Schedule], rollouts: list[Rollout], deadline: Deadline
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
    """The first sample takes the highest value at each step, and the others add noise."""

    supports = BASIC - {Feature.SKILLS}
    cpu_room = 12_000

    def size(self, draw: Draw[SchedulingProblem], config: ModelConfig) -> int:
        return draw.problem.shape[0] ** 2

    def least_seconds(self, problem: SchedulingProblem, config: ModelConfig) -> float:
        tasks = problem.shape[0]
        return tasks * (_SECONDS_PER_STEP + _SECONDS_PER_EDGE * tasks**2)

    def random_scorer(self) -> nn.Module:
        return RandomValues()

    def decode(
        self,
        model: Model[SchedulingProblem, Schedule],
        draws: Sequence[Draw[SchedulingProblem]],
        options: Options[Schedule],
    ) -> list[Outcome[Schedule]]:
        rollouts = [
            rollout(draw.problem, np.random.default_rng([options.seed, draw.sample]) if draw.sample else None)
            for draw in draws
        ]
        return _run_together(model, rollouts, options.deadline)
