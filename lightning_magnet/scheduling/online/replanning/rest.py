"""The tasks that a re-plan has yet to plan, as a problem of their own."""

from collections.abc import Sequence

import numpy as np

from lightning_magnet.core import clock
from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.scheduling.arguments import MAKESPAN_ALONE, read_only
from lightning_magnet.scheduling.equipment import Battery, Shipment
from lightning_magnet.scheduling.online.remaining import Snapshot
from lightning_magnet.scheduling.online.replanning.on_board import Cargo
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.subset import BLANK, parts_of
from lightning_magnet.scheduling.terms import route_costs
from lightning_magnet.scheduling.turn import RobotLegs, distances_between


def stranded_robots(whole: SchedulingProblem, robots: RobotLegs, pending: IntArray, lost: BoolArray) -> BoolArray:
    """(robots,) which can no longer be home by the ends of their shifts."""
    if whole.speed is None or not (whole.return_home and whole.shift_ends):
        return np.zeros(len(lost), bool)
    outward = robots.distances(whole)
    way_home = _ways_home(whole, outward)
    stranded = (way_home > 0) & (robots.free + way_home / whole.speed > whole.shift_end + whole.tolerance / 2) & ~lost
    for robot in np.flatnonzero(stranded & (whole.distance is not None)).tolist():
        back = robots.free[robot] + _quickest_way_home(whole, outward[robot], pending, robot)
        stranded[robot] = back > whole.shift_end[robot] + whole.tolerance
    return stranded


def _ways_home(whole: SchedulingProblem, outward: FloatArray) -> FloatArray:
    return outward[:, whole.shape[0] :].diagonal() * (whole.return_home & whole.has_home)


class Rest:
    """The pending tasks as a problem, in which each robot's home is where it is now.

    A robot whose end matters even if it is given no task gets an anchor: a task of no length, there and then.
    A load on board is a delivery of its robot alone, or for a team a shipment whose pickup is a further anchor.
    """

    def __init__(
        self,
        whole: SchedulingProblem,
        kept: Schedule,
        pending: IntArray,
        robots: RobotLegs,
        idle: BoolArray,
        now: float,
        cargo: Cargo,
        batteries: Sequence[Battery],
    ) -> None:
        home = whole.shape[0] + np.arange(whole.shape[1])
        anchored = (robots.free > now) & (robots.origin != home) & (whole.objective != MAKESPAN_ALONE)
        if whole.speed is not None:
            outward = robots.distances(whole)
            anchored |= _ways_home(whole, outward) > 0
        if whole.place_leg_costs is not None:
            anchored |= whole.place_leg_costs[robots.origin, home] > 0
        ends = np.flatnonzero(anchored & ~idle & (robots.free <= whole.shift_end))
        anchors = np.append(ends, np.array([held.robot for held in cargo.for_teams], np.int64))

        duration = np.full((len(pending) + len(anchors), len(home)), np.inf)
        duration[: len(pending)] = np.where(cargo.able[pending] & ~idle, whole.duration[pending], np.inf)
        duration[len(pending) + np.arange(len(anchors)), anchors] = 0
        self._pending = pending
        self._anchors = anchors

        labels = whole.task_names.labels()
        given = parts_of(
            whole,
            np.append(pending, np.full(len(anchors), BLANK)),
            np.arange(len(home)),
            tasks=[
                *(labels[task] for task in pending),
                *(f"\0{robot}" for robot in ends),
                *(f"the load on board for {labels[held.task]}" for held in cargo.for_teams),
            ],
            duration=duration,
            # Where only anchors are left, the rest has no durations from which to tell its own tolerance.
            deadline=np.append(whole.deadline[pending], robots.free[anchors] + whole.tolerance),
            request=np.append(whole.request[pending], robots.free[anchors]),
            distance=None,
            leg_costs=_leg_costs(whole, robots.origin, pending, anchors, home),
            value=np.concatenate([cargo.value[pending], np.full(len(ends), np.inf), np.zeros(len(cargo.for_teams))]),
            delivery=np.append(cargo.delivery[pending], np.zeros(len(anchors))),
            payload=cargo.payload,
            battery=None,
            batteries=batteries,
            chargers=[charger._replace(node=None) for charger in whole.chargers],
        )
        given["shipments"] += [
            Shipment(anchor, int(np.searchsorted(pending, held.task)), held.load)
            for anchor, held in enumerate(cargo.for_teams, len(pending) + len(ends))
        ]
        straight = whole.travels and whole.distance is None and not whole.return_home and not len(anchors)
        self.problem = Snapshot(
            now,
            given,
            earliest=np.append(_earliest(whole, kept, pending, now), robots.free[anchors]),
            free=robots.free,
            points=robots.points[:, : whole.location.shape[1]] if straight else [None] * len(home),
            in_use=(np.isin(np.arange(len(home)), kept.robot) | whole.cells("in_use")).tolist(),
            straight=straight,
            distances=lambda: _distances(whole, outward, pending, anchors, home),
        ).remaining_problem()
        self.anchor_deadlines = {self.problem.describe_deadline(task) for task in range(len(pending), len(duration))}

    def paid_for_by_anchors(self, planned: Schedule) -> float:
        """The costs of this plan's routes that no plan of this problem can save, but that a plan of the whole could."""
        return float(route_costs(self.problem)[np.intersect1d(self._anchors, planned.robot)].sum())

    def restated(self, plan: Schedule) -> Schedule:
        """Entries of pending tasks as a plan of this problem, with each anchor first on its route."""
        first = np.full(len(self._anchors), -np.inf)
        return Schedule(
            task=np.concatenate(
                [len(self._pending) + np.arange(len(first)), np.searchsorted(self._pending, plan.task)]
            ),
            robot=np.concatenate([self._anchors, plan.robot]),
            start=np.concatenate([first, plan.start]),
            finish=np.concatenate([first, plan.finish]),
            charging=plan.charging,
        )


def _quickest_way_home(problem: SchedulingProblem, outward: FloatArray, pending: IntArray, robot: int) -> float:
    """In a matrix, the way through some tasks or chargers can be quicker than the direct one."""
    with clock.loading():
        from scipy.sparse.csgraph import csgraph_from_dense, dijkstra
    assert problem.speed is not None
    chargers = _chargers(problem) if problem.cells("battery")[robot] else pending[:0]
    places = np.concatenate([pending, [problem.shape[0] + robot], chargers])
    stay = np.append(problem.duration[pending, robot], np.zeros(1 + len(chargers)))
    legs = distances_between(problem, places, places) / problem.speed[robot] + stay
    to_home = dijkstra(csgraph_from_dense(legs.T, null_value=np.inf), indices=len(pending))
    return float((outward[places] / problem.speed[robot] + stay + to_home).min())


def _chargers(problem: SchedulingProblem) -> IntArray:
    return np.arange(sum(problem.shape), len(problem.points))


def _distances(
    problem: SchedulingProblem, outward: FloatArray, pending: IntArray, anchors: IntArray, home: IntArray
) -> FloatArray:
    """Over the pending tasks, the anchors, the homes and the chargers. Legs from a home begin where its robot is."""
    places = np.concatenate([pending, home[anchors], home, _chargers(problem)])
    distance = distances_between(problem, places, places)
    owners = np.concatenate([anchors, np.arange(len(home))])
    here = len(pending) + np.arange(len(owners))
    distance[here] = outward[np.ix_(owners, places)]
    anchor, fixed = here[: len(anchors)], np.setdiff1d(np.arange(len(places)), here)
    # No task may slip in before an anchor, not even one of no length that is just where the robot is.
    back = distance[np.ix_(anchor, fixed)].T
    distance[np.ix_(fixed, anchor)] = np.where(back > 0, back, distance.max(initial=0))
    distance[np.ix_(here, anchor)] *= owners[:, None] != anchors
    return read_only(distance)


def _leg_costs(
    problem: SchedulingProblem, origin: IntArray, pending: IntArray, anchors: IntArray, home: IntArray
) -> FloatArray | None:
    """Likewise. A robot's next leg costs as from its last task or stop, however far it has come since."""
    if problem.place_leg_costs is None:
        return None
    origins = np.concatenate([pending, origin[anchors], origin, _chargers(problem)])
    targets = np.concatenate([pending, home[anchors], home, _chargers(problem)])
    costs = problem.place_leg_costs[np.ix_(origins, targets)]
    anchor = slice(len(pending), len(pending) + len(anchors))
    costs[:, anchor] = costs.max(initial=0)  # so that a way back to one is no short cut
    costs[anchor.start : anchor.stop + len(home), anchor] = 0.0
    return costs


def _earliest(problem: SchedulingProblem, kept: Schedule, pending: IntArray, now: float) -> FloatArray:
    """(pending,) the start that its release allows, and the kept tasks that it waits for or may not overlap."""
    release = problem.release.copy()
    finish = np.full(problem.shape[0], -np.inf)
    finish[kept.task] = kept.finish
    for running in np.flatnonzero(finish > now).tolist():
        near = pending[problem.near(running, pending)]
        release[near] = np.maximum(release[near], finish[running])
    task, after, delay = problem.wait_columns
    np.maximum.at(release, task, finish[after] + delay)
    return release[pending]
