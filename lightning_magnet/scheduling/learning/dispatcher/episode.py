"""An episode in which tasks keep arriving, and the compiled step that advances a batch of them."""

from collections.abc import Sequence

from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import kernel
from lightning_magnet.core.jit.reference_lists import References
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule
from lightning_magnet.scheduling.data.problem_data import USUAL_DURATION, ProblemData
from lightning_magnet.scheduling.learning.dispatcher.arrival_process import ArrivalProcess, idle_robots, next_event
from lightning_magnet.scheduling.learning.dispatcher.idle_moves import (
    describe_arrival_process,
    describe_demand,
    idle_moves,
)
from lightning_magnet.scheduling.learning.plus.columns import ProgressColumn
from lightning_magnet.scheduling.learning.plus.episode import NO_MOVE, Episode, Episodes, Rows, make_move
from lightning_magnet.scheduling.learning.plus.features.spatial_features import SpatialFeatures
from lightning_magnet.scheduling.learning.plus.look_ahead import NO_TASK
from lightning_magnet.scheduling.learning.plus.observation import Observation
from lightning_magnet.scheduling.online.prices.demand import Demand
from lightning_magnet.scheduling.online.prices.network import PriceWeights


def whole_day(data: ProblemData, rows: int, moves: int, weights: PriceWeights) -> tuple[Episode, ArrivalProcess]:
    """Plays of a day on which each task is unknown until its release."""
    data = data.without_lone_sites()
    partial = PartialSchedule.empty(data, rows)
    arrivals = ArrivalProcess.of_day(data, partial, weights)
    return _live(data, partial, moves, arrivals), arrivals


def one_moment(
    data: ProblemData, moves: int, now: float, demand: Demand, weights: PriceWeights
) -> tuple[Episode, ArrivalProcess]:
    """A live fleet's decisions at one time."""
    data = data.without_lone_sites()
    arrivals = ArrivalProcess.of_moment(data, now, demand, weights)
    return _live(data, PartialSchedule.empty(data), moves, arrivals), arrivals


def _live(data: ProblemData, partial: PartialSchedule, moves: int, arrivals: ArrivalProcess) -> Episode:
    """The demand sets the scales."""
    data = data._replace(unit=arrivals.usual.step / USUAL_DURATION)
    around = SpatialFeatures.of(data)._replace(usual_leg=arrivals.usual.leg, usual_value=arrivals.usual.value)
    return Episode.sized(data, partial, moves, around, Deadline())._replace(is_live=True)


class LiveEpisodes(Episodes):
    """A batch whose moves are those of the idle robots. It also describes what depends on the demand."""

    def __init__(self, episodes: Sequence[Episode], arrivals: Sequence[ArrivalProcess]) -> None:
        super().__init__(episodes)
        self._arrivals = References(arrivals, _store)

    def advance(self, rows: Rows, observation: Observation, begin: int, end: int) -> None:
        _advance_rows(self.episodes, self._arrivals, rows, observation, begin, end)


@kernel
def _store(processes: References[ArrivalProcess], at: int, arrivals: ArrivalProcess) -> None:
    processes[at] = arrivals


@kernel
def _advance_rows(
    episodes: References[Episode],
    processes: References[ArrivalProcess],
    rows: Rows,
    observation: Observation,
    begin: int,
    end: int,
) -> None:
    for at in range(begin, end):
        episode, arrivals = episodes[rows.episode[at]], processes[rows.episode[at]]
        data, partial, moves = episode.data, episode.partial, episode.moves
        row, choice = rows.row[at], rows.choice[at]
        waits = choice != NO_MOVE and moves.task[row, choice] == NO_TASK
        if choice != NO_MOVE and not waits:
            make_move(episode, row, choice)
        count = 0 if waits else idle_moves(data, partial, row, arrivals, episode.candidates, moves)
        while not count and next_event(data, partial, row, arrivals):
            count = idle_moves(data, partial, row, arrivals, episode.candidates, moves)
        rows.offered[at] = count
        if not count:
            continue
        describe_arrival_process(data, partial, row, arrivals, observation.prospects[at, 0])
        for move in range(count):
            describe_demand(arrivals, moves.task[row, move], moves.team[row, move, 0], observation.prospects[at, move])
        # A fleet that is all idle may not wait, since no further event may come.
        observation.allowed[at, count] = idle_robots(partial, row, arrivals.now[row]) < len(data.available)
        observation.progress[at, ProgressColumn.ARRIVED.value] = arrivals.arrived[row]
