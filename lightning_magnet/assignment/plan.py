"""An assignment plan, its one objective and its one feasibility check."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lightning_magnet.assignment.problem import TOLERANCE, AssignmentProblem
from lightning_magnet.core.arrays import FloatArray, IntArray, as_count
from lightning_magnet.core.errors import InputError, located, require_keys
from lightning_magnet.core.problem import Chances, Row, Verdict
from lightning_magnet.files.tables.layout import Layout

_OPTIMAL = 1e-4
_ROUNDING = 1e-9  # of the collected reward
PLAN_LAYOUT = Layout(required=("agent", "task"), optional=("attempts",), text=("agent", "task"))
REFILLED = "refilled"  # marks the rows of attempts whose agent has since had their cost back


class Assignment(NamedTuple):
    """The pairs that a plan uses."""

    agent: IntArray  # (used,)
    task: IntArray  # (used,)
    attempts: IntArray  # (used,)

    @classmethod
    def of(cls, agent: IntArray, task: IntArray, attempts: IntArray) -> "Assignment":
        used = np.flatnonzero(attempts)
        return cls(agent[used], task[used], attempts[used])

    @classmethod
    def from_matrix(cls, attempts: IntArray) -> "Assignment":
        agent, task = np.nonzero(attempts)
        return cls(agent, task, attempts[agent, task])

    @classmethod
    def from_counts(cls, counts: Mapping[tuple[int, int], int]) -> "Assignment":
        columns = np.array([(*pair, count) for pair, count in sorted(counts.items())], dtype=np.int64)
        return cls.of(*columns.reshape(-1, 3).T)

    def counts(self) -> Counter[tuple[int, int]]:
        return Counter(dict(zip(zip(self.agent.tolist(), self.task.tolist()), self.attempts.tolist())))


class Effect(NamedTuple):
    log_failure: FloatArray  # (tasks,) the logarithm of the probability that every attempt fails
    load: FloatArray  # (agents,)
    impossible: IntArray  # positions in the plan of pairs that cannot succeed

    @property
    def success(self) -> FloatArray:
        """(tasks,) the probability that some attempt succeeds."""
        return 0.0 - np.expm1(self.log_failure)


def effect_of(problem: AssignmentProblem, plan: Assignment) -> Effect:
    found = problem.find_pairs(plan.agent, plan.task)
    pair = found[found >= 0]
    attempts = plan.attempts[found >= 0]
    agents, tasks = problem.shape
    # Through logarithms, so that tiny probabilities keep their digits. Certainty gives -inf, and so exactly 1.
    with np.errstate(divide="ignore"):
        log_failure = attempts * np.log1p(-problem.pairs.probability[pair])
    spent = attempts * problem.pairs.cost[pair]
    return Effect(
        log_failure=np.bincount(problem.pairs.task[pair], log_failure, tasks).astype(np.float64),
        load=np.bincount(problem.pairs.agent[pair], spent, agents).astype(np.float64),
        impossible=np.flatnonzero(found < 0),
    )


def check(problem: AssignmentProblem, plan: Assignment) -> Verdict:
    """The expected reward, and every capacity or impossible pair that the plan breaks."""
    effect = effect_of(problem, plan)
    violations = []
    for at in effect.impossible:
        who = problem.agent_names.describe(plan.agent[at])
        violations.append(f"{who} cannot do {problem.task_names.describe(plan.task[at])}")
    for agent in np.flatnonzero(effect.load > problem.capacity * (1 + TOLERANCE)):
        who = problem.agent_names.describe(agent)
        violations.append(f"{who} spends {effect.load[agent]:.12g}, but its capacity is {problem.capacity[agent]:.12g}")
    return Verdict(float(problem.worth @ effect.success), tuple(violations), chances=_chances(problem, effect))


def _chances(problem: AssignmentProblem, effect: Effect) -> Chances | None:
    if problem.presence is None:
        return None
    no_find = min(1.0, problem.elsewhere + float(problem.presence @ np.exp(effect.log_failure)))
    return Chances(min(1.0, float(problem.presence @ effect.success)), no_find, problem.elsewhere)


def agreement(problem: AssignmentProblem, plan: Assignment, shown: Assignment) -> dict[str, float]:
    """The share of tasks that the same agents attempt in both, however often."""
    differing = {task for _, task in plan.counts().keys() ^ shown.counts().keys()}
    return {"agreement": 1 - len(differing) / max(1, len(problem.reward))}


def total_worth(problem: AssignmentProblem) -> float:
    return float(problem.worth.sum())


def tolerance_at(collected: float, total: float) -> float:
    """How far from the optimum an optimal plan may be: a share of what it collects or misses, whichever is less."""
    return max(_OPTIMAL * min(collected, total - collected), _ROUNDING * collected)


def proof_tolerance(problem: AssignmentProblem, objective: float) -> float:
    return tolerance_at(objective, total_worth(problem))


def missed_reward(problem: AssignmentProblem, objective: float, best: float) -> dict[str, float]:
    """The excess of missed reward, which tells plans apart where nearly all reward is collected."""
    unavoidable = total_worth(problem) - best
    return {"missed_excess": (best - objective) / unavoidable if unavoidable > 1e-9 * best else np.nan}


def to_rows(problem: AssignmentProblem, plan: Assignment) -> list[Row]:
    return [
        {"agent": problem.agent_names[agent], "task": problem.task_names[task], "attempts": attempts}
        for (agent, task), attempts in plan.counts().items()
    ]


def from_rows(problem: AssignmentProblem, rows: Mapping[str, Row]) -> Assignment:
    """`rows` is keyed by where each row stands. Rows of one pair add up."""
    counts: Counter[tuple[int, int]] = Counter()
    for place, row in rows.items():
        with located(place):
            require_keys(row, PLAN_LAYOUT.required, (*PLAN_LAYOUT.optional, REFILLED))
            pair = problem.agent_names.index(row["agent"]), problem.task_names.index(row["task"])
            counts[pair] += as_count("attempts", row.get("attempts", 1))
    return Assignment.from_counts(counts)


def refilled_rows(rows: Mapping[str, Row]) -> dict[str, Row]:
    marked = {}
    for place, row in rows.items():
        mark = str(row.get(REFILLED, "no")).strip().lower()
        if mark in ("yes", "true"):
            marked[place] = row
        elif mark not in ("no", "false"):
            raise InputError(f"{place}: {REFILLED} is {row[REFILLED]!r}, but must be yes or no.")
    return marked


def restate(problem: AssignmentProblem, rows: list[Row]) -> list[Row]:
    """With that mark on every row, if any has it."""
    if not any(REFILLED in row for row in rows):
        return rows
    return [row | {REFILLED: "yes" if row.get(REFILLED) else "no"} for row in rows]
