"""One problem's schedules while the network builds them, and the compiled step that advances a batch of problems."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba.typed import List

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.compiled import managed, subroutine
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.scheduling.learning import bounds, progress, prospects, surroundings
from lightning_magnet.scheduling.learning.bounds import Bounds
from lightning_magnet.scheduling.learning.columns import Progress, Prospect
from lightning_magnet.scheduling.learning.forecast import Forecast, forecast
from lightning_magnet.scheduling.learning.frontier import Frontier
from lightning_magnet.scheduling.learning.idle_moves import describe_demand, describe_stream, idle_moves
from lightning_magnet.scheduling.learning.outlook import NO_TASK, Outlook
from lightning_magnet.scheduling.learning.relations import relate
from lightning_magnet.scheduling.learning.shortlist import Candidates, Moves, shortlist
from lightning_magnet.scheduling.learning.stream import Stream, idle_robots, next_event, no_stream
from lightning_magnet.scheduling.learning.surroundings import Surroundings
from lightning_magnet.scheduling.pricing.demand import Demand
from lightning_magnet.scheduling.pricing.prices import PriceWeights
from lightning_magnet.scheduling.references import by_reference
from lightning_magnet.scheduling.shop import USUAL_DURATION, Shop
from lightning_magnet.scheduling.state import Partial, place

NO_MOVE = -1
_COLUMNS = len(Prospect)


class Episode(NamedTuple):
    shop: Shop
    partial: Partial
    moves: Moves
    candidates: Candidates
    bounds: Bounds
    forecast: Forecast
    surroundings: Surroundings
    stream: Stream

    @classmethod
    def begun(cls, shop: Shop, rows: int, moves: int, deadline: Deadline) -> "Episode":
        """Schedules of a fixed problem."""
        shop = shop if shop.basic else shop.without_lone_sites()
        return cls._sized(shop, Partial.empty(shop, rows), moves, Surroundings.of(shop), no_stream(), deadline)

    @classmethod
    def of_day(cls, shop: Shop, rows: int, moves: int, weights: PriceWeights) -> "Episode":
        """Plays of a whole day, on which each task is unknown until its release."""
        shop = shop.without_lone_sites()
        partial = Partial.empty(shop, rows)
        return cls._flowing(shop, partial, moves, Stream.of_day(shop, partial, weights))

    @classmethod
    def of_moment(cls, shop: Shop, moves: int, now: float, demand: Demand, weights: PriceWeights) -> "Episode":
        """A live fleet's decisions at one time."""
        shop = shop.without_lone_sites()
        return cls._flowing(shop, Partial.empty(shop), moves, Stream.of_moment(shop, now, demand, weights))

    @classmethod
    def _flowing(cls, shop: Shop, partial: Partial, moves: int, flow: Stream) -> "Episode":
        """The demand sets the scales."""
        shop = shop._replace(unit=flow.usual.step / USUAL_DURATION)
        around = Surroundings.of(shop)._replace(usual_leg=flow.usual.leg, usual_value=flow.usual.value)
        return cls._sized(shop, partial, moves, around, flow, Deadline())

    @classmethod
    def _sized(
        cls, shop: Shop, partial: Partial, moves: int, around: Surroundings, flow: Stream, deadline: Deadline
    ) -> "Episode":
        return cls(
            shop=shop,
            partial=partial,
            moves=Moves.sized(shop, len(partial.placed), moves),
            candidates=Candidates.sized(shop, moves),
            bounds=Bounds.sized(shop, moves, Outlook.sized(shop, deadline)),
            forecast=Forecast.sized(shop, around.usual_leg),
            surroundings=around,
            stream=flow,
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
def step_rows(episodes: "List[Episode]", rows: Rows, front: Frontier, begin: int, end: int) -> None:
    """Make the chosen move in each of these rows, and describe its next moves in that row of a blank frontier.

    An episode's rows share scratch space, so they must go to one thread.
    """
    while begin < end:
        episode = episodes[rows.episode[begin]]
        begin = _step_episode(by_reference(episode), by_reference(rows), by_reference(front), begin, end)


@subroutine
def _step_episode(episode: Episode, rows: Rows, front: Frontier, begin: int, end: int) -> int:
    at = begin
    while at < end and rows.episode[at] == rows.episode[begin]:
        row = rows.row[at]
        count = _advance(episode, row, rows.choice[at])
        if count:
            _observe(episode, row, count, front, at)
        at += 1
    return at


@subroutine
def _advance(episode: Episode, row: int, choice: int) -> int:
    """Make the move, and shortlist the next ones. Returns their number."""
    shop, partial, moves, flow = episode.shop, episode.partial, episode.moves, episode.stream
    waits = choice != NO_MOVE and moves.task[row, choice] == NO_TASK
    if choice != NO_MOVE and not waits:
        place(shop, partial, row, moves.task[row, choice], moves.team[row, choice, : moves.size[row, choice]])
    if not flow.flows:
        return shortlist(shop, partial, row, episode.bounds.outlook, episode.candidates, moves)
    count = 0 if waits else idle_moves(shop, partial, row, flow, episode.candidates, moves)
    while not count and next_event(shop, partial, row, flow):
        count = idle_moves(shop, partial, row, flow, episode.candidates, moves)
    return count


@subroutine
def _observe(episode: Episode, row: int, count: int, front: Frontier, at: int) -> None:
    shop, partial, moves, ahead = episode.shop, episode.partial, episode.moves, episode.forecast
    scratch, around, flow = episode.bounds, episode.surroundings, episode.stream
    now = bounds.survey(shop, partial, row, scratch, moves, count)
    bounds.describe_resources(shop, partial, row, scratch, now, front.others[at])
    totals = forecast(shop, partial, row, now.time, ahead)
    left = ahead.left[: totals.left]
    if not shop.basic:
        surroundings.count_takers(shop, partial, row, left, around)
    progress.describe_whole(shop, partial, row, now.time, ahead, totals, front.prospects[at, 0])
    if flow.flows:
        _offer_waiting(episode, row, count, front, at)
    for move in range(count - 1, -1, -1):  # the first move's features of the whole are copied before they are squashed
        bounds.describe_move(shop, partial, row, scratch, moves, now, move, front.moves[at, move])
        team = moves.team[row, move, : moves.size[row, move]]
        timed = prospects.timed(shop, partial, row, moves.task[row, move], team, now.time)
        out = front.prospects[at, move]
        for column in range(Prospect.MOVING.value, _COLUMNS):
            out[column] = front.prospects[at, 0, column]
        prospects.describe_load(shop, partial, row, ahead, totals, timed, team, out)
        prospects.describe_chain(shop.unit, ahead, totals, timed, out)
        prospects.describe_rivals(shop.unit, partial, row, ahead, totals, timed, out)
        if not shop.basic:
            surroundings.describe_team(shop, partial, row, around.usual_pace, totals, timed, team, out)
            surroundings.describe_neighbours(shop, partial, row, left, timed, team, out)
            surroundings.describe_limits(shop, partial, row, left, around, timed, out)
        if flow.flows:
            describe_demand(flow, timed.task, timed.robot, out)
        prospects.squash(out)
    relate(shop, row, scratch, moves, count, front.relation[at])
    bounds.weigh(scratch, moves.cost[row, : count + flow.flows], shop.unit, front, at)
    if flow.flows:
        # A fleet that is all idle may not wait, since no further event may come.
        front.allowed[at, count] = idle_robots(partial, row, flow.now[row]) < len(shop.available)
        front.progress[at, Progress.ARRIVED.value] = flow.arrived[row]
        return
    progress.measure_progress(shop, partial, row, now, ahead, totals, front.progress[at])
    progress.measure_costs(shop, partial, row, left, ahead, around, front.progress[at])


@subroutine
def _offer_waiting(episode: Episode, row: int, count: int, front: Frontier, at: int) -> None:
    """Describe the choice to wait, which comes after the moves."""
    shop, partial, flow = episode.shop, episode.partial, episode.stream
    describe_stream(shop, partial, row, flow, front.prospects[at, 0])
    out = front.prospects[at, count]
    for column in range(Prospect.MOVING.value, _COLUMNS):
        out[column] = front.prospects[at, 0, column]
    out[Prospect.WAITS.value] = 5.0
    prospects.squash(out)
    episode.bounds.overdue[count] = 0.0
