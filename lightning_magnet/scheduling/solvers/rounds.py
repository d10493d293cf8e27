"""A round of rebuilding: take some related tasks out of the routes, put them back one at a time, and judge that."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.compiled import inlined, kernel, subroutine
from lightning_magnet.scheduling.kernels import draw
from lightning_magnet.scheduling.references import by_reference
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.candidates import Candidates, list_likely, seat_left
from lightning_magnet.scheduling.solvers.crossing import cross_routes
from lightning_magnet.scheduling.solvers.gaps import Prices, Scratch
from lightning_magnet.scheduling.solvers.insertion import insert
from lightning_magnet.scheduling.solvers.routes import DROPPED, PENDING, PLACED, Routes, settle, take_out, update_times
from lightning_magnet.scheduling.solvers.ruin import Ruin, choose_tasks, order_tasks
from lightning_magnet.scheduling.solvers.score import CURRENT, TRIAL, Scores, accepts, note_best, score_trial
from lightning_magnet.scheduling.teams import team_size

_MOST_VISITS_PER_ROUND = 2_000_000  # past which it is given up, so that the clock is read in time
_CROSSING = 0.3  # the share of rounds that also cross two routes
_ROBOTS_WATCHED = 50  # with more, scoring in the middle of a round costs more than it saves
_MOST_OVERSTATED = 30.0  # how far the prices of gaps can exceed the true effects, beside which charges are set


class Workspace(NamedTuple):
    routes: Routes
    scores: Scores
    ruin: Ruin
    candidates: Candidates
    scratch: Scratch
    kinds: IntArray  # (robots,)
    stack: IntArray  # (tasks,)
    mean_team: float


@inlined
def _prices(shop: Shop, work: Workspace) -> Prices:
    """Each round draws its own, so that no one way of judging gaps holds the search back."""
    weights = shop.goal.weights
    score = work.scores.of[CURRENT]
    # Time is also worth saving whenever tasks are late or left out for the lack of it.
    time = weights.makespan + 0.1 * weights.lateness
    if score.left_out or time + weights.travel == 0:
        time = max(time, weights.travel * np.random.random(), 1e-9)
    charges = work.scores.charges
    charge = most_charge = 1.0
    delay = 0.0
    if charges.trades_value:
        most_charge = 0.2 + 1.8 * np.random.random()
        delay = 2 * charges.delay * np.random.random()
    elif charges.apply:
        charge = _MOST_OVERSTATED ** np.random.random()
    return Prices(
        blend=np.random.random(),
        target=score.makespan,
        overrun=0.5 * weights.makespan,
        path=0.4 * weights.makespan * min(work.mean_team, 3.0) * np.random.random(),
        detour=weights.travel + 2 * time * np.random.random(),
        delay=delay + 0.1 * time * np.random.random(),
        work=0.3 * time,
        lateness=weights.lateness,
        tolerance=work.scores.tolerance,
        charge=charge,
        most_charge=most_charge,
    )


@subroutine
def _drop(shop: Shop, work: Workspace, task: int) -> None:
    """Drop the task, and all that wait for it."""
    routes = work.routes
    take_out(shop, routes, task, int(np.int64(DROPPED)), work.scratch.near)
    work.stack[0] = task
    count = 1
    while count:
        count -= 1
        dropped = work.stack[count]
        for waiting in shop.waiting.task[shop.waiting.first[dropped] : shop.waiting.first[dropped + 1]]:
            if routes.nodes[waiting].status != DROPPED:
                take_out(shop, routes, waiting, int(np.int64(DROPPED)), work.scratch.near)
                work.stack[count] = waiting
                count += 1
    update_times(shop, routes, work.scratch.near)


@subroutine
def _put_back(shop: Shop, work: Workspace, task: int, prices: Prices, anywhere: bool) -> None:
    """Insert the task, or drop it if it is optional and does not fit. One of no value is dropped half the time."""
    candidates = work.candidates
    value = shop.goal.value[task]
    wanted = value > 0 or np.random.random() < 0.5
    while wanted:
        seats = candidates.every if anywhere else candidates.likely[: list_likely(shop, work.routes, candidates, task)]
        if insert(shop, work.routes, work.scratch, work.scores.charges, task, seats, prices):
            return
        wanted = not anywhere and (value == np.inf or np.random.random() < 0.1)
        anywhere = True
    if value < np.inf and work.routes.nodes[task].status != DROPPED:
        _drop(shop, work, task)


@inlined
def _is_awaited(shop: Shop, routes: Routes, task: int) -> bool:
    found = False
    for waiting in shop.waiting.task[shop.waiting.first[task] : shop.waiting.first[task + 1]]:
        found |= routes.nodes[waiting].status != DROPPED
    return found


@inlined
def _ruin(shop: Shop, work: Workspace, most: int, prices: Prices) -> int:
    """Take out some tasks, and list them in `work.ruin.tasks` in the order in which they go back. Returns how many."""
    routes = work.routes
    candidates = work.candidates
    current = work.scores.of[CURRENT]
    mend = current.left_out > 0 and np.random.random() < (0.7 if current.missing else 0.3)
    cross = shop.travel.moves and np.random.random() < _CROSSING
    count = choose_tasks(shop, routes, work.ruin, candidates.neighbours, 1 + draw(most // (1 + cross)), mend)
    first = work.ruin.tasks[0]
    cross &= count > 0 and routes.nodes[first].status == PLACED
    order_tasks(shop, routes, work.ruin, count, current.left_out > 0)
    for task in work.ruin.tasks[:count]:
        if routes.nodes[task].status == PLACED:
            bound = shop.goal.value[task] == np.inf or _is_awaited(shop, routes, task)
            take_out(shop, routes, task, PENDING if bound else DROPPED, work.scratch.near)
    update_times(shop, routes, work.scratch.near)
    if cross:
        seat = seat_left(routes, shop.teams.first_seat[first] + draw(team_size(shop.teams, first)))
        others = candidates.every
        if not candidates.tries_all:
            others = candidates.likely[: list_likely(shop, routes, candidates, first)]
        cross_routes(shop, routes, work.kinds, seat, others, prices)
        update_times(shop, routes, work.scratch.near)
    return count


@kernel
def run_rounds(
    shop: Shop, work: Workspace, unbuilt: IntArray, visits: int, most: int, temperature: float, value_temperature: float
) -> int:
    """Work for so many visits, taking out up to `most` tasks in a round.

    While there are `unbuilt` tasks, a round just inserts the next of them. Returns how many of those were tried.
    """
    shop = by_reference(shop)
    work = by_reference(work)
    routes = work.routes
    scores = work.scores
    counts = routes.counts[0]
    current = scores.of[CURRENT]
    end = counts.visits + visits
    built = 0
    if counts.nodes or not visits:  # the routes have just been laid out
        score_trial(shop, routes, scores)
        settle(routes, True)
        scores.of[CURRENT] = scores.of[TRIAL]
    while counts.visits < end and not 0 < len(unbuilt) == built:
        building = len(unbuilt) > 0
        give_up = counts.visits + _MOST_VISITS_PER_ROUND
        most_energy = current.energy + temperature * np.random.exponential()
        # Each insertion only adds to the energy, so many a round can be given up half way.
        watched = not current.left_out and shop.goal.weights.makespan > 0 and len(shop.available) < _ROBOTS_WATCHED
        watched &= not scores.charges.trades_value
        prices = _prices(shop, work)
        tasks = unbuilt[built : built + 1] if building else work.ruin.tasks[: _ruin(shop, work, most, prices)]
        built += building
        hopeful = True
        for position, task in enumerate(tasks):
            _put_back(shop, work, task, prices, building or work.candidates.tries_all)
            node = routes.nodes[task]
            hopeful = current.missing > 0 or node.status != PENDING
            if position < len(tasks) - 1:
                hopeful &= counts.visits < give_up
                if hopeful and watched and node.start + node.tail > current.makespan:
                    score_trial(shop, routes, scores)
                    hopeful = scores.of[TRIAL].energy <= most_energy
            if not hopeful:
                break
        keep = hopeful and accepts(scores, score_trial(shop, routes, scores), most_energy, value_temperature)
        settle(routes, keep)
        if keep:
            scores.of[CURRENT] = scores.of[TRIAL]
            if not building:
                note_best(routes, scores)
        if current.missing:
            for task in tasks:
                scores.absences[task] += routes.nodes[task].status == PENDING
        counts.visits += 20
        counts.rounds += 1
    note_best(routes, scores)
    return built
