"""How often past plans gave a task to a robot, left it out, or made a leg."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.costs import Choices
from lightning_magnet.learning.costs.search import ProblemColumns

# A plan counts by its likeness to the problem to this power, so that a Monday learns most from Mondays.
_SHARPNESS = {"past": 0, "like days": 4, "the likest days": 16}
_OF_LEGS = ("share", "log share", "reverse share", "log chances")
LEG_COUNTS = tuple(f"{kind} in {name}" for name in _SHARPNESS for kind in _OF_LEGS)
_PRIOR = 0.5  # plans, in which each choice is as likely as any other
_HIDDEN = 0.1  # the share of the other plans that a problem which is learned from does not count
_LEAST_SHARE = 0.01


class PastPlan(NamedTuple):
    """A plan as it is stored with a model. Its pairs and legs refer to its own tasks and robots by position."""

    digest: str
    tasks: list[str]
    robots: list[str]
    pairs: list[list[int]]  # task and robot
    legs: list[list[int]]  # origin and target

    @classmethod
    def of(cls, digest: str, description: ProblemColumns, choices: Choices) -> "PastPlan":
        legs = np.stack([choices.origin, choices.target], 1).tolist()
        return cls(digest, description.task_keys, description.robot_keys, np.argwhere(choices.pairs).tolist(), legs)


class Counted(NamedTuple):
    """Shares of the past plans in which each choice could have been made."""

    left_out: FloatArray  # (tasks,)
    pairs: FloatArray  # (tasks, robots)
    legs: FloatArray  # (places, places)
    met: FloatArray  # (places, places) the weight of the plans that had both ends


class PastChoices:
    def __init__(self, plans: Sequence[PastPlan]) -> None:
        self.plans = plans
        self._digests = np.array([plan.digest for plan in plans], str)
        self._numbers: dict[tuple[bool, str], int] = {}
        places, done, pairs, legs = ([np.zeros((0, 3), np.int64)] for _ in range(4))
        for at, plan in enumerate(plans):
            keys = [*((False, key) for key in plan.tasks), *((True, key) for key in plan.robots)]
            number = np.array([self._numbers.setdefault(key, len(self._numbers)) for key in keys], np.int64)
            task, robot = np.array(plan.pairs, np.int64).reshape(-1, 2).T
            origin, target = np.array(plan.legs, np.int64).reshape(-1, 2).T
            for found, ends in (
                (places, (number, number)),
                (done, (number[np.unique(task)],) * 2),
                (pairs, (number[task], number[len(plan.tasks) + robot])),
                (legs, (number[origin], number[target])),
            ):
                found.append(np.stack([np.full(len(ends[0]), at), *ends], 1))
        # Rows of a plan and two keys.
        self._places, self._done, self._pairs, self._legs = map(np.concatenate, (places, done, pairs, legs))
        self._sizes = np.array([len(set(plan.tasks)) for plan in plans])

    def counted(self, description: ProblemColumns, but_for: str = "", powers: Sequence[int] = (0,)) -> list[Counted]:
        """For each power of the plans' likeness. A problem that is learned from must not count its own plan."""
        keys = [*((False, key) for key in description.task_keys), *((True, key) for key in description.robot_keys)]
        unknown = len(self._numbers)
        numbers, of_place = np.unique(
            np.array([self._numbers.get(key, unknown) for key in keys], np.int64), False, True
        )
        local = np.full(unknown + 1, -1)
        local[numbers] = np.arange(len(numbers))
        tasks, robots = len(description.task_keys), len(description.robot_keys)
        of_task, of_robot = of_place[:tasks], of_place[tasks:]

        def here(rows: IntArray) -> tuple[IntArray, IntArray, IntArray]:
            plan, first, second = rows[:, 0], local[rows[:, 1]], local[rows[:, 2]]
            kept = (first >= 0) & (second >= 0)
            return plan[kept], first[kept], second[kept]

        def summed(rows: tuple[IntArray, IntArray, IntArray], weight: FloatArray) -> FloatArray:
            size = len(numbers)
            return np.bincount(rows[1] * size + rows[2], weight[rows[0]], size**2).reshape(size, size).astype(float)

        places, done, pairs, legs = map(here, (self._places, self._done, self._pairs, self._legs))
        copies = np.zeros((len(self.plans), len(numbers)))
        np.add.at(copies, places[:2], 1.0)
        shared = (copies[:, np.unique(of_task)] > 0).sum(1)
        likeness = shared / np.maximum(1, self._sizes + len(set(description.task_keys)) - shared)
        is_counted = self._digests != but_for
        if not is_counted.all():
            # With all the others counted, what is missing from the total would give away the problem's own plan.
            is_counted &= np.random.default_rng(int(is_counted.argmin())).random(len(self.plans)) >= _HIDDEN
        likeness = likeness * is_counted / max(float(likeness.max(initial=0.0, where=is_counted)), 1e-9)
        found = []
        for power in powers:
            weight = likeness**power * is_counted
            met = (copies.T * weight) @ (copies > 0)
            seen = np.diag(met)[of_task]
            both = met[np.ix_(of_place, of_place)]
            chosen = summed(pairs, weight)[np.ix_(of_task, of_robot)]
            found.append(
                Counted(
                    left_out=(seen - np.diag(summed(done, weight))[of_task] + _PRIOR / 2) / (seen + _PRIOR),
                    pairs=(chosen + _PRIOR / max(1, robots)) / (both[:tasks, tasks:] + _PRIOR),
                    legs=summed(legs, weight)[np.ix_(of_place, of_place)] / (both + _PRIOR),
                    met=both,
                )
            )
        return found

    def add_columns(self, description: ProblemColumns, but_for: str) -> None:
        for name, counts in zip(_SHARPNESS, self.counted(description, but_for, list(_SHARPNESS.values()))):
            description.tasks[f"left out in {name}"] = counts.left_out
            description.pairs[f"log share in {name}"] = np.log(counts.pairs + _LEAST_SHARE)
            if description.legs:
                columns = counts.legs, np.log(counts.legs + _LEAST_SHARE), counts.legs.T, np.log1p(counts.met)
                description.legs |= {f"{kind} in {name}": column for kind, column in zip(_OF_LEGS, columns)}
