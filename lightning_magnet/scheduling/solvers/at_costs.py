"""Ruin and recreate at costs that are laid over a problem, whose data is prepared only once."""

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.costs import CostTables
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import seed_kernels
from lightning_magnet.scheduling.arguments import Weights
from lightning_magnet.scheduling.data.objective import GivenCosts
from lightning_magnet.scheduling.data.partial_schedule import Solution
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.solvers.ruin_recreate.search import RuinAndRecreate, no_schedule

_WORK_UNITS_PER_ITERATION = 1000
_SMALL, _BOLDEST = 100, 4  # tasks, under which the heat and the tries grow, and the most that they grow by
_WARM_PROGRESS = 0.3  # at which a search from a given plan begins to cool, since full heat would only lose that plan


def with_costs(data: ProblemData, tables: CostTables, returns_home: bool) -> ProblemData:
    """The problem whose best plan is the cheapest at these costs. Prizes take the place of a ranking by values.

    The search takes no negative cost. So a task's pairs, or the legs into it, are raised together, and its prize
    with them, which changes every plan's cost alike. Where a team's size is free, they are cut off at 0 instead.
    """
    ticks = data.scale.ticks / data.scale.per
    own, weights = data.objective.given, Weights(*(tables.objective * weight for weight in data.objective.weights))
    tasks = len(data.site)
    is_fixed = data.visit_count == data.team_size
    pairs = _sum(weights.pair_costs * own.pairs, None if tables.pairs is None else ticks * tables.pairs)
    has_legs = tables.legs is not None and data.travel.moves
    legs = _sum(weights.leg_costs * own.legs, ticks * _over_places(data, tables, returns_home) if has_legs else None)
    prizes = _sum(weights.dropped * own.prizes, None if tables.prizes is None else ticks * tables.prizes)

    raised = np.zeros(tasks)
    if pairs.size:
        raised = -pairs.min(1, initial=0.0, where=data.duration < np.inf) * is_fixed
        pairs += raised[:, None]
    if legs.size:
        raised = raised + _raise_legs(legs, tasks, is_fixed)
    if prizes.size:
        prizes = np.where(data.required, 0.0, prizes + raised * data.team_size)
        if prizes.min() < 0:  # a task that is better left out costs that much more to do
            pairs = _sum(pairs, np.zeros(data.duration.shape)) - (np.minimum(prizes, 0) / data.team_size)[:, None]

    given = GivenCosts(np.maximum(pairs, 0), np.maximum(legs, 0), np.maximum(prizes, 0), bool(pairs.size or legs.size))
    objective = data.objective._replace(
        weights=weights._replace(
            pair_costs=float(pairs.size > 0), leg_costs=float(legs.size > 0), dropped=float(prizes.size > 0)
        ),
        given=given,
        value=np.where(data.required, np.inf, 0.0) if prizes.size else data.objective.value,
    )
    return data._replace(objective=objective, basic=False)


def _sum(own: FloatArray, added: FloatArray | None) -> FloatArray:
    """An empty table is one that is not there."""
    return own if added is None else np.ascontiguousarray(own + added if own.size else added)


def _over_places(data: ProblemData, tables: CostTables, returns_home: bool) -> FloatArray:
    """With the chargers too. The way on from a charger costs what is usual for a leg into that place."""
    assert tables.legs is not None
    size = len(tables.legs)
    legs = np.zeros((len(data.travel.points),) * 2)
    legs[:size, :size] = tables.legs
    if size < len(legs):
        legs[size:, :size] = np.median(tables.legs, axis=0)
    if not returns_home:
        legs[:, len(data.site) : size] = 0.0
    legs[len(data.site) : size, len(data.site) : size] = 0.0
    return legs


def _raise_legs(legs: FloatArray, tasks: int, is_fixed: BoolArray) -> FloatArray:
    """In place. Returns by how much the legs into each task have risen."""
    np.fill_diagonal(legs, 0.0)
    # A robot that leaves a home or a charger also enters it, so a cost can move from the one leg to the other.
    moved = -legs[:tasks, tasks:].min(0, initial=0.0)
    legs[:tasks, tasks:] += moved
    legs[tasks:, :tasks] -= moved[:, None]
    raised: FloatArray = -legs[:, :tasks].min(0, initial=0.0) * is_fixed
    legs[:, :tasks] += raised
    np.fill_diagonal(legs, 0.0)
    return raised


def anneal_at_costs(
    data: ProblemData, neighbours: IntArray, start: Solution | None, iterations: int, seed: int, deadline: Deadline
) -> Solution:
    """Search until the deadline if there is one, and else for about so many iterations for each task."""
    seed_kernels(seed % 2**32)
    tasks = len(data.site)
    # Costs of pairs make unlike robots of like ones, and a whole route must then melt to change its robot.
    # A small problem has the time for that, and for several tries.
    boldness = float(np.clip(_SMALL / tasks, 1, _BOLDEST)) if data.objective.given.apply else 1.0
    tries = 1 if start is not None else int(boldness)
    first = no_schedule(data) if start is None else Solution.of(data, start.order, start.robot, start.stops)
    work = iterations * tasks * _WORK_UNITS_PER_ITERATION / tries
    began = 0.0 if start is None else _WARM_PROGRESS
    found = []
    for left in range(tries, 0, -1):
        until = deadline.share(1 / left)
        search = RuinAndRecreate(data, neighbours, first)
        search.build()
        search.temperature = boldness * search.first_temperature()
        before = search.work
        while not until.passed:
            progress = until.elapsed / until.seconds if until.limited else (search.work - before) / work
            if progress >= 1:
                break
            search.advance(began + (1 - began) * progress, -np.inf)
        found.append(search.best())
    return min(found, key=lambda solution: solution.rank)
