"""One problem's schedules while the network builds them, and the compiled step that advances a batch of problems."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba.typed import List

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import managed, subroutine
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule, place
from lightning_magnet.scheduling.data.problem_data import USUAL_DURATION, ProblemData
from lightning_magnet.scheduling.learning.dispatcher.arrival_process import (
    ArrivalProcess,
    idle_robots,
    next_event,
    no_arrival_process,
)
from lightning_magnet.scheduling.learning.dispatcher.idle_moves import (
    describe_arrival_process,
    describe_demand,
    idle_moves,
)
from lightning_magnet.scheduling.learning.plus.columns import ForecastColumn, ProgressColumn
from lightning_magnet.scheduling.learning.plus.features import bounds, move_features, progress, spatial_features
from lightning_magnet.scheduling.learning.plus.features.bounds import Bounds
from lightning_magnet.scheduling.learning.plus.features.forecast import WorkForecast, forecast
from lightning_magnet.scheduling.learning.plus.features.look_ahead import NO_TASK, LookAhead
from lightning_magnet.scheduling.learning.plus.features.relations import relate
from lightning_magnet.scheduling.learning.plus.features.spatial_features import SpatialFeatures
from lightning_magnet.scheduling.learning.plus.observation import Observation
from lightning_magnet.scheduling.learning.plus.shortlist import CandidateMoves, Moves, shortlist
from lightning_magnet.scheduling.online.prices.demand import Demand
from lightning_magnet.scheduling.online.prices.network import PriceWeights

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
    arrival_process: ArrivalProcess

    @classmethod
    def begun(cls, data: ProblemData, rows: int, moves: int, deadline: Deadline) -> "Episode":
        """Schedules of a fixed problem."""
        data = data if data.basic else data.without_lone_sites()
        return cls._sized(
            data, PartialSchedule.empty(data, rows), moves, SpatialFeatures.of(data), no_arrival_process(), deadline
        )

    @classmethod
    def of_day(cls, data: ProblemData, rows: int, moves: int, weights: PriceWeights) -> "Episode":
        """Plays of a whole day, on which each task is unknown until its release."""
        data = data.without_lone_sites()
        partial = PartialSchedule.empty(data, rows)
        return cls._flowing(data, partial, moves, ArrivalProcess.of_day(data, partial, weights))

    @classmethod
    def of_moment(cls, data: ProblemData, moves: int, now: float, demand: Demand, weights: PriceWeights) -> "Episode":
        """A live fleet's decisions at one time."""
        data = data.without_lone_sites()
        return cls._flowing(
            data, PartialSchedule.empty(data), moves, ArrivalProcess.of_moment(data, now, demand, weights)
        )

    @classmethod
    def _flowing(cls, data: ProblemData, partial: PartialSchedule, moves: int, arrivals: ArrivalProcess) -> "Episode":
        """The demand sets the scales."""
        data = data._replace(unit=arrivals.usual.step / USUAL_DURATION)
        around = SpatialFeatures.of(data)._replace(usual_leg=arrivals.usual.leg, usual_value=arrivals.usual.value)
        return cls._sized(data, partial, moves, around, arrivals, Deadline())

    @classmethod
    def _sized(
        cls,
        data: ProblemData,
        partial: PartialSchedule,
        moves: int,
        around: SpatialFeatures,
        arrivals: ArrivalProcess,
        deadline: Deadline,
    ) -> "Episode":
        return cls(
            data=data,
            partial=partial,
            moves=Moves.sized(data, len(partial.placed), moves),
            candidates=CandidateMoves.sized(data, moves),
            bounds=Bounds.sized(data, moves, LookAhead.sized(data, deadline)),
            forecast=WorkForecast.sized(data, around.usual_leg),
            spatial=around,
            arrival_process=arrivals,
        )


class Rows(NamedTuple):
    """The schedules of a batch that are not finished, in order of episode."""

    episode: IntArray
    row: IntArray  # in its episode
    choice: IntArray  # of its shortlist, which is yet to be made; or NO_MOVE

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> "Rows":
        sizes = [len(episode.partial.placed) for episode in episodes]
        return cls(
            episode=np.repeat(np.arange(len(sizes)), sizes),
            row=np.concatenate([np.arange(size) for size in sizes]),
            choice=np.full(sum(sizes), NO_MOVE),
        )


def listed(episodes: Sequence[Episode]) -> "List[Episode]":
    """As `step_rows` takes them. The list's own methods would be compiled again in every process."""
    together = _list_of(episodes[0])
    for episode in episodes[1:]:
        _append(together, episode)
    return together


@managed
def _list_of(episode: Episode) -> "List[Episode]":
    episodes = List()
    episodes.append(episode)
    return episodes


@managed
def _append(episodes: "List[Episode]", episode: Episode) -> None:
    episodes.append(episode)


@managed
def step_rows(episodes: "List[Episode]", rows: Rows, observation: Observation, begin: int, end: int) -> None:
    """Make the chosen move in each of these rows, and describe its next moves in that row of a blank observation.

    An episode's rows share scratch space, so they must go to one thread.
    """
    while begin < end:
        episode = episodes[rows.episode[begin]]
        begin = _step_episode(by_reference(episode), by_reference(rows), by_reference(observation), begin, end)


@subroutine
def _step_episode(episode: Episode, rows: Rows, observation: Observation, begin: int, end: int) -> int:
    at = begin
    while at < end and rows.episode[at] == rows.episode[begin]:
        row = rows.row[at]
        count = _advance(episode, row, rows.choice[at])
        if count:
            _observe(episode, row, count, observation, at)
        at += 1
    return at


@subroutine
def _advance(episode: Episode, row: int, choice: int) -> int:
    """Make the move, and shortlist the next ones. Returns their number."""
    data, partial, moves, arrivals = episode.data, episode.partial, episode.moves, episode.arrival_process
    waits = choice != NO_MOVE and moves.task[row, choice] == NO_TASK
    if choice != NO_MOVE and not waits:
        place(data, partial, row, moves.task[row, choice], moves.team[row, choice, : moves.size[row, choice]])
    if not arrivals.is_live:
        return shortlist(data, partial, row, episode.bounds.look_ahead, episode.candidates, moves)
    count = 0 if waits else idle_moves(data, partial, row, arrivals, episode.candidates, moves)
    while not count and next_event(data, partial, row, arrivals):
        count = idle_moves(data, partial, row, arrivals, episode.candidates, moves)
    return count


@subroutine
def _observe(episode: Episode, row: int, count: int, observation: Observation, at: int) -> None:
    data, partial, moves, ahead = episode.data, episode.partial, episode.moves, episode.forecast
    scratch, around, arrivals = episode.bounds, episode.spatial, episode.arrival_process
    now = bounds.survey(data, partial, row, scratch, moves, count)
    bounds.describe_resources(data, partial, row, scratch, now, observation.others[at])
    totals = forecast(data, partial, row, now.time, ahead)
    left = ahead.left[: totals.left]
    if not data.basic:
        spatial_features.count_takers(data, partial, row, left, around)
    progress.describe_whole(data, partial, row, now.time, ahead, totals, observation.prospects[at, 0])
    if arrivals.is_live:
        _offer_waiting(episode, row, count, observation, at)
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
        if arrivals.is_live:
            describe_demand(arrivals, timed.task, timed.robot, out)
        move_features.squash(out)
    relate(data, row, scratch, moves, count, observation.relation[at])
    bounds.weigh(scratch, moves.cost[row, : count + arrivals.is_live], data.unit, observation, at)
    if arrivals.is_live:
        # A fleet that is all idle may not wait, since no further event may come.
        observation.allowed[at, count] = idle_robots(partial, row, arrivals.now[row]) < len(data.available)
        observation.progress[at, ProgressColumn.ARRIVED.value] = arrivals.arrived[row]
        return
    progress.measure_progress(data, partial, row, now, ahead, totals, observation.progress[at])
    progress.measure_costs(data, partial, row, left, ahead, around, observation.progress[at])


@subroutine
def _offer_waiting(episode: Episode, row: int, count: int, observation: Observation, at: int) -> None:
    """Describe the choice to wait, which comes after the moves."""
    data, partial, arrivals = episode.data, episode.partial, episode.arrival_process
    describe_arrival_process(data, partial, row, arrivals, observation.prospects[at, 0])
    out = observation.prospects[at, count]
    for column in range(ForecastColumn.MOVING.value, _COLUMNS):
        out[column] = observation.prospects[at, 0, column]
    out[ForecastColumn.WAITS.value] = 5.0
    move_features.squash(out)
    episode.bounds.overdue[count] = 0.0
