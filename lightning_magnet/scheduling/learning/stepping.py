"""ScheduleNet's rollout. It steps through time, and can neither wait on purpose nor go back."""

from collections.abc import Generator, Sequence

import numpy as np

from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.learning.batching import batches
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.learning.state_graph import State, StateBuilder, StateGraph
from lightning_magnet.scheduling.learning.temporal import TemporalNetwork
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.shop import wait_cycle

_EDGES_PER_BATCH = {"cpu": 12_000, "cuda": 1_000_000}

Rollout = Generator[State, FloatArray, Outcome]


def rollout(problem: SchedulingProblem, rng: np.random.Generator | None) -> Rollout:
    """Yields each state whose values it needs. A decision step is a free robot's turn, used or not."""
    tasks, able = problem.shape[0], problem.duration < np.inf
    if not able.any(1).all() or wait_cycle(problem):
        return Outcome(steps=0)
    if not tasks:
        return Outcome(Schedule(*np.zeros((2, 0), np.int64), *np.zeros((2, 0))), steps=0)
    builder, network = StateBuilder(problem), TemporalNetwork(problem)
    waiting, awaited = np.reshape(problem.waits, (-1, 3)).T[:2].astype(np.int64)
    start, free, now, steps = np.zeros(tasks), problem.available.copy(), 0.0, 0
    while network.consistent and (network.robot < 0).any():
        asked = free > now
        while network.consistent and not asked.all() and (unplaced := network.robot < 0).any():
            means = (np.where(able, problem.duration, 0)[unplaced].sum(0)) / np.maximum(1, able[unplaced].sum(0))
            robot = int(np.where(asked, np.inf, means).argmin())
            startable = unplaced & able[:, robot] & (network.earliest_start <= now + network.slack)
            startable[waiting[unplaced[awaited]]] = False
            asked[robot], steps, candidates = True, steps + 1, np.flatnonzero(startable)
            if len(candidates):
                values = (yield builder.state(network, robot, candidates)) if len(candidates) > 1 else np.zeros(1)
                task = candidates[np.argmax(values if rng is None else values + rng.gumbel(size=len(values)))]
                network.place(task, robot, now)
                start[task], free[robot] = now, now + problem.duration[task, robot]
        events = np.concatenate([free, network.earliest_start[network.robot < 0]])
        # With nothing ahead, tasks that took no time have freed their robots for another turn now.
        now = float(events[events > now].min()) if (events > now).any() else now
    finish = start + problem.duration[np.arange(tasks), network.robot]
    return Outcome(
        Schedule(np.arange(tasks), network.robot, start, finish) if network.consistent else None, steps=steps
    )


def _run_together(model: Model, rollouts: list[Rollout]) -> list[Outcome]:
    outcomes: dict[int, Outcome] = {}
    answers: dict[int, FloatArray | None] = dict.fromkeys(range(len(rollouts)))
    while answers:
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


def decode(model: Model, problems: Sequence[SchedulingProblem], options: Options) -> list[Outcome]:
    """The first sample takes the highest value at each step. Others add noise, and the best is kept."""
    best: dict[int, Outcome] = {}
    room = _EDGES_PER_BATCH.get(model.device.type, _EDGES_PER_BATCH["cpu"])
    for sample in range(options.samples):
        for batch in batches([problem.shape[0] ** 2 for problem in problems], room):
            rollouts = [
                rollout(problems[at], np.random.default_rng([options.seed, sample]) if sample else None) for at in batch
            ]
            for at, outcome in zip(batch, _run_together(model, rollouts)):
                best[at] = min(
                    best.get(at, outcome),
                    outcome,
                    key=lambda o: np.inf if o.plan is None else o.plan.finish.max(initial=0),
                )
        if options.deadline.passed:
            break
    return [best[at] for at in range(len(problems))]
