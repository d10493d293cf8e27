"""The assignment family, as shared code sees it. What is slow to import is imported when it is first used."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from lightning_magnet.assignment import generators, plan, replan
from lightning_magnet.assignment.formats import charts, fields, report, sheets, table, unit_cost
from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.core.rules import Rules
from lightning_magnet.core.solver import Solver
from lightning_magnet.files.formats import Formats
from lightning_magnet.files.plans.presentation import Presentation
from lightning_magnet.planning.family import Family

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lightning_magnet.learning.parts import Learning


def _features(problem: AssignmentProblem) -> list[str]:
    return [] if problem.presence is None else ["presence"]


def _solvers() -> Mapping[str, Solver[AssignmentProblem, Assignment]]:
    from lightning_magnet.assignment.solvers.methods import SOLVERS

    return SOLVERS


def _learning() -> "Learning[AssignmentProblem, Assignment]":
    from lightning_magnet.assignment.learning.parts import LEARNING

    return LEARNING


def _draw(problem: AssignmentProblem, assignment: Assignment) -> "Figure":
    from lightning_magnet.assignment.plot import draw

    return draw(problem, assignment)


def _read_hdf5(path: Path) -> Iterable[tuple[str, AssignmentProblem, Assignment | None]]:
    from lightning_magnet.assignment.formats.hdf5 import read_dataset

    return read_dataset(path)


ASSIGNMENT = Family(
    name="assignment",
    rules=Rules(
        problem_type=AssignmentProblem,
        size_names=("agents", "tasks"),
        objective_name="expected reward",
        maximise=True,
        check=plan.check,
        tolerance=plan.proof_tolerance,
        features=_features,
        agreement=plan.agreement,
        at_stake=plan.total_worth,
        measures=plan.missed_reward,
        remainder=replan.remainder,
        amended=replan.amended,
    ),
    formats=Formats(
        json_keys=fields.REQUIRED + fields.OPTIONAL,
        from_dict=fields.from_dict,
        plan_key="assignment",
        plan_layout=plan.PLAN_LAYOUT,
        plan_to_rows=plan.to_rows,
        plan_from_rows=plan.from_rows,
        table=table.FORMAT,
        to_tables=sheets.to_tables,
        from_text=unit_cost.from_text,
        dataset_readers={".h5": _read_hdf5, ".hdf5": _read_hdf5},
        draw=_draw,
        presentation=Presentation(
            restate=plan.restate,
            context_keys=(plan.REFILLED,),
            report=report.report,
            sheet_names=report.SHEET_NAMES,
            charts=charts.charts,
        ),
    ),
    generators=generators.GENERATORS,
    solvers=_solvers,
    learning=_learning,
    baselines=("greedy",),
)
