"""Learned work allocation for robot teams. Importing this loads no torch."""

from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.errors import InputError
from lightning_magnet.family import Verdict
from lightning_magnet.reading import read
from lightning_magnet.result import Result, Status
from lightning_magnet.saving import save
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.solving import check, replan, solve, solve_many

__all__ = [
    "AssignmentProblem",
    "InputError",
    "Result",
    "SchedulingProblem",
    "Status",
    "Verdict",
    "check",
    "read",
    "replan",
    "save",
    "solve",
    "solve_many",
]
