"""Schedules of several problems that are stepped together. The environments and the rollout are views of this."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from lightning_magnet.core.arrays import BoolArray, IntArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.core.jit.reference_lists import References
from lightning_magnet.core.solver import Outcome
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.registry import family_of
from lightning_magnet.planning.result import Result
from lightning_magnet.scheduling.data.partial_schedule import PartialSchedule, Solution
from lightning_magnet.scheduling.envs.episodes import EpisodeRows, Tally
from lightning_magnet.scheduling.envs.moves import begin_rows, step_rows, store_rows, store_rules
from lightning_magnet.scheduling.envs.observation import (
    Array,
    Problems,
    State,
    blank_problems,
    mapped,
    state_in,
    state_slots,
)
from lightning_magnet.scheduling.envs.prepared import PreparedProblem
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

_WORK_PER_THREAD = 100_000  # pairs of a task and a robot. With fewer, handing them over takes longer than the work
_LOCAL_WORK = 40  # what a move that needs no pass over the pairs counts as


class Endings(NamedTuple):
    """A copy of what a batch's plans are made from. Checking a plan costs more than playing it, so that waits."""

    problems: Sequence[PreparedProblem]
    problem: IntArray  # (rows,)
    order: IntArray  # (rows, tasks)
    placed: IntArray  # (rows,)
    robot: IntArray  # (rows, visits)
    stops: Records  # (rows, the most that any has)
    stop_count: IntArray  # (rows,)
    failed: BoolArray  # (rows,)

    def outcome(self, row: int) -> Outcome[Schedule]:
        prepared, order = self.problems[self.problem[row]], self.order[row, : self.placed[row]]
        if self.failed[row]:
            return Outcome(notes=(_why_failed(prepared.problem, order),))
        data = prepared.rules.data
        robot = self.robot[row, : data.teams.first_visit[-1]]
        return Outcome(Solution.of(data, order, robot, self.stops[row, : self.stop_count[row]]).schedule(data))

    def result(self, row: int) -> Result[SchedulingProblem, Schedule]:
        problem = self.problems[self.problem[row]].problem
        family = cast("Family[SchedulingProblem, Schedule]", family_of(problem))
        return Result.checked(family, problem, self.outcome(row), "policy")


def _why_failed(problem: SchedulingProblem, placed: IntArray) -> str:
    left_out = np.setdiff1d(np.flatnonzero(problem.value == np.inf), placed)
    if not len(left_out):
        for pickup, dropoff, _ in problem.shipments:
            if pickup in placed and dropoff not in placed:
                return f"the load of {problem.task_names.describe(pickup)} was picked up, but not dropped off"
        if problem.batteries:
            return "a robot charged for too long to keep a deadline, or to be home by the end of its shift"
        return "a robot could not be home by the end of its shift"
    others = f", with {len(left_out) - 1} more" if len(left_out) > 1 else ""
    return f"{problem.task_names.describe(int(left_out[0]))} is required, but was left out{others}"


class ScheduleBatch:
    """So many schedules of each problem, those of one problem next to each other.

    Attributes:
        prepared: The problems.
        shape: The tasks and robots to which all are padded.
        problems: What a policy sees of them. Its arrays are replaced, never changed.
        rows: The episodes. Its `state` lies in `buffer`, and each step changes it.
    """

    def __init__(
        self,
        prepared: Sequence[PreparedProblem],
        samples: int = 1,
        shape: tuple[int, int] | None = None,
        threads: int = 1,
    ) -> None:
        self.prepared = list(prepared)
        self.samples = samples
        self.shape = tasks, robots = shape or widest([each.problem.shape for each in prepared])
        self.threads = threads
        self.problems = blank_problems(len(prepared), tasks, robots)
        self._empty = mapped(lambda field: np.zeros((len(prepared), *field.shape[1:]), field.dtype), prepared[0].empty)
        self._describe(range(len(prepared)))

        problem = np.repeat(np.arange(len(prepared)), samples)
        self.slots = state_slots(len(problem), tasks, robots)
        self.buffer = np.zeros(self.slots[-1].end, np.uint8)
        self._partial = mapped(lambda field: field[problem], self._empty)
        self._tally = Tally.blank(problem, tasks, robots, _most_chargers(prepared))
        self._link()
        begin_rows(self._rules, self._stored, np.arange(len(problem)))

    def _describe(self, which: Sequence[int]) -> None:
        """Write these problems into `problems` and `_empty`, and widen the second if it must be."""
        tasks, robots = self.shape
        for at in which:
            shape = self.prepared[at].problem.shape
            if shape[0] > tasks or shape[1] > robots:
                raise InputError("a problem is {}x{}, but the environment is for {}x{}.".format(*shape, tasks, robots))
            _write_problem(self.problems, at, self.prepared[at].description)
        for name in PartialSchedule._fields:
            fields = [getattr(self.prepared[at].empty, name) for at in which]
            batch = _widened(getattr(self._empty, name), max(field.shape for field in fields))
            self._empty = self._empty._replace(**{name: batch})
            for at, field in zip(which, fields if batch.size else ()):
                _write_row(batch, at, field)

    def _link(self) -> None:
        """Give the kernels the arrays' addresses, which spares each step the unpacking of some hundred arrays."""
        self.rows = EpisodeRows(self._partial, self._tally, state_in(self.buffer, self.slots))
        self._stored = References([self.rows], store_rows)
        self._rules = References([each.rules for each in self.prepared], store_rules)

    def __getstate__(self) -> dict[str, Any]:
        """Addresses and threads mean nothing to a copy."""
        return {key: value for key, value in vars(self).items() if key not in ("rows", "_stored", "_rules", "_pool")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._link()

    def __len__(self) -> int:
        return len(self._tally.problem)

    def state(self) -> State[Array]:
        """A copy, which later steps leave alone."""
        return state_in(self.buffer.copy(), self.slots)

    def observation(self) -> dict[str, Array]:
        """Of a batch of one: a copy of each field, by name."""
        fields = self.problems._asdict() | self.rows.state._asdict()
        return {name: field[0].copy() for name, field in fields.items()}

    def step(self, actions: ArrayLike) -> None:
        actions = self._checked(actions)
        if len(self._cuts) == 2:
            step_rows(self._rules, self._stored, actions, 0, len(actions))
            return
        own, *shared = pairwise(self._cuts)
        waiting = [self._pool.submit(step_rows, self._rules, self._stored, actions, *part) for part in shared]
        step_rows(self._rules, self._stored, actions, *own)
        for part in waiting:
            part.result()

    def _checked(self, actions: ArrayLike) -> IntArray:
        given, count = np.asarray(actions), self.slots.mask.shape[1]
        if given.dtype.kind not in "iu" or given.size != len(self):
            wanted = "one whole number" if len(self) == 1 else f"{len(self)} whole numbers"
            raise InputError(
                f"a step takes {wanted}, as robot * tasks + task, but got {given.size} of type {given.dtype}."
            )
        checked = given.astype(np.int64).reshape(-1)
        if checked.view(np.uint64).max() >= count:
            wrong = checked[(checked < 0) | (checked >= count)][0]
            raise InputError(f"the action is {wrong}, but must lie between 0 and {count - 1}.")
        return checked

    @cached_property
    def _cuts(self) -> list[int]:
        """Where to part the rows among threads."""
        work = sum(_LOCAL_WORK if each.rules.local else each.rules.data.duration.size for each in self.prepared)
        parts = max(1, min(self.threads, len(self), work * self.samples // _WORK_PER_THREAD))
        return [part * len(self) // parts for part in range(parts + 1)]

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(len(self._cuts) - 2)

    def restart(self, rows: IntArray) -> None:
        """Begin these rows' episodes again."""
        is_whole = len(rows) == len(self) == len(self.prepared)
        own, problem = (slice(None), slice(None)) if is_whole else (rows, self._tally.problem[rows])
        for field, empty in zip(self._partial, self._empty):
            if field.size:
                field[own] = empty[problem]
        begin_rows(self._rules, self._stored, rows)

    def replace(self, which: Sequence[int], prepared: Sequence[PreparedProblem]) -> None:
        """Put other problems in the places of these. Their rows must be restarted before the next step."""
        self.prepared = list(self.prepared)  # `Endings` hold the old list, and observations the old arrays
        self.problems = mapped(np.copy, self.problems)
        for at, new in zip(which, prepared):
            self.prepared[at] = new
            store_rules(self._rules, at, new.rules)
        for field in self.problems:
            field[which] = 0
        self._describe(which)
        if any(field.shape[1:] != empty.shape[1:] for field, empty in zip(self._partial, self._empty)):
            self._partial = PartialSchedule(*map(_widened, self._partial, (empty.shape for empty in self._empty)))
            self._link()
        if (more := _most_chargers(prepared) - self._tally.approaches.shape[2]) > 0:
            self._tally = self._tally._replace(approaches=np.pad(self._tally.approaches, ((0, 0), (0, 0), (0, more))))
            self._link()

    def endings(self) -> Endings:
        partial, tally = self._partial, self._tally
        plans = partial.order.copy(), partial.placed.copy(), partial.robot.copy()
        stops = partial.stops[:, : partial.stop_count.max()].copy(), partial.stop_count.copy()
        return Endings(self.prepared, tally.problem, *plans, *stops, tally.failed.copy())

    def best_rows(self) -> IntArray:
        """(problems,) the row of each one's best plan: the least dropped value, and then the least objective."""
        tally = self._tally
        # Equal sums of different values must not differ through rounding.
        keys = tally.cost, tally.dropped_value.astype(np.float32), tally.failed, tally.problem
        return np.lexsort(keys)[:: self.samples]


def widest(shapes: Sequence[tuple[int, int]]) -> tuple[int, int]:
    """The most tasks and robots. There is room for one of each, since no axis of a tensor should be empty."""
    tasks, robots = np.max([(1, 1), *shapes], axis=0).tolist()
    return tasks, robots


def _most_chargers(prepared: Sequence[PreparedProblem]) -> int:
    return max(len(each.problem.chargers) for each in prepared)


def _widened(field: Array, shape: tuple[int, ...]) -> Array:
    if field.shape[1:] >= shape[1:]:
        return field
    return np.pad(field, ((0, 0), (0, shape[1] - field.shape[1])))


def _write_problem(batch: Problems[Array], at: int, single: Problems[Array]) -> None:
    (robots, tasks), padded = single.able.shape[1:], batch.able.shape[2]
    if tasks < padded:  # the homes follow the padded tasks
        places = np.concatenate([np.arange(tasks), padded + np.arange(robots)])
        spread = blank_problems(1, padded, robots)
        spread.location[0, places] = single.location[0]
        spread.distance[0][np.ix_(places, places)] = single.distance[0]
        spread.charger_distance[0, places] = single.charger_distance[0]
        single = single._replace(
            location=spread.location, distance=spread.distance, charger_distance=spread.charger_distance
        )
    for field, own in zip(batch, single):
        _write_row(field, at, own)


def _write_row(batch: Array, at: int, single: Array) -> None:
    """Copy a batch of one into the corner of a row that may be wider."""
    corner: Any = at if batch.shape[1:] == single.shape[1:] else (at, *map(slice, single.shape[1:]))
    batch[corner] = single[0]
