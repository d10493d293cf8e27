"""Learned work allocation for robot teams. Importing this loads no torch."""

from lightning_magnet.assignment.family import ASSIGNMENT
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.monitor import Progress
from lightning_magnet.core.problem import Verdict
from lightning_magnet.core.result import Result, Status
from lightning_magnet.core.solving import check, replan, solve, solve_many
from lightning_magnet.files.reading import read
from lightning_magnet.reports.saving import save
from lightning_magnet.scheduling.family import SCHEDULING
from lightning_magnet.scheduling.problem import SchedulingProblem

__all__ = [
    "ASSIGNMENT",
    "SCHEDULING",
    "AssignmentProblem",
    "InputError",
    "Progress",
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
