"""What ruin and recreate keeps up to date, against the same worked out from nothing."""

from dataclasses import replace
from graphlib import TopologicalSorter
from itertools import pairwise

import numpy as np
import pytest
from pytest import approx

import lightning_magnet as lm
from lightning_magnet.core.deadline import Deadline
from lightning_magnet.core.jit.decorators import seed_kernels
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.solvers.dispatch import complete
from lightning_magnet.scheduling.solvers.ruin_recreate.routes import DROPPED, PLACED
from lightning_magnet.scheduling.solvers.ruin_recreate.score import CURRENT
from lightning_magnet.scheduling.terms import TERMS, totals
from tests.scheduling.oracle import GIVEN_TERMS, mixed_fields
from tests.scheduling.solvers.test_search import drawn, rebuilds


def routes_of(data, routes):
    """The tasks of each robot in order, by the links forwards, which those backwards must mirror."""
    visits, found = routes.visits, []
    for robot in range(len(data.available)):
        home = visit = data.teams.first_visit[-1] + robot
        found.append([])
        while True:
            assert visits["previous"][visits["following"][visit]] == visit and visits["robot"][visit] == robot
            if (visit := visits["following"][visit]) == home:
                break
            found[-1].append(int(visits["node"][visit]))
    return found


def recomputed(problem, data, routes):
    """Each live task's start, length, tail and last start, by longest paths. Conflicts go in order of start."""
    nodes, tasks = routes.nodes, problem.shape[0]
    live = np.flatnonzero(nodes["status"][:tasks] != DROPPED).tolist()
    placed = [task for task in live if nodes["status"][task] == PLACED]
    length = {task: max(data.shortest[task], routes.instant) for task in live}
    start = {task: data.release[task] for task in live}
    tail = dict.fromkeys(live, 0.0)
    latest = {task: data.deadline[task] for task in live}
    arcs = [(after, task, float(data.scale.to_ticks(np.array(delay)))) for task, after, delay in problem.waits]
    arcs = [arc for arc in arcs if arc[1] in live]
    for robot, route in enumerate(routes_of(data, routes)):
        arcs += [(one, other, problem.travel_time(robot, one, other)) for one, other in pairwise(route)]
        for task in route:
            length[task] = max(length[task], data.duration[task, robot])
        if route:
            first, last, home = route[0], route[-1], tasks + robot
            start[first] = max(start[first], data.available[robot] + problem.travel_time(robot, home, first))
            way_home = problem.travel_time(robot, last, home) * problem.return_home
            tail[last] = max(tail[last], way_home)
            latest[last] = min(latest[last], data.shift_end[robot] - way_home)
    for task in placed:
        near = np.array(placed)[problem.near(task, np.array(placed))].tolist()
        arcs += [(task, other, 0.0) for other in near if nodes["start"][task] < nodes["start"][other]]
    graph = {task: [origin for origin, target, _ in arcs if target == task] for task in live}
    position = {task: at for at, task in enumerate(TopologicalSorter(graph).static_order())}
    arcs.sort(key=lambda arc: position[arc[0]])
    for origin, target, lag in arcs:
        start[target] = max(start[target], start[origin] + length[origin] + lag)
    for origin, target, lag in reversed(arcs):
        tail[origin] = max(tail[origin], lag + length[target] + tail[target])
        latest[origin] = min(latest[origin], latest[target] - length[target] - lag)
    return {task: (start[task], length[task], tail[task] + length[task], latest[task] - length[task]) for task in live}


def compare(problem, data, work):
    routes, score = work.routes, work.evaluations.of[CURRENT]
    times = recomputed(problem, data, routes)
    kept = routes.nodes[list(times)][["start", "length", "tail", "latest"]].tolist()
    np.testing.assert_allclose(np.array(kept), np.array(list(times.values())), rtol=1e-9, atol=1e-7)
    entries = [(task, robot) for robot, route in enumerate(routes_of(data, routes)) for task in route]
    task, robot = np.array(entries, np.int64).reshape(-1, 2).T
    start, length = np.array([times[each][:2] for each in task]).reshape(-1, 2).T
    terms = totals(problem, Schedule(task, robot, *data.scale.to_time(np.array([start, start + length]))))
    weighted = np.array(problem.objective) > 0
    assert data.scale.to_time(score["terms"][weighted]) == approx(np.array(terms)[weighted], abs=1e-6)
    assert data.scale.to_time(score["objective"]) == approx(terms.dot(problem.objective), abs=1e-6)
    left_out = np.setdiff1d(np.arange(problem.shape[0]), task)
    assert score["missing"] == data.required[left_out].sum()
    ranked_first = 0 if problem.objective.dropped else problem.value[left_out[~data.required[left_out]]].sum()
    assert score["dropped_value"] == approx(ranked_first, abs=1e-9)


def kept_and_undone(problem, iterations, with_given=False):
    """Compare after each iteration, with every term weighted. Returns how many changed the routes, and how many not."""
    rng = np.random.default_rng(problem.shape)
    given = {"pair_costs": rng.random(problem.shape)} if with_given else {}
    if with_given and problem.travels:
        given["leg_costs"] = rng.random((sum(problem.shape),) * 2)
    terms = [term for term in TERMS if term in given or term not in GIVEN_TERMS] + ["dropped"] * with_given
    problem = replace(problem, objective=dict.fromkeys(terms, 0.5), **given)
    if (data := ProblemData.of(problem)) is None:
        return 0, 0
    seed_kernels(0)
    search = rebuilds(data, complete(data, PartialSchedule.empty(data), Deadline()))
    search.temperature = search.first_temperature()
    changed = 0
    for _ in range(iterations):
        before = search._work.routes.visits.copy()
        search.run(1, 6, 1.0)
        compare(problem, data, search._work)
        changed += (before != search._work.routes.visits).any()
    return changed, iterations - changed


@pytest.mark.parametrize("kind", ["plant", "teams", "time-windows", "flexible-job-shop"])
def test_times_and_terms_are_right_after_every_move_and_undo(kind):
    assert min(kept_and_undone(drawn(kind, (20, 6)), 60)) >= 3


@pytest.mark.parametrize("with_given", [False, True])
def test_they_are_right_with_any_mix_of_features(with_given):
    counts = [kept_and_undone(lm.SchedulingProblem(**mixed_fields(seed, 7)), 10, with_given) for seed in range(40)]
    assert np.sum(counts, axis=0).min() >= 30
