"""Groups of tasks that compete for the same robots or the same clique. Bounds and proofs of overload rest on them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.scheduling.data.problem_data import ProblemData
from lightning_magnet.scheduling.data.travel import nearest_legs
from lightning_magnet.scheduling.problem import SchedulingProblem

_MOST_GROUPS = 24  # of several robots, by what they can do and by skill
_MOST_CLIQUES = 100


class Load(NamedTuple):
    tasks: IntArray
    demand: IntArray  # (those tasks,) how many of the robots each takes
    robots: IntArray | None  # None for a clique, in which one task runs at a time
    skill: str | None = None  # that makes those robots a group

    @property
    def at_once(self) -> int:
        return 1 if self.robots is None else len(self.robots)


def loads(problem: SchedulingProblem, data: ProblemData, done: BoolArray) -> Iterator[Load]:
    """The heaviest loads that these tasks make, beginning with that on all robots."""
    tasks = np.flatnonzero(done)
    if not len(tasks):
        return
    able = data.duration[tasks] < np.inf
    size = data.team_size[tasks]
    everyone = np.flatnonzero(able.any(0))
    yield Load(tasks, size, everyone)

    members = data.clique_tasks()
    shared = np.flatnonzero(np.diff(members.first) > 1)
    for clique in shared[np.argsort(-data.clique_work[shared])[:_MOST_CLIQUES]]:
        inside = members.of(clique)[done[members.of(clique)]]
        if len(inside):
            yield Load(inside, np.ones(len(inside), np.int64), None)

    choices = able.sum(1)
    only = np.where(choices == 1, able.argmax(1), -1)
    for robot in np.unique(only[only >= 0]):
        yield Load(tasks[only == robot], size[only == robot], np.array([robot]))

    packed = np.packbits(able, axis=1)
    work: dict[bytes, float] = {}
    for at in np.flatnonzero((choices > 1) & (choices < len(everyone))):
        pattern = packed[at].tobytes()
        work[pattern] = work.get(pattern, 0.0) + data.shortest[tasks[at]] * size[at] / choices[at]
    for pattern in sorted(work, key=lambda pattern: -work[pattern])[:_MOST_GROUPS]:
        group = np.frombuffer(pattern, np.uint8)
        confined = ~(packed & ~group).any(1)
        yield Load(tasks[confined], size[confined], np.flatnonzero(np.unpackbits(group)))

    needing: dict[str, list[tuple[int, int]]] = {}
    for task in tasks[size > 1].tolist():
        for skill, count in problem.needs_of(task).items():
            needing.setdefault(skill, []).append((task, count))
    for skill in sorted(needing, key=lambda skill: -len(needing[skill]))[:_MOST_GROUPS]:
        needers, counts = np.array(needing[skill]).T
        yield Load(needers, counts, np.flatnonzero(problem.holders(skill)), skill)


def shortest_legs(data: ProblemData) -> tuple[FloatArray, FloatArray]:
    """(tasks + robots,) the least distance into each place, and out of each."""
    inward, outward = np.full((2, sum(data.duration.shape)), np.inf if data.travel.moves else 0.0)
    if data.travel.moves:
        nearest_legs(data.travel.by_any_chargers(), inward, outward)
    return inward, outward
