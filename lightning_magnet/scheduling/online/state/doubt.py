"""Which robots a task may be planned for, once some have not arrived.

A fleet cannot tell which robot of a team failed to come. So it tries other teams in turn, and learns from those that
start. The choice is written into the problem's durations, so that it binds every policy.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.scheduling.online.state.jobs import is_later
from lightning_magnet.scheduling.online.state.part import Part
from lightning_magnet.scheduling.online.state.reach import Reach
from lightning_magnet.scheduling.problem import SchedulingProblem


class _Doubt(NamedTuple):
    """In a team for some task. Less is better."""

    tried: bool  # whether it has missed this very task
    holds_no_show: bool  # whether it has all who are still blamed for some no-show
    rank: int  # of its most doubted robot; 0 if it has none


class _Choice(NamedTuple):
    doubt: _Doubt
    team: IntArray


def doubted_last(problem: SchedulingProblem, part: Part, now: float) -> SchedulingProblem:
    """The part's problem, in which a doubted robot may do only the tasks whose least doubted team it is in."""
    if not part.state.no_shows:
        return problem
    choices = _Choices(problem, part, now)
    allowed = np.tile(choices.rank == 0, (problem.shape[0], 1))
    for task, (name, job) in enumerate(part.jobs.items()):
        if job.is_dropoff:  # it goes with its pickup
            allowed[task] = True
        elif not choices.gives_way(name):
            allowed[task, choices.best[name].team if name in choices.best else slice(None)] = True
    return replace(problem, duration=np.where(allowed, problem.duration, np.inf))


class _Choices:
    """The least doubted team that would be in time, for each pending task that has one.

    For a task with no deadline only idle robots count, so that a doubted one gets the chance to show that it works.
    """

    def __init__(self, problem: SchedulingProblem, part: Part, now: float) -> None:
        state = part.state
        self._state, self._now, self._reach = state, now, Reach(problem)
        self._number = {name: at for at, name in enumerate(part.jobs)}
        self._idle = np.array([not is_later(free, now) for free in problem.available])
        ranks = {name: rank for rank, name in enumerate(state.doubted, 1)}
        self.rank = np.array([ranks.get(name, 0) for name in part.positions])
        self.best = {name: choice for name in part.jobs if (choice := self._least_doubted(name))}

    def _least_doubted(self, name: str) -> _Choice | None:
        task, job = self._number[name], self._state.pending[name]
        able = (self._reach.last_departure[task] > -np.inf) & (self._idle | (job.task.deadline is not None))
        ranked = np.argsort(self.rank, kind="stable")
        if (team := self._reach.team(task, np.flatnonzero(able & (self.rank == 0)))) is not None:
            return _Choice(_Doubt(False, False, 0), team)
        for tried, holds_no_show in ((False, False), (False, True), (True, True)):
            barred = ([] if tried else job.missed_by) + ([] if holds_no_show else self._state.no_shows)
            if (team := self._reach.team_avoiding(task, ranked[able[ranked]], barred)) is not None:
                return _Choice(_Doubt(tried, holds_no_show, int(self.rank[team].max())), team)
        return None

    def gives_way(self, name: str) -> bool:
        """To a near task with a less doubted team or, if all its teams were tried, to one that needs their robots."""
        state, own = self._state, self.best.get(name)
        near = filter(state.is_next_in_line, self.best.keys() & state.near(state.pending[name]))
        if any(own is None or self.best[other].doubt < own.doubt for other in near):
            return True
        if own is None or not own.doubt.tried or len(own.team) == 1:
            return False
        return any(self._needs_some(other, own.team) for other in filter(state.is_next_in_line, self.best))

    def _needs_some(self, name: str, robots: IntArray) -> bool:
        """Whether a task has an untried team, but cannot count on other idle robots, and some of these could help."""
        task, (doubt, team) = self._number[name], self.best[name]
        if doubt.tried or is_later(self._reach.first_departure(task), self._now):
            return False
        has_others = self._idle[team].all() and not np.isin(team, robots).any()
        return not has_others and bool((self._reach.last_departure[task, robots] > -np.inf).any())
