"""Loads as kernels read them. The robot in a task's first visit is the one that carries its load."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray
from lightning_magnet.core.jit.helpers import Records
from lightning_magnet.scheduling.problem import TOLERANCE, SchedulingProblem, WaitColumns

NO_PARTNER = -1

HANDLING = np.dtype(  # what a task does to the load on board
    [
        ("delivered", "f8"),  # has been on board since home, and is left here
        ("change", "f8"),  # a shipment's load at its pickup, and minus that at its drop-off
        ("partner", "i4"),  # the shipment's other end
        ("is_pickup", "?"),
        ("is_dropoff", "?"),
        ("carries", "?"),  # whether it has a delivery or a shipment
    ],
    align=True,
)


class Loads(NamedTuple):
    of: Records  # (tasks,)
    payload: FloatArray  # (robots,) with room for rounding
    apply: bool  # whether any task has a load
    has_shipments: bool

    @classmethod
    def of_problem(cls, problem: SchedulingProblem) -> "Loads":
        tasks, robots = problem.shape
        handling = np.zeros(tasks, HANDLING)
        handling["partner"] = problem.partner
        if not (problem.shipments or problem.states("delivery")):
            return cls(handling, np.full(robots, np.inf), apply=False, has_shipments=False)
        handling["delivered"] = problem.numbers("delivery")
        handling["change"] = problem.shipment_change
        handling["is_pickup"][[shipment.pickup for shipment in problem.shipments]] = True
        handling["is_dropoff"][[shipment.dropoff for shipment in problem.shipments]] = True
        handling["carries"] = (problem.partner != NO_PARTNER) | (handling["delivered"] > 0)
        payload = problem.numbers("payload") * (1 + TOLERANCE / 10)
        return cls(handling, payload, apply=True, has_shipments=bool(problem.shipments))

    def could_carry(self, duration: FloatArray) -> BoolArray:
        """(tasks, robots) which robots have the payload for each task's load, and can do both ends of its shipment."""
        own = np.arange(len(self.of))
        partner = np.where(self.of["partner"] == NO_PARTNER, own, self.of["partner"])
        before = self.of["delivered"] + np.maximum(0, -self.of["change"])
        can = (np.maximum(before, self.of["change"])[:, None] <= self.payload) & (duration < np.inf)
        return np.asarray(can & can[partner])

    def with_both_ends(self, marked: BoolArray) -> BoolArray:
        """These tasks, and the other ends of their shipments."""
        return np.asarray(marked | (marked[self.of["partner"]] & (self.of["partner"] != NO_PARTNER)))


def waits_with_shipments(problem: SchedulingProblem) -> WaitColumns:
    """The problem's waits, and then that of each drop-off for its pickup."""
    waits = problem.wait_columns
    if not problem.shipments:
        return waits
    pickup, dropoff = np.array([shipment[:2] for shipment in problem.shipments], np.int64).T
    return WaitColumns(
        np.append(waits.task, dropoff), np.append(waits.after, pickup), np.append(waits.delay, np.zeros(len(pickup)))
    )
