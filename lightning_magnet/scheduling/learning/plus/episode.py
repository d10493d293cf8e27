"""One problem's schedules while the network builds them, and the compiled steps that advance a batch of problems."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import kernel, subroutine
from lightning_magnet.core.jit.reference_lists import References
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule, place
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.learning.plus.columns import ForecastColumn
from lightning_magnet.scheduling.learning.plus.features import bounds, move_features, progress, spatial_features
from lightning_magnet.scheduling.learning.plus.features.bounds import Bounds
from lightning_magnet.scheduling.learning.plus.features.forecast import WorkForecast, forecast
from lightning_magnet.scheduling.learning.plus.features.relations import relate
from lightning_magnet.scheduling.learning.plus.features.spatial_features import SpatialFeatures
from lightning_magnet.scheduling.learning.plus.look_ahead import LookAhead
from lightning_magnet.scheduling.learning.plus.observation import Observation
from lightning_magnet.scheduling.learning.plus.shortlist import CandidateMoves, Moves, shortlist

NO_MOVE = -1
_COLUMNS = len(ForecastColumn)


class Episode(NamedTuple):
    data: ProblemData
    partial: PartialSchedule
    moves: Moves
    candidates: CandidateMoves
    bounds: Bounds
    forecast: WorkForecast
    spatial: SpatialFeatures
    is_live: bool  # whether tasks keep arriving, so that waiting is a choice too

    @classmethod
    def begun(cls, data: ProblemData, rows: int, moves: int, deadline: Deadline) -> "Episode":
        """Schedules of a fixed problem."""
        data = data if data.basic else data.without_lone_sites()
        return cls.sized(data, PartialSchedule.empty(data, rows), moves, SpatialFeatures.of(data), deadline)

    @classmethod
    def sized(
        cls, data: ProblemData, partial: PartialSchedule, moves: int, around: SpatialFeatures, deadline: Deadline
    ) -> "Episode":
        return cls(
            data=data,
            partial=partial,
            moves=Moves.sized(data, len(partial.placed), moves),
            candidates=CandidateMoves.sized(data, moves),
            bounds=Bounds.sized(data, moves, LookAhead.sized(data, deadline)),
            forecast=WorkForecast.sized(data, around.usual_leg),
            spatial=around,
            is_live=False,
        )


class Rows(NamedTuple):
    """The schedules of a batch that are not finished, in order of episode."""

    episode: IntArray
    row: IntArray  # in its episode
    choice: IntArray  # of its shortlist, which is yet to be made; or NO_MOVE
    offered: IntArray  # the number of moves on its next shortlist

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> "Rows":
        sizes = [len(episode.partial.placed) for episode in episodes]
        return cls(
            episode=np.repeat(np.arange(len(sizes)), sizes),
            row=np.concatenate([np.arange(size) for size in sizes]),
            choice=np.full(sum(sizes), NO_MOVE),
            offered=np.zeros(sum(sizes), np.int64),
        )

    def going_on(self, unfinished: BoolArray, choice: IntArray) -> "Rows":
        return Rows(self.episode[unfinished], self.row[unfinished], choice[unfinished], self.offered[unfinished])


class Episodes:
    """A batch of fixed problems."""

    def __init__(self, episodes: Sequence[Episode]) -> None:
        self.episodes = References(episodes, _store)

    def step(self, rows: Rows, observation: Observation, begin: int, end: int) -> None:
        """Make the chosen move in each of these rows, and describe its next moves in that row of a blank observation.

        An episode's rows share scratch space, so they must go to one thread.
        """
        self.advance(rows, observation, begin, end)
        _observe_rows(self.episodes, rows, observation, begin, end)

    def advance(self, rows: Rows, observation: Observation, begin: int, end: int) -> None:
        """Make the moves, and shortlist the next ones."""
        _advance_rows(self.episodes, rows, begin, end)


@kernel
def _store(episodes: References[Episode], at: int, episode: Episode) -> None:
    episodes[at] = episode


@subroutine
def make_move(episode: Episode, row: int, choice: int) -> None:
    moves = episode.moves
    team = moves.team[row, choice, : moves.size[row, choice]]
    place(episode.data, episode.partial, row, moves.task[row, choice], team)


@kernel
def _advance_rows(episodes: References[Episode], rows: Rows, begin: int, end: int) -> None:
    for at in range(begin, end):
        episode, row = episodes[rows.episode[at]], rows.row[at]
        if rows.choice[at] != NO_MOVE:
            make_move(episode, row, rows.choice[at])
        look = episode.bounds.look_ahead
        rows.offered[at] = shortlist(episode.data, episode.partial, row, look, episode.candidates, episode.moves)


@kernel
def _observe_rows(episodes: References[Episode], rows: Rows, observation: Observation, begin: int, end: int) -> None:
    for at in range(begin, end):
        if rows.offered[at]:
            _observe(episodes[rows.episode[at]], rows.row[at], rows.offered[at], by_reference(observation), at)


@subroutine
def _observe(episode: Episode, row: int, count: int, observation: Observation, at: int) -> None:
    data, partial, moves, ahead = episode.data, episode.partial, episode.moves, episode.forecast
    scratch, around = episode.bounds, episode.spatial
    now = bounds.survey(data, partial, row, scratch, moves, count)
    bounds.describe_resources(data, partial, row, scratch, now, observation.others[at])
    totals = forecast(data, partial, row, now.time, ahead)
    left = ahead.left[: totals.left]
    if not data.basic:
        spatial_features.count_takers(data, partial, row, left, around)
    progress.describe_whole(data, partial, row, now.time, ahead, totals, observation.prospects[at, 0])
    if episode.is_live:
        _offer_waiting(scratch, count, observation, at)
    for move in range(count - 1, -1, -1):  # the first move's features of the whole are copied before they are squashed
        bounds.describe_move(data, partial, row, scratch, moves, now, move, observation.moves[at, move])
        team = moves.team[row, move, : moves.size[row, move]]
        timed = move_features.timed(data, partial, row, moves.task[row, move], team, now.time)
        out = observation.prospects[at, move]
        for column in range(ForecastColumn.MOVING.value, _COLUMNS):
            out[column] = observation.prospects[at, 0, column]
        move_features.describe_load(data, partial, row, ahead, totals, timed, team, out)
        move_features.describe_chain(data.unit, ahead, totals, timed, out)
        move_features.describe_rivals(data.unit, partial, row, ahead, totals, timed, out)
        if not data.basic:
            spatial_features.describe_team(data, partial, row, around.usual_pace, totals, timed, team, out)
            spatial_features.describe_neighbours(data, partial, row, left, timed, team, out)
            spatial_features.describe_limits(data, partial, row, left, around, timed, out)
        move_features.squash(out)
    relate(data, row, scratch, moves, count, observation.relation[at])
    may_wait = episode.is_live and observation.allowed[at, count]
    bounds.weigh(scratch, moves.cost[row, : count + episode.is_live], data.unit, observation, at)
    if episode.is_live:
        observation.allowed[at, count] = may_wait
        return
    progress.measure_progress(data, partial, row, now, ahead, totals, observation.progress[at])
    progress.measure_costs(data, partial, row, left, ahead, around, observation.progress[at])


@subroutine
def _offer_waiting(scratch: Bounds, count: int, observation: Observation, at: int) -> None:
    """Describe the choice to wait, which comes after the moves."""
    out = observation.prospects[at, count]
    for column in range(ForecastColumn.MOVING.value, _COLUMNS):
        out[column] = observation.prospects[at, 0, column]
    out[ForecastColumn.WAITS.value] = 5.0
    move_features.squash(out)
    scratch.overdue[count] = 0.0
