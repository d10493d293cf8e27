"""The problem as a mixed-integer exponential-cone program, for MOSEK through CVXPY."""

import functools
import warnings
from typing import Any

import numpy as np
import scipy.sparse

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import TOLERANCE, AssignmentProblem
from lightning_magnet.assignment.solvers.graph import BUDGET, PairGraph
from lightning_magnet.assignment.solvers.greedy import fill
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.solver import Options, Outcome


@functools.cache
def licensed() -> bool:
    """CVXPY lists MOSEK as installed with or without a licence, so ask MOSEK itself."""
    import mosek

    try:
        with mosek.Env() as environment:
            environment.checkoutlicense(mosek.feature.pts)
            environment.checkoutlicense(mosek.feature.pton)
    except mosek.Error:
        return False
    return True


def require_licence() -> None:
    if not licensed():
        raise InputError(
            "MOSEK has no licence here. Set MOSEKLM_LICENSE_FILE, or use 'exact', which then runs on HiGHS."
        )


def conic_model(graph: PairGraph, scale: float, integer: bool = True) -> tuple[Any, Any]:
    """The CVXPY problem, whose objective is the expected reward over `scale`, and its attempts."""
    import cvxpy as cp

    pair = np.arange(len(graph.task))
    effort = scipy.sparse.csr_array((graph.effort, (graph.task, pair)), (len(graph.reward), len(pair)))
    cost = scipy.sparse.csr_array((graph.cost, (graph.agent, pair)), (graph.agents, len(pair)))
    attempts = cp.Variable(len(pair), integer=integer)
    reward = (graph.reward / scale) @ (1 - cp.exp(-(effort @ attempts)))
    constraints = [attempts >= 0, attempts <= graph.limit, cost @ attempts <= 1 + TOLERANCE]
    return cp.Problem(cp.Maximize(reward), constraints), attempts


def mosek_parameters(options: Options[Assignment]) -> dict[str, float]:
    return {
        "MSK_DPAR_OPTIMIZER_MAX_TIME": options.deadline.remaining if options.deadline.limited else -1.0,
        # MOSEK's gap is relative to the missed reward, so the absolute gap on a scaled objective is used.
        "MSK_DPAR_MIO_TOL_REL_GAP": 0.0,
        "MSK_DPAR_MIO_TOL_ABS_GAP": 5e-3,
        "MSK_DPAR_MIO_TOL_FEAS": 1e-9,
        "MSK_IPAR_NUM_THREADS": options.threads,
        "MSK_IPAR_MIO_SEED": options.seed % 2**31,
    }


def mosek(problem: AssignmentProblem, options: Options[Assignment]) -> Outcome[Assignment]:
    import cvxpy as cp
    from mosek import dinfitem, iinfitem

    graph = PairGraph.of(problem)
    best = fill(graph, graph.no_attempts())
    if not len(best):
        return Outcome(graph.plan(best), 0.0, "mosek")
    scale = graph.value(best) / 100
    model, attempts = conic_model(graph, scale)
    data, chain, inverse = model.get_problem_data(cp.MOSEK)
    raw = chain.solve_via_data(model, data, solver_opts={"mosek_params": mosek_parameters(options)})
    # CVXPY drops the bound and disposes of the task when it unpacks, so read the task first.
    task, bound = raw["task"], float(graph.reward.sum())
    if task.getintinf(iinfitem.mio_obj_bound_defined):
        bound = min(bound, -(task.getdouinf(dinfitem.mio_obj_bound) + inverse[-1]["obj_offset"]) * scale)
    if task.getintinf(iinfitem.mio_num_int_solutions):
        with warnings.catch_warnings(action="ignore"):  # a time limit is reported through the bound
            model.unpack_results(raw, chain, inverse)
        found = np.rint(attempts.value).astype(np.int64)
        if graph.load(found).max() <= BUDGET:
            best = max(found, best, key=graph.value)
    return Outcome(graph.plan(best), bound, "mosek")
