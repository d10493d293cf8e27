"""Small jobs that between them call every kernel of the networks, so that it can be compiled ahead without torch."""

import numpy as np

from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule
from lightning_magnet.scheduling.exercises import drawn
from lightning_magnet.scheduling.learning.dispatcher.arrival_process import ArrivalProcess
from lightning_magnet.scheduling.learning.dispatcher.episode import LiveEpisodes, whole_day
from lightning_magnet.scheduling.learning.plus.episode import Episode, Episodes, Rows
from lightning_magnet.scheduling.learning.plus.observation import Observation
from lightning_magnet.scheduling.learning.pricer.priced_day import CHOICES, Play, RolloutBuffer, play_day
from lightning_magnet.scheduling.online.prices.network import PriceWeights

_MOVES = 4


def _schedule() -> None:
    episodes = [Episode.begun(drawn("time-windows")[1], 1, _MOVES, Deadline())]
    Episodes(episodes).step(Rows.of(episodes), Observation.blank(1, _MOVES), 0, 1)


def _arrive() -> None:
    """Both kernels share the planner's subroutines, which a process compiles once."""
    _, data = drawn("arrivals")
    episode, arrivals = whole_day(data, 1, _MOVES, PriceWeights.fixed())
    LiveEpisodes([episode], [arrivals]).advance(Rows.of([episode]), Observation.blank(1, _MOVES), 0, 1)
    partial = PartialSchedule.empty(data)
    arrivals = ArrivalProcess.of_day(data, partial, PriceWeights.fixed(), CHOICES)
    play_day(data, partial, arrivals, Play.sized(data, 1, np.inf), RolloutBuffer.sized(data, 1))


EXERCISES = [_arrive, _schedule]
