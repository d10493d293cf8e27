"""The scheduling family, as shared code sees it."""

from pathlib import Path

from lightning_magnet.family import Family, Objective
from lightning_magnet.scheduling import generators, plan, replan
from lightning_magnet.scheduling.formats import fields, table, text
from lightning_magnet.scheduling.problem import SchedulingProblem

_HERE = "lightning_magnet.scheduling"
_LEARNING = f"{_HERE}.learning"

SCHEDULING = Family(
    name="scheduling",
    problem_type=SchedulingProblem,
    objective_name="makespan",
    maximise=False,
    optimality_tolerance=1e-14,
    check=plan.check,
    remainder=replan.remainder,
    extra_metrics=lambda problem, objective, best: {"makespan": objective},
    plan_key="schedule",
    plan_layout=plan.PLAN_LAYOUT,
    plan_to_rows=plan.to_rows,
    plan_from_rows=plan.from_rows,
    draw=f"{_HERE}.plot:draw",
    json_keys=frozenset(fields.REQUIRED + fields.OPTIONAL),
    from_dict=fields.from_dict,
    table_layout=table.LAYOUT,
    from_table=table.from_table,
    from_text=text.from_text,
    dataset_readers={},
    kinds=generators.KINDS,
    generate=generators.generate,
    solvers={
        "auto": f"{_HERE}.solvers.portfolio:auto",
        "exact": f"{_HERE}.solvers.portfolio:exact",
        "dispatch": f"{_HERE}.solvers.rules:dispatch",
        "edf": f"{_HERE}.solvers.rules:edf",
        "cp-sat": f"{_HERE}.solvers.portfolio:cp_sat_alone",
    },
    preconditions={},
    baselines=("dispatch", "edf"),
    scorers={
        "schedulenet": f"{_LEARNING}.schedulenet:ScheduleNet",
        "schedulenet-plus": f"{_LEARNING}.plus:ScheduleNetPlus",
    },
    objectives={
        "value-imitation": Objective(
            f"{_LEARNING}.imitation:ValueImitation",
            f"{_LEARNING}.stepping:decode",
            f"{_LEARNING}.state_graph:RandomValues",
        ),
        "policy-gradient": Objective(
            f"{_LEARNING}.policy_gradient:PolicyGradient",
            f"{_LEARNING}.sampling:decode",
            f"{_LEARNING}.plus:RandomLogits",
        ),
    },
    shipped_model=Path(__file__).parents[1] / "weights" / "schedulenet-plus",
)
