"""The scheduling family, as shared code sees it. What is slow to import is imported when it is first used."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from lightning_magnet.core import clock
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.replanning import Remainder, Replanning
from lightning_magnet.core.rules import Rules
from lightning_magnet.core.solver import Options, Outcome, Solver
from lightning_magnet.files.formats import Formats
from lightning_magnet.files.plans.presentation import Presentation
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.live import Live
from lightning_magnet.scheduling import generators, plan
from lightning_magnet.scheduling.arguments import MAKESPAN_ALONE
from lightning_magnet.scheduling.constraints.checker import check
from lightning_magnet.scheduling.features import features
from lightning_magnet.scheduling.formats import clock_rows, json_form, routing, text
from lightning_magnet.scheduling.formats.tables import problem as table
from lightning_magnet.scheduling.formats.written import sheets
from lightning_magnet.scheduling.online.replanning import cancelling
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem, all_optional
from lightning_magnet.scheduling.views import charts, explanations, report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lightning_magnet.learning.parts import Learning


def _solvers() -> Mapping[str, Solver[SchedulingProblem, Schedule]]:
    from lightning_magnet.scheduling.solvers.methods import SOLVERS

    return SOLVERS


def _learning() -> "Learning[SchedulingProblem, Schedule]":
    from lightning_magnet.scheduling.learning.parts import LEARNING

    return LEARNING


def _live() -> Live:
    from lightning_magnet.scheduling.online.policies.methods import is_policy, policy_named
    from lightning_magnet.scheduling.online.simulation import simulate

    return Live(simulate=simulate, prepare=policy_named, is_policy=is_policy, baselines=["rule"], kind="arrivals")


def _revise(
    remainder: Remainder[SchedulingProblem, Schedule],
    request: Replanning[SchedulingProblem, Schedule],
    options: Options[Schedule],
) -> Outcome[Schedule]:
    with clock.loading():
        from lightning_magnet.scheduling.online.replanning.revising import revise

    return revise(remainder, request, options)


def _draw(problem: SchedulingProblem, schedule: Schedule) -> "Figure":
    from lightning_magnet.scheduling.views.plot import draw

    return draw(problem, schedule)


def _doing_what_fits(problem: SchedulingProblem) -> SchedulingProblem:
    if problem.objective.dropped and (problem.value == math.inf).any():
        raise InputError(
            "do_what_fits cannot tell what a required task is worth where the objective has a weight on dropped. "
            "Give every task a value instead."
        )
    return all_optional(problem)


def _measures(problem: SchedulingProblem, objective: float, best: float) -> dict[str, float]:
    return {"makespan": objective} if problem.objective == MAKESPAN_ALONE else {}


SCHEDULING = Family(
    name="scheduling",
    rules=Rules(
        problem_type=SchedulingProblem,
        size_names=("tasks", "robots"),
        objective_name="makespan",
        maximise=False,
        check=check,
        measures=_measures,
        weights=lambda problem: problem.objective.stated(),
        features=features,
        remainder=clock_rows.remainder,
        amended=cancelling.amended,
        revise=_revise,
        agreement=plan.agreement,
        all_optional=_doing_what_fits,
        offered=lambda problem: math.inf if problem.objective.dropped else float(problem.value.sum()),
    ),
    formats=Formats(
        json_keys=json_form.REQUIRED + json_form.OPTIONAL,
        from_dict=json_form.from_dict,
        plan_key="schedule",
        plan_layout=plan.PLAN_LAYOUT,
        side_rows={"charging": "charger"},
        plan_to_rows=plan.to_rows,
        plan_from_rows=clock_rows.from_rows,
        table=table.FORMAT,
        to_tables=sheets.to_tables,
        from_text=text.from_text,
        from_keywords=routing.from_keywords,
        draw=_draw,
        presentation=Presentation(
            restate=clock_rows.restate,
            read_now=clock_rows.read_now,
            read_span=clock_rows.read_span,
            decimals=lambda problem: problem.time_decimals,
            objective_words=clock_rows.objective_words,
            result_fields=clock_rows.result_fields,
            context_keys=clock_rows.CONTEXT_KEYS,
            report=report.report,
            sheet_names=report.SHEET_NAMES,
            charts=charts.charts,
            explain=explanations.explain,
        ),
    ),
    generators=generators.GENERATORS,
    solvers=_solvers,
    learning=_learning,
    baselines=("dispatch", "edf"),
    has_arrivals=lambda problem: bool(problem.release.any()),
    live=_live,
)
