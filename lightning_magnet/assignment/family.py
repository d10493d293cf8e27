"""The assignment family, as shared code sees it."""

from pathlib import Path

from lightning_magnet.assignment import generators, plan, replan
from lightning_magnet.assignment.formats import fields, table, unit_cost
from lightning_magnet.assignment.problem import AssignmentProblem
from lightning_magnet.family import Family, Objective

_HERE = "lightning_magnet.assignment"
_LEARNING = f"{_HERE}.learning"
_BY_COPY = f"{_LEARNING}.decoding:decode", f"{_LEARNING}.grid:RandomScorer"
_IN_ROUNDS = f"{_LEARNING}.rounds:decode", f"{_LEARNING}.plus:RandomPairScorer"

ASSIGNMENT = Family(
    name="assignment",
    problem_type=AssignmentProblem,
    objective_name="expected reward",
    maximise=True,
    optimality_tolerance=1e-4,
    check=plan.check,
    remainder=replan.remainder,
    extra_metrics=plan.missed_reward,
    plan_key="assignment",
    plan_layout=plan.PLAN_LAYOUT,
    plan_to_rows=plan.to_rows,
    plan_from_rows=plan.from_rows,
    draw=f"{_HERE}.plot:draw",
    json_keys=frozenset(fields.REQUIRED + fields.OPTIONAL),
    from_dict=fields.from_dict,
    table_layout=table.LAYOUT,
    from_table=table.from_table,
    from_text=unit_cost.from_text,
    dataset_readers=dict.fromkeys((".h5", ".hdf5"), f"{_HERE}.formats.hdf5:read_dataset"),
    kinds=generators.KINDS,
    generate=generators.generate,
    solvers={
        "auto": f"{_HERE}.solvers.auto:auto",
        "exact": f"{_HERE}.solvers.exact:exact",
        "search": f"{_HERE}.solvers.search:search",
        "greedy": f"{_HERE}.solvers.greedy:greedy",
        "quiz": f"{_HERE}.solvers.greedy:quiz",
        "highs": f"{_HERE}.solvers.exact:highs",
        "highs-plain": f"{_HERE}.solvers.exact:plain",
        "mosek": f"{_HERE}.solvers.conic:mosek",
    },
    preconditions={"mosek": f"{_HERE}.solvers.conic:require_licence"},
    baselines=("greedy",),
    scorers={
        "magnet": f"{_LEARNING}.magnet:Magnet",
        "dot": f"{_LEARNING}.bipartite:Dot",
        "concat": f"{_LEARNING}.bipartite:Concat",
        "glan": f"{_LEARNING}.glan:Glan",
        "magnet-plus": f"{_LEARNING}.plus:MagnetPlus",
    },
    objectives={
        "balanced-bce": Objective(f"{_LEARNING}.modules:BalancedBce", *_BY_COPY),
        "imitation": Objective(f"{_LEARNING}.modules:Imitation", *_IN_ROUNDS),
        "self-labelling": Objective(f"{_LEARNING}.modules:SelfLabelling", *_IN_ROUNDS),
    },
    shipped_model=Path(__file__).parents[1] / "weights" / "magnet-plus",
)
