"""The problem as a mixed-integer exponential-cone program, for MOSEK through CVXPY."""

import threading
from typing import NamedTuple

import cvxpy as cp
import mosek
import numpy as np
from cvxpy.reductions.solvers.conic_solvers.mosek_conif import MOSEK
from scipy.sparse import csr_array

from lightning_magnet.assignment.plan import Assignment
from lightning_magnet.assignment.problem import TOLERANCE
from lightning_magnet.assignment.solvers.graph import BUDGET, PairGraph
from lightning_magnet.assignment.solvers.proof import SCALED_GAP, Proof, objective_unit
from lightning_magnet.core.arrays import IntArray
from lightning_magnet.core.processes import interruptibly
from lightning_magnet.core.solver import Options

_BOUND_ERROR = 1e-7  # by which a bound may fall short of a plan through rounding alone


class MosekFailed(Exception):
    """MOSEK raised an error, or gave up before it was asked to stop."""


class ConicModel(NamedTuple):
    program: cp.Problem  # its objective is the expected reward over a scale
    attempts: cp.Variable  # (pairs,)


def conic_model(graph: PairGraph, scale: float, integer: bool = True) -> ConicModel:
    pair = np.arange(len(graph.task))
    effort = csr_array((graph.effort, (graph.task, pair)), (len(graph.reward), len(pair)))
    cost = csr_array((graph.cost, (graph.agent, pair)), (graph.agents, len(pair)))
    attempts = cp.Variable(len(pair), integer=integer)
    reward = (graph.reward / scale) @ (1 - cp.exp(-(effort @ attempts)))
    constraints = [attempts >= 0, attempts <= graph.limit, cost @ attempts <= 1 + TOLERANCE]
    return ConicModel(program=cp.Problem(cp.Maximize(reward), constraints), attempts=attempts)


def _set_parameters(task: mosek.Task, options: Options[Assignment]) -> None:
    deadline = options.deadline
    task.putdouparam(mosek.dparam.optimizer_max_time, deadline.remaining if deadline.limited else -1.0)
    # The objective is scaled so that this absolute gap is the one that `optimal` allows.
    task.putdouparam(mosek.dparam.mio_tol_rel_gap, 0.0)
    task.putdouparam(mosek.dparam.mio_tol_abs_gap, SCALED_GAP)
    task.putdouparam(mosek.dparam.mio_tol_feas, 1e-9)
    task.putintparam(mosek.iparam.num_threads, options.threads)
    task.putintparam(mosek.iparam.mio_seed, options.seed % 2**31)
    # The start gives the integer variables alone, and MOSEK works out the rest.
    task.putintparam(mosek.iparam.mio_construct_sol, mosek.onoffkey.on)
    # A queue for a floating licence could use up a time limit. Without one MOSEK fails at once, and HiGHS has the time.
    task.putintparam(mosek.iparam.license_wait, mosek.onoffkey.off if deadline.limited else mosek.onoffkey.on)
    task.putintparam(mosek.iparam.cache_license, mosek.onoffkey.off)


def solve(graph: PairGraph, start: IntArray, options: Options[Assignment]) -> Proof:
    """The better of `start` and MOSEK's plan, and MOSEK's bound.

    Raises:
        MosekFailed: If MOSEK raises an error, or ends for a reason other than a proof or the deadline.
    """
    scale = objective_unit(graph, graph.value(start))
    data, _, inverse = conic_model(graph, scale).program.get_problem_data(cp.MOSEK)
    columns = data[cp.settings.INT_IDX]
    try:
        # CVXPY's own solve takes no start and no callback, and drops the bound, so it only builds the task.
        with mosek.Task() as task:
            MOSEK._build_slack_task(task, data)
            point = np.zeros(task.getnumvar())
            point[columns] = start
            task.putxx(mosek.soltype.itg, point)
            _optimize(task, options)
            found = start
            if task.getintinf(mosek.iinfitem.mio_num_int_solutions) > 0:
                found = np.rint(np.asarray(task.getxx(mosek.soltype.itg))[columns]).astype(np.int64)
            bound = np.inf
            if task.getintinf(mosek.iinfitem.mio_obj_bound_defined) > 0:
                # The task minimises, and leaves out the objective's constant.
                bound = -(task.getdouinf(mosek.dinfitem.mio_obj_bound) + inverse[-1]["obj_offset"]) * scale
    except mosek.Error as error:
        raise MosekFailed(" ".join(str(error).split())) from error
    best = start
    if found.min() >= 0 and graph.load(found).max() <= BUDGET:
        best = max(start, found, key=graph.value)
    value = graph.value(best)
    if bound < value * (1 - _BOUND_ERROR):
        raise MosekFailed(f"its bound of {bound:.9g} is under a plan worth {value:.9g}.")
    options.monitor.found(value)
    return Proof(attempts=best, bound=bound)


def _optimize(task: mosek.Task, options: Options[Assignment]) -> None:
    _set_parameters(task, options)
    stop = threading.Event()
    task.set_Progress(lambda where: int(stop.is_set()))
    ending = interruptibly(task.optimize, stop.set, options.deadline)
    if ending in (mosek.rescode.trm_stall, mosek.rescode.trm_numerical_problem, mosek.rescode.trm_internal):
        raise MosekFailed(f"it ended with {ending}.")
