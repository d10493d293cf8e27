"""Training a constructive policy to repeat schedules: a solver's, or the best of its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.loss import Loss, Step
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.data.partial_schedule import NOBODY, Solution, visits_of
from lightning_magnet.scheduling.envs.batch import ScheduleBatch
from lightning_magnet.scheduling.envs.observation import Problems, State
from lightning_magnet.scheduling.envs.prepared import PreparedProblem
from lightning_magnet.scheduling.envs.tensors import problems_on
from lightning_magnet.scheduling.learning.constructive.decoder import RolloutDecoder
from lightning_magnet.scheduling.learning.constructive.own_rollouts import OwnRollouts, PreparedBatch, doubt
from lightning_magnet.scheduling.learning.constructive.policy import log_probabilities
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem


class ShownSteps(NamedTuple):
    problems: Problems[Tensor]
    state: State[Tensor]
    right: Tensor  # (problems, states, actions) none where the episode was over


def actions_of(prepared: PreparedProblem, plan: Schedule, padded_tasks: int, rng: np.random.Generator) -> IntArray:
    """The moves that build a plan in order of start, with each team's members in a random order after any carrier."""
    data = prepared.rules.data
    expert = Solution.of_schedule(prepared.problem, data, plan)
    order = expert.order[np.argsort(expert.start[expert.order], kind="stable")]
    position = np.repeat(np.arange(len(order)), data.visit_count[order])
    task, visits = order[position], visits_of(data, order)
    robot = expert.robot[visits]
    carries = data.loads.of["carries"][task] & (visits == data.teams.first_visit[task])
    turns = np.lexsort((rng.random(len(task)), ~carries, position))
    return (robot * padded_tasks + task)[turns[robot[turns] != NOBODY]]


class ActionImitation(Loss[SchedulingProblem, Schedule, ShownSteps]):
    """The likelihood of a label's next task. Any member of its team that has not yet joined counts as right."""

    decoder = RolloutDecoder()
    settings = ("gradient_batch",)

    def collate(self, examples: Sequence[Example[SchedulingProblem, Schedule]], rng: np.random.Generator) -> ShownSteps:
        batch = ScheduleBatch([PreparedProblem(example.problem) for example in examples])
        tasks, robots = batch.shape
        moves = [actions_of(each, example.label, tasks, rng) for each, example in zip(batch.prepared, examples)]
        actions = np.full((len(moves), 1 + max(map(len, moves))), robots * tasks)
        shown = np.zeros((len(moves), robots * tasks + 1), bool)
        for problem, own in enumerate(moves):
            actions[problem, : len(own)] = own
            shown[problem, own] = True
        states = []
        for action in actions.T:
            states.append(batch.state())
            batch.step(action)
        stacked = State(*(np.stack(fields, 1) for fields in zip(*states)))

        over = stacked.done[..., 0]
        steps = np.lexsort((rng.random(over.shape), over))[:, : max(1, self.config.gradient_batch // len(moves))]
        kept = np.arange(len(moves))[:, None], steps
        right = _of_the_same_task(actions[kept], tasks, shown) & stacked.mask[kept] & ~stacked.done[kept]
        state = State(*(torch.from_numpy(field[kept]) for field in stacked))
        return ShownSteps(problems_on(batch, torch.device("cpu")), state, torch.from_numpy(right))

    def forward(self, model: Model[SchedulingProblem, Schedule], batch: ShownSteps, step: Step) -> Tensor:
        log_odds, _ = log_probabilities(model(batch.problems, batch.state), batch.state)
        counted = batch.right.any(2)
        of_any_right = log_odds.masked_fill(~batch.right, -1e4).logsumexp(2)
        return -(of_any_right * counted).sum() / counted.sum().clamp(min=1)


def _of_the_same_task(actions: IntArray, tasks: int, shown: BoolArray) -> BoolArray:
    """(problems, states, actions) the label's moves that have each action's task, or else its stop."""
    stop = shown.shape[1] - 1
    same = shown[:, None] & (np.arange(stop + 1) % tasks == actions[..., None] % tasks) & (actions[..., None] != stop)
    same[..., stop] = actions == stop
    return same


class ActionSelfLabelling(OwnRollouts):
    """The best of a problem's samples is its label (Corsini and others, 2024)."""

    settings = ("samples", "gradient_batch")

    def forward(self, model: Model[SchedulingProblem, Schedule], batch: PreparedBatch, step: Step) -> Tensor:
        played = self.play(model, batch, step)
        best = torch.tensor(played.costs.argmin(1)[:, None] == np.arange(self.config.samples), device=model.device)
        again = self.rescore(model, played, doubt(played) * best[..., None], step)
        return -again.mean(again.log_probability, played.played & best[..., None])
