"""A move for any problem: take some related tasks out of the routes, and put them back one at a time.

No deadline or shift is ever broken. A task that fits nowhere is left out, and schedules are compared first by the
required tasks that they leave out, then by the value that they drop, and then by annealing on the objective.
"""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.compiled import kernel
from lightning_magnet.scheduling.kernels import inlined, subroutine
from lightning_magnet.scheduling.shop import Shop
from lightning_magnet.scheduling.solvers.insertion import Prices, Scratch, insert
from lightning_magnet.scheduling.solvers.routes import (
    DROPPED,
    PENDING,
    PLACED,
    Records,
    Routes,
    home_seat,
    lay_out,
    route_end,
    settle,
    take_out,
    update_times,
)
from lightning_magnet.scheduling.solvers.ruin import Ruin, Shares, choose_tasks, draw
from lightning_magnet.scheduling.state import NOBODY, Solution, appended, respecting_waits

_VISITS_PER_STEP = 100_000
_MOST_VISITS_PER_ROUND = 4_000_000  # past which it is given up, so that the clock is read in time
_SEATS_ALL_TRIED = 130  # with more, a task that travels is tried only beside its neighbours and at some homes
_NEIGHBOURS_TRIED = 24
_HOMES_TRIED = 8


class Tuning(NamedTuple):
    hot: float = 0.3
    cold: float = 0.01
    removed: float = 10.0
    last_share: float = 0.5
    spread: float = 0.0
    overrun: float = 1.0
    path: float = 0.3
    detour: float = 0.5
    delay: float = 0.2
    work: float = 0.3
    blink: float = 0.03
    teams_tried: float = 4.0
    critical: float = 0.2
    strings: float = 0.5
    place: float = 0.15
    time: float = 0.2
    slack: float = 0.0
    jitter: float = 1.0


TUNING = Tuning()

SCORE = np.dtype(
    [
        ("missing", "i8"),  # required tasks that are left out
        ("left_out", "i8"),  # possible tasks of any kind
        ("dropped_value", "f8"),
        ("travel", "f8"),
        ("lateness", "f8"),
        ("makespan", "f8"),
        ("objective", "f8"),
        ("energy", "f8"),  # the objective, smoothed so that every route's end counts
    ]
)
_CURRENT, _TRIAL, _BEST = 0, 1, 2


class _Search(NamedTuple):
    neighbours: IntArray  # (tasks, neighbours)
    scores: Records  # (3,)
    absences: FloatArray  # (tasks,) rounds after which a required task was still left out
    best_start: FloatArray  # (tasks,)
    best_robot: IntArray  # (seats,)
    all_seats: IntArray  # (seats + robots,)
    some_seats: IntArray  # (seats + robots,)
    listed: BoolArray  # (seats + robots,) whether it is in `some_seats`
    urgency: FloatArray  # (tasks,) by position in the ruin: the least goes back first
    stack: IntArray  # (tasks,)
    tolerance: float


class Rebuilds:
    """Simulated annealing with that move. Its work is counted in visits to tasks and gaps."""

    def __init__(self, shop: Shop, neighbours: IntArray, start: Solution) -> None:
        tasks = len(shop.site)
        self._shop = shop
        self._start = start
        self._routes = routes = Routes.empty(shop)
        self._scratch = Scratch.sized(shop)
        self._ruin = Ruin.sized(shop)
        self._search = _Search(
            neighbours=neighbours,
            scores=np.zeros(3, SCORE),
            absences=np.ones(tasks),
            best_start=np.zeros(tasks),
            best_robot=np.full(shop.teams.first_seat[-1], NOBODY),
            all_seats=np.arange(len(routes.seats)),
            some_seats=np.zeros(len(routes.seats) + 1, np.int64),
            listed=np.zeros(len(routes.seats), bool),
            urgency=np.zeros(tasks),
            stack=np.zeros(tasks, np.int64),
            tolerance=routes.instant * np.count_nonzero(shop.shortest < routes.instant),
        )
        # A start that misses deadlines is of no use, so the routes are built from nothing.
        order = start.order[:0] if start.overdue else start.order
        placed = np.zeros(tasks, bool)
        placed[order] = True
        pending = shop.topological[(shop.required & ~placed)[shop.topological]]
        lay_out(shop, routes, np.concatenate([order, pending]), start.robot, placed, self._scratch.near)
        urgent_first = np.lexsort((-shop.head, shop.latest, -shop.goal.value))
        self._unbuilt = respecting_waits(shop, urgent_first[shop.goal.possible[urgent_first] & ~placed[urgent_first]])
        self._search.scores["missing"] = shop.required.sum()
        self._search.scores["left_out"] = shop.goal.possible.sum()
        self._search.scores["dropped_value"] = shop.goal.value[~shop.required].sum()
        self._search.scores["objective"] = np.inf
        self._build(0)
        self._scale = 0.0

    @property
    def work(self) -> int:
        return int(self._routes.counts["visits"][0])

    def _build(self, visits: int) -> None:
        done = _build(self._shop, self._routes, self._scratch, self._search, self._unbuilt, visits, TUNING)
        self._unbuilt = self._unbuilt[done:]

    def _usual_change(self) -> float:
        """By about how much a move that matters changes the energy."""
        shop = self._shop
        weights = shop.goal.weights
        used = self._routes.seats["robot"][: len(self._search.best_robot)] != NOBODY
        seats = max(1, used.sum())
        leg = self._search.scores["travel"][_CURRENT] / seats
        work = np.repeat(shop.shortest, shop.team_size)[used].sum() / seats
        step = (leg + 0.3 * work) or shop.unit
        robots = min(len(shop.available), seats) / max(1, shop.team_size.mean())
        return weights.makespan * step / max(1, robots) + weights.travel * leg + 0.3 * weights.lateness * step

    def advance(self, progress: float, bound: float) -> None:
        if len(self._unbuilt):
            self._build(10 * _VISITS_PER_STEP)
            return
        self._scale = self._scale or self._usual_change()
        cooling = (TUNING.cold / TUNING.hot) ** progress
        values = self._shop.goal.value[~self._shop.required]
        value_temperature = 0.3 * cooling * float(values.mean()) if len(values) else 0.0
        _anneal(
            self._shop,
            self._routes,
            self._scratch,
            self._ruin,
            self._search,
            min(_VISITS_PER_STEP, 300 * len(self._shop.site) ** 2),
            self._scale * TUNING.hot * cooling,
            value_temperature,
            TUNING,
        )

    @property
    def found(self) -> tuple[float, float]:
        best = self._search.scores[_BEST]
        return float(f"{best['dropped_value']:.12g}"), np.inf if best["missing"] else float(best["objective"])

    def best(self) -> Solution:
        shop = self._shop
        search = self._search
        done = np.flatnonzero(search.best_robot[shop.teams.first_seat[:-1]] != NOBODY)
        order = respecting_waits(shop, done[np.argsort(search.best_start[done], kind="stable")])
        if search.scores["missing"][_BEST]:
            return self._start
        return appended(shop, order, search.best_robot).best(shop)


@inlined
def _prices(shop: Shop, search: _Search, tuning: Tuning) -> Prices:
    """Each round has its own, so that no one way of judging gaps holds the search back."""
    weights = shop.goal.weights
    score = search.scores[_CURRENT]
    # Time is worth saving whenever tasks are late or left out for the lack of it.
    time = weights.makespan + 0.1 * weights.lateness
    if score.left_out or weights.makespan + weights.travel + weights.lateness == 0:
        time = max(time, weights.travel * np.random.random(), 1e-9)
    return Prices(
        np.random.random(),
        score.makespan * (1 - tuning.slack * np.random.random()),
        weights.makespan * tuning.overrun,
        weights.makespan * tuning.path * _about_one(tuning),
        weights.travel + time * tuning.detour * _about_one(tuning),
        time * tuning.delay * _about_one(tuning),
        time * tuning.work,
        weights.lateness,
        tuning.blink,
        search.tolerance,
        int(tuning.teams_tried),
    )


@inlined
def _about_one(tuning: Tuning) -> float:
    return 1 + tuning.jitter * (2 * np.random.random() - 1)


@inlined
def _list_seat(search: _Search, count: int, seat: int) -> int:
    search.some_seats[count] = seat
    count += not search.listed[seat]
    search.listed[seat] = True
    return count


@inlined
def _likely_seats(shop: Shop, routes: Routes, search: _Search, task: int) -> int:
    """List the seats on either side of the task's neighbours, where it was before, and at the ends of some routes."""
    robots = len(shop.available)
    size = shop.teams.first_seat[task + 1] - shop.teams.first_seat[task]
    count = 0
    for other in search.neighbours[task, 1 : _NEIGHBOURS_TRIED * size]:
        if routes.nodes[other].status == PLACED:
            for seat in range(shop.teams.first_seat[other], shop.teams.first_seat[other + 1]):
                count = _list_seat(search, count, seat)
                count = _list_seat(search, count, routes.seats[seat].before)
    for seat in range(shop.teams.first_seat[task], shop.teams.first_seat[task + 1]):
        before = seat
        while routes.journal.seats[before].robot != NOBODY and routes.seats[before].robot == NOBODY:
            before = routes.journal.seats[before].before
        count = _list_seat(search, count, before)
    first = draw(robots)
    for step in range(min(robots, _HOMES_TRIED * size)):
        home = home_seat(shop, first + step - (first + step >= robots) * robots)
        count = _list_seat(search, count, home)
        count = _list_seat(search, count, routes.seats[home].before)
    for seat in search.some_seats[:count]:
        search.listed[seat] = False
    return count


@subroutine
def _put_back(
    shop: Shop, routes: Routes, scratch: Scratch, search: _Search, task: int, prices: Prices, anywhere: bool
) -> None:
    """Insert the task. If it is optional and does not fit, drop it with all that wait for it."""
    if not anywhere and shop.travel.moves and len(routes.seats) > _SEATS_ALL_TRIED:
        if insert(shop, routes, scratch, task, search.some_seats[: _likely_seats(shop, routes, search, task)], prices):
            return
        anywhere = shop.goal.value[task] == np.inf or np.random.random() < 0.1
    else:
        anywhere = True
    if anywhere and insert(shop, routes, scratch, task, search.all_seats, prices):
        return
    if shop.goal.value[task] < np.inf and routes.nodes[task].status != DROPPED:
        _drop(shop, routes, scratch, search, task)


@subroutine
def _drop(shop: Shop, routes: Routes, scratch: Scratch, search: _Search, task: int) -> None:
    take_out(shop, routes, task, int(np.int64(DROPPED)), scratch.near)
    search.stack[0] = task
    count = 1
    while count:
        count -= 1
        dropped = search.stack[count]
        for waiting in shop.waiting.task[shop.waiting.first[dropped] : shop.waiting.first[dropped + 1]]:
            if routes.nodes[waiting].status != DROPPED:
                take_out(shop, routes, waiting, int(np.int64(DROPPED)), scratch.near)
                search.stack[count] = waiting
                count += 1
    update_times(shop, routes, scratch.near)


@inlined
def _count_task(shop: Shop, score: Records, nodes: Records, task: int, sign: int) -> None:
    """Add a placed task's part in the trial's score, or with a sign of -1 take it off."""
    trial = score[_TRIAL]
    if nodes[task].status == PLACED:
        trial.left_out -= sign
        trial.lateness += sign * max(0.0, nodes[task].start + nodes[task].length - shop.goal.soft_deadline[task])
        if shop.goal.value[task] == np.inf:
            trial.missing -= sign
        else:
            trial.dropped_value -= sign * shop.goal.value[task]


@subroutine
def _score(shop: Shop, routes: Routes, search: _Search, tuning: Tuning) -> float:
    """Score the changed routes as the trial. Returns how much the weight of the missing tasks has risen.

    Where a detour can be a short cut, taking a task out can break a deadline. That rise is infinite.
    """
    journal = routes.journal
    search.scores[_TRIAL] = search.scores[_CURRENT]
    trial = search.scores[_TRIAL]
    rise = 0.0
    for task in journal.changed_nodes[: routes.counts[0].nodes]:
        node = routes.nodes[task]
        moved = int(node.status == PLACED) - int(journal.nodes[task].status == PLACED)
        if moved or shop.goal.soft_deadline[task] < np.inf:
            _count_task(shop, search.scores, journal.nodes, task, -1)
            _count_task(shop, search.scores, routes.nodes, task, 1)
        if moved and shop.goal.value[task] == np.inf:
            rise -= moved * search.absences[task]
        if (
            not shop.travel.straight
            and node.status == PLACED
            and node.start > node.latest + 2 * search.tolerance + routes.instant
        ):
            rise = np.inf
    for seat in journal.changed_seats[: routes.counts[0].seats]:
        trial.travel += routes.seats[seat].leg - journal.seats[seat].leg
    robots = len(shop.available)
    trial.makespan = total = excess = 0.0
    mark = search.scores[_BEST].makespan * (1 - tuning.slack)
    for robot in range(robots):
        end = route_end(shop, routes, robot)
        trial.makespan = max(trial.makespan, end)
        total += max(end, shop.available[robot])
        excess += max(0.0, end - mark)
    weights = shop.goal.weights
    rest = weights.travel * trial.travel + weights.lateness * trial.lateness
    trial.objective = weights.makespan * trial.makespan + rest
    smooth = tuning.last_share * trial.makespan + ((1 - tuning.last_share) * total + tuning.spread * excess) / robots
    trial.energy = weights.makespan * smooth + rest
    routes.counts[0].visits += robots // 2 + routes.counts[0].nodes
    return rise


@inlined
def _value_change(new: float, old: float) -> float:
    """Without what a running sum gathers through rounding."""
    return 0.0 if abs(new - old) <= 1e-9 * max(new, old, 1e-3) else new - old


@subroutine
def _keep(shop: Shop, routes: Routes, search: _Search) -> None:
    """Make the trial the current schedule, and the best one if it is."""
    settle(routes, True)
    trial = search.scores[_TRIAL]
    best = search.scores[_BEST]
    if trial.left_out == 0 and shop.goal.possible.all():
        trial.dropped_value = 0.0
    search.scores[_CURRENT] = trial
    change = _value_change(trial.dropped_value, best.dropped_value)
    if (trial.missing, change, trial.objective) < (best.missing, 0.0, best.objective * (1 - 1e-13)):
        search.scores[_BEST] = trial
        for task in range(len(search.best_start)):
            search.best_start[task] = routes.nodes[task].start
        for seat in range(len(search.best_robot)):
            search.best_robot[seat] = routes.seats[seat].robot


@kernel
def _build(
    shop: Shop, routes: Routes, scratch: Scratch, search: _Search, tasks: IntArray, visits: int, tuning: Tuning
) -> int:
    """Insert these tasks in turn, for so many visits. Returns how many were tried."""
    end = routes.counts[0].visits + visits
    done = 0
    while True:
        broken = _score(shop, routes, search, tuning) == np.inf
        if broken:
            settle(routes, False)
        elif done == len(tasks) or routes.counts[0].visits >= end:
            _keep(shop, routes, search)
        else:
            settle(routes, True)
            search.scores[_CURRENT] = search.scores[_TRIAL]
        if done == len(tasks) or routes.counts[0].visits >= end:
            return done
        _put_back(shop, routes, scratch, search, tasks[done], _prices(shop, search, tuning), done >= 0)
        done += 1


@inlined
def _order_ruin(shop: Shop, routes: Routes, ruin: Ruin, search: _Search, count: int) -> None:
    """Mostly at random, but at times the largest, the most urgent, the furthest or the most valuable first."""
    rule = draw(8)
    for position in range(count):
        task = ruin.tasks[position]
        key = np.random.random()
        if rule == 0:
            key = -(1 + key) * shop.shortest[task] * (shop.teams.first_seat[task + 1] - shop.teams.first_seat[task])
        elif rule == 1 and shop.latest[task] < np.inf:
            key = -1 / (shop.unit + shop.latest[task] - shop.head[task])
        elif rule == 2:
            key = -shop.head[task] - key * shop.unit
        elif rule == 3 and shop.goal.value[task] < np.inf:
            key = -(1 + key) * shop.goal.value[task] / (shop.shortest[task] + shop.unit)
        if shop.goal.value[task] == np.inf and search.scores[_CURRENT].left_out:
            key -= 1e9 * shop.unit * (1 + (routes.nodes[task].status != PLACED and rule & 1))
        at = position
        while at and search.urgency[at - 1] > key:
            search.urgency[at] = search.urgency[at - 1]
            ruin.tasks[at] = ruin.tasks[at - 1]
            at -= 1
        search.urgency[at] = key
        ruin.tasks[at] = task


@inlined
def _is_awaited(shop: Shop, routes: Routes, task: int) -> bool:
    found = False
    for waiting in shop.waiting.task[shop.waiting.first[task] : shop.waiting.first[task + 1]]:
        found |= routes.nodes[waiting].status != DROPPED
    return found


@inlined
def _accepts(search: _Search, rise: float, temperature: float, value_temperature: float) -> bool:
    trial = search.scores[_TRIAL]
    current = search.scores[_CURRENT]
    if rise == np.inf or (trial.missing and not current.missing):
        return False
    if rise:
        return rise < 0 or trial.missing < current.missing
    change = _value_change(trial.dropped_value, current.dropped_value)
    if change:
        return change < (value_temperature * np.random.exponential() if current.left_out else 0.0)
    return trial.energy <= current.energy + temperature * np.random.exponential()


@kernel
def _anneal(
    shop: Shop,
    routes: Routes,
    scratch: Scratch,
    ruin: Ruin,
    search: _Search,
    visits: int,
    temperature: float,
    value_temperature: float,
    tuning: Tuning,
) -> None:
    counts = routes.counts[0]
    end = counts.visits + visits
    shares = Shares(tuning.critical * (shop.goal.weights.makespan > 0), tuning.strings, tuning.place, tuning.time)
    while counts.visits < end:
        give_up = counts.visits + _MOST_VISITS_PER_ROUND
        current = search.scores[_CURRENT]
        mend = current.left_out > 0 and np.random.random() < (0.7 if current.missing else 0.3)
        wanted = 1 + draw(int(tuning.removed))
        count = choose_tasks(shop, routes, ruin, search.neighbours, wanted, shares, mend)
        _order_ruin(shop, routes, ruin, search, count)
        for task in ruin.tasks[:count]:
            if routes.nodes[task].status == PLACED:
                bound = shop.goal.value[task] == np.inf or _is_awaited(shop, routes, task)
                take_out(shop, routes, task, PENDING if bound else DROPPED, scratch.near)
        update_times(shop, routes, scratch.near)
        prices = _prices(shop, search, tuning)
        for task in ruin.tasks[:count]:
            if shop.goal.value[task] == 0 and np.random.random() < 0.5:
                _drop(shop, routes, scratch, search, task)
            elif counts.visits < give_up:
                _put_back(shop, routes, scratch, search, task, prices, count < 0)
        rise = _score(shop, routes, search, tuning)
        if counts.visits < give_up and _accepts(search, rise, temperature, value_temperature):
            _keep(shop, routes, search)
        else:
            settle(routes, False)
        if current.missing:
            for task in ruin.tasks[:count]:
                search.absences[task] += routes.nodes[task].status == PENDING
        counts.visits += 20
