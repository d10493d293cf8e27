"""The rollout of schedulenet-plus and of the dispatcher: all samples of all problems take each step together."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.learning.decoding import OutOfTime
from lightning_magnet.learning.model import Model
from lightning_magnet.scheduling.learning.dispatcher.arrival_process import ArrivalProcess
from lightning_magnet.scheduling.learning.dispatcher.episode import LiveEpisodes
from lightning_magnet.scheduling.learning.plus.episode import Episode, Episodes, Rows
from lightning_magnet.scheduling.learning.plus.network import FrontierGraph, move_logits
from lightning_magnet.scheduling.learning.plus.observation import Observation
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_ROWS_PER_THREAD = 24  # with fewer, handing them over takes longer than the work
_NOISY_STEPS = 16  # for which noise is drawn at once


class Rollout(NamedTuple):
    episode: Episode
    temperatures: FloatArray  # (rows,) 0 follows the scores
    rng: np.random.Generator
    arrivals: ArrivalProcess | None = None  # of a live episode. A batch has them for all or for none


class Decisions(NamedTuple):
    """One step of a batch. A row of its observation in which no move is allowed was finished already."""

    observation: Observation
    sample: IntArray  # (rows,) its number among all rows of all jobs
    logits: NDArray[np.float32]  # (rows, moves)
    choice: IntArray  # (rows,)


def roll_out(
    model: Model[SchedulingProblem, Schedule], jobs: Sequence[Rollout], deadline: Deadline
) -> Iterator[Decisions]:
    """Finish every job's schedules, a step at a time."""
    if not jobs:
        return
    moves = model.config.shortlist
    episodes = [job.episode for job in jobs]
    arrivals = [job.arrivals for job in jobs if job.arrivals is not None]
    batch = LiveEpisodes(episodes, arrivals) if arrivals else Episodes(episodes)
    rows = Rows.of(episodes)
    sample = np.arange(len(rows.row))
    noise = np.zeros((_NOISY_STEPS, len(sample), moves))
    threads = torch.get_num_threads()
    with ThreadPoolExecutor(max(1, threads - 1)) as pool:
        for number in count():
            if deadline.passed:
                raise OutOfTime
            observation = Observation.blank(len(sample), moves)
            own, *shared = pairwise(_cuts(rows.episode, threads))
            waiting = [pool.submit(batch.step, rows, observation, *part) for part in shared]
            batch.step(rows, observation, *own)
            for part in waiting:
                part.result()
            live = observation.present[:, 0]
            if not live.any():
                return
            if number % _NOISY_STEPS == 0:
                _draw_noise(jobs, np.unique(rows.episode), noise)
            logits = move_logits(model.scorer, FrontierGraph.of(observation, model.device)).cpu().numpy()
            # Only a legal move can be NaN, as when training diverges, and `argmax` then takes it.
            choice = (logits + noise[number % _NOISY_STEPS, sample]).argmax(1)
            yield Decisions(observation, sample, logits, choice)
            rows = rows.going_on(live, choice)
            sample = sample[live]


def finish(model: Model[SchedulingProblem, Schedule], jobs: Sequence[Rollout], deadline: Deadline) -> None:
    """Roll out, keeping nothing but the episodes' schedules."""
    for _ in roll_out(model, jobs, deadline):
        pass


def _cuts(episode: IntArray, threads: int) -> list[int]:
    """Where to part the rows among threads: about evenly, and never within an episode."""
    parts = min(threads, len(episode) // _ROWS_PER_THREAD)
    if parts < 2:
        return [0, len(episode)]
    firsts = np.searchsorted(episode, episode[np.arange(parts) * len(episode) // parts])
    return [*np.unique(firsts).tolist(), len(episode)]


def _draw_noise(jobs: Sequence[Rollout], unfinished: IntArray, noise: FloatArray) -> None:
    """Each job has its own random numbers, so its plans do not depend on the rest of the batch."""
    ends = np.cumsum([len(job.temperatures) for job in jobs])
    for at in unfinished:
        temperatures = jobs[at].temperatures
        if temperatures.any():
            own = noise[:, ends[at] - len(temperatures) : ends[at]]
            own[:] = temperatures[:, None] * jobs[at].rng.gumbel(size=own.shape)
