"""Training schedulenet-plus on a solver's schedules. Moves that lead to the same schedule all count as right."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lightning_magnet.core.arrays import BoolArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.datasets.example import Example
from lightning_magnet.learning.loss import Loss, Step
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.data.partial_schedule import Solution, place_first, visits_of
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.learning.plus.episode import Episode, Episodes, Rows
from lightning_magnet.scheduling.learning.plus.network import FrontierGraph, move_logits
from lightning_magnet.scheduling.learning.plus.observation import Observation
from lightning_magnet.scheduling.learning.sampling import SamplingDecoder
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_SOON = 1.0  # time units after the start of the expert's next task


class Demonstrations(NamedTuple):
    graph: FrontierGraph
    right: Tensor  # (rows, moves)


def right_moves(episode: Episode, expert: Solution) -> BoolArray:
    """(rows, moves) for rows that each hold the first tasks of the expert's order.

    A move is right if the expert's schedule starts its task soon, with no unplaced task before it on its robots or
    near it, and if no other move of that task has more of the expert's team.
    """
    data, moves = episode.data, episode.moves
    tasks, robots = data.duration.shape
    member = np.zeros((tasks, robots), bool)
    visits = visits_of(data, expert.order)
    member[np.repeat(expert.order, data.team_size[expert.order]), expert.robot[visits]] = True

    placed_first = np.full(tasks, tasks + 1)  # how many tasks of the order must be
    on_robot, on_site = np.zeros(robots, np.int64), np.zeros(len(data.sites.first_conflict), np.int64)
    for position, task in enumerate(expert.order):
        site = data.site[task]
        placed_first[task] = max(on_robot[member[task]].max(), on_site[site])
        on_robot[member[task]] = position + 1
        on_site[data.sites.conflicts[data.sites.first_conflict[site] : data.sites.first_conflict[site + 1]]] = (
            position + 1
        )

    in_team = np.arange(moves.team.shape[2]) < moves.size[..., None]
    shared = (member[moves.task[..., None], moves.team] & in_team).sum(2)
    most_shared = (shared[:, None] * (moves.task[:, None] == moves.task[..., None])).max(2)
    is_next = placed_first[moves.task] <= episode.partial.placed[:, None]
    # Or the network would learn to run far ahead on one robot, into states that it is never shown.
    is_soon = expert.start[moves.task] <= expert.start[expert.order[episode.partial.placed], None] + _SOON * data.unit
    return is_next & is_soon & (shared == most_shared) & (shared > 0)


class MoveImitation(Loss[SchedulingProblem, Schedule, Demonstrations | None]):
    decoder = SamplingDecoder()
    settings = ("gradient_batch",)

    def collate(
        self, examples: Sequence[Example[SchedulingProblem, Schedule]], rng: np.random.Generator
    ) -> Demonstrations | None:
        episodes, experts = [], []
        for example in examples:
            if len(example.label.task) and (data := ProblemData.of(example.problem)) is not None:
                expert = Solution.of_schedule(example.problem, data, example.label)
                by_start = expert.order[np.argsort(expert.start[expert.order], kind="stable")]
                lengths = rng.permutation(len(by_start))[: max(1, self.config.gradient_batch // len(examples))]
                episode = Episode.begun(data, len(lengths), self.config.shortlist, Deadline())
                place_first(episode.data, episode.partial, by_start, expert.robot, expert.stops, lengths)
                episodes.append(episode)
                experts.append(replace(expert, order=by_start))
        if not episodes:
            return None
        rows = Rows.of(episodes)
        observation = Observation.blank(len(rows.row), self.config.shortlist)
        Episodes(episodes).step(rows, observation, 0, len(rows.row))
        right = np.concatenate([right_moves(*pair) for pair in zip(episodes, experts)]) & observation.allowed
        return Demonstrations(FrontierGraph.of(observation, torch.device("cpu")), torch.from_numpy(right))

    def forward(self, model: Model[SchedulingProblem, Schedule], batch: Demonstrations | None, step: Step) -> Tensor:
        if batch is None:
            return 0 * next(model.parameters()).sum()
        log_odds = move_logits(model, batch.graph).log_softmax(1)
        on_the_shortlist = batch.right.any(1)
        step.log("on_the_shortlist", on_the_shortlist.float().mean())
        of_any_right = log_odds.masked_fill(~batch.right, -1e4).logsumexp(1)
        return -(of_any_right * on_the_shortlist).sum() / on_the_shortlist.sum().clamp(min=1)
