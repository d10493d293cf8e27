"""What an assignment does for each task and asks of each agent, and what more capacity would buy."""

from dataclasses import replace

import numpy as np

from lightning_magnet.assignment.plan import Assignment, effect_of, to_rows
from lightning_magnet.assignment.problem import TOLERANCE, AssignmentProblem
from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.plans.presentation import (
    Percentage,
    PlanReport,
    ReportTable,
    SummaryLine,
    first_few,
    rounded,
    shown,
)
from lightning_magnet.planning.solving import solve

SHEET_NAMES = ("Tasks", "Agents")
# Past these, solving the problem again for each agent would take longer than a report should.
_MOST_AGENTS_REPLANNED = 20
_MOST_PAIRS_REPLANNED = 2000
_MOST_PAIRS_PROVED = 30
_SECONDS_FOR_PROOFS = 2.0
_MOST_STEPS = 1000  # attempts that are added one by one for each agent


def report(problem: AssignmentProblem, plan: Assignment) -> PlanReport:
    replans = problem.shape[0] <= _MOST_AGENTS_REPLANNED and len(problem.pairs.task) <= _MOST_PAIRS_REPLANNED
    effect = effect_of(problem, plan)
    left_out = [str(problem.task_names[task]) for task in np.setdiff1d(np.arange(problem.shape[1]), plan.task)]
    attempted = f"{problem.shape[1] - len(left_out):,} of {problem.shape[1]:,}"
    agents = f"by {len(set(plan.agent.tolist())):,} of {problem.shape[0]:,} agents"
    at_stake = rounded(problem.worth.sum())
    headline = [
        SummaryLine("Tasks attempted", attempted),
        SummaryLine("Tasks left out", len(left_out), first_few(left_out), is_warning=bool(left_out)),
        SummaryLine("Attempts", int(plan.attempts.sum()), agents),
    ]
    if problem.presence is None:
        expected = f"for a reward of {shown(rounded(float(problem.worth @ effect.success)))} of {shown(at_stake)}"
        headline.append(SummaryLine("Tasks expected to succeed", round(float(effect.success.sum()), 1), expected))
    details = [SummaryLine("Reward at stake", at_stake, "The expected reward if no attempt could fail.")]
    return PlanReport(headline, details, [_tasks(problem, plan), _agents(problem, plan, replans)])


def _tasks(problem: AssignmentProblem, plan: Assignment) -> ReportTable:
    success = effect_of(problem, plan).success
    attempts = np.bincount(plan.task, plan.attempts, problem.shape[1])
    teams: list[list[str]] = [[] for _ in range(problem.shape[1])]
    for (agent, task), count in plan.counts().items():
        teams[task].append(f"{problem.agent_names[agent]}" + (f" x{count}" if count > 1 else ""))
    columns: dict[str, list[object]] = {"Task": [*problem.task_names.labels()], "Reward": problem.reward.tolist()}
    if problem.presence is not None:
        columns["Presence"] = [Percentage(presence) for presence in problem.presence]
    columns |= {
        "Attempts": [int(count) for count in attempts],
        "Chance of success": [Percentage(chance) for chance in success],
        "Expected reward": [rounded(value) for value in problem.worth * success],
        "Agents": ["; ".join(team) or None for team in teams],
    }
    note = "The chance of success is that any of the task's attempts succeeds."
    if problem.presence is not None:
        note = "Presence is the chance that the thing searched for is there. The chance of success assumes that it is."
    return ReportTable(SHEET_NAMES[0], list(columns), list(zip(*columns.values())), note)


def _agents(problem: AssignmentProblem, plan: Assignment, replans: bool) -> ReportTable:
    effect = effect_of(problem, plan)
    spare = np.maximum(problem.capacity - effect.load, 0)
    at_risk = problem.worth * (1 - effect.success)
    attempts = np.bincount(plan.agent, plan.attempts, problem.shape[0])
    bounds = np.searchsorted(problem.pairs.agent, np.arange(problem.shape[0] + 1))
    solved_again = _gains_by_solving(problem, plan) if replans else None
    rows = []
    for agent, name in enumerate(problem.agent_names.labels()):
        own = problem.pairs.select(np.arange(bounds[agent], bounds[agent + 1]))
        gains = at_risk[own.task] * own.probability
        if solved_again is None:
            more, now = (_added(gains, own.probability, own.cost, spare[agent] + extra) for extra in (1, 0))
            gain = max(0.0, more - now)
        else:
            gain = solved_again[agent]
        capacity = rounded(problem.capacity[agent], 10)  # a re-plan leaves room for rounding in it
        load = [
            rounded(effect.load[agent], 6),
            Percentage(round(effect.load[agent] / capacity, 9)) if capacity else None,
        ]
        rows.append([name, capacity, *load, int(attempts[agent]), rounded(gain), *_next(gains, own.cost, spare[agent])])
    headings = ["Agent", "Capacity", "Load", "Used", "Attempts", "One more unit of capacity buys"]
    headings += ("Capacity short of one more attempt", "That attempt buys")
    note = (
        "Load is the capacity that the attempts use. What capacity buys is the rise in the expected reward, "
        f"which was found by {'solving again' if replans else 'adding attempts to this plan'}."
    )
    return ReportTable(SHEET_NAMES[1], headings, rows, note)


def _gains_by_solving(problem: AssignmentProblem, plan: Assignment) -> list[float]:
    """For each agent, the best plan found with one more unit of its capacity, less the best found without."""
    is_tiny = len(problem.pairs.task) <= _MOST_PAIRS_PROVED
    method = "exact" if is_tiny else "search"
    time_limit = _SECONDS_FOR_PROOFS / (problem.shape[0] + 1) if is_tiny else None
    polished = solve(problem, method, time_limit, start=to_rows(problem, plan))
    base = polished.objective or 0.0
    gains = []
    for one_more in np.eye(problem.shape[0]):
        try:
            richer = replace(problem, capacity=problem.capacity + one_more)
            gain = (solve(richer, method, time_limit, start=polished).objective or 0.0) - base
        except InputError:  # the added unit takes the problem past a limit
            gain = 0.0
        gains.append(gain if gain > TOLERANCE * base else 0.0)
    return gains


def _added(gains: FloatArray, probability: FloatArray, cost: FloatArray, budget: float) -> float:
    """What one agent adds by spending `budget`, each time on the attempt that gains most for its cost."""
    gains = gains.copy()
    total = 0.0
    for _ in range(_MOST_STEPS):
        rates = np.where(cost <= budget * (1 + TOLERANCE), gains / np.maximum(cost, TOLERANCE), 0)
        if not rates.any():
            break
        best = rates.argmax()
        total += gains[best]
        budget -= cost[best]
        gains[best] *= 1 - probability[best]
    return total


def _next(gains: FloatArray, cost: FloatArray, spare: float) -> tuple[float | None, float | None]:
    """The capacity that is lacking for the cheapest further attempt of any use, and what that attempt gains."""
    useful = np.flatnonzero(gains > 0)
    if len(useful) == 0:
        return None, None
    lacking = np.maximum(cost[useful] - spare, 0)
    best = np.lexsort((-gains[useful], lacking))[0]
    return rounded(lacking[best], 6), rounded(gains[useful][best])
