"""Going on from attempts that were already made."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lightning_magnet.assignment.plan import REFILLED, Assignment, check, effect_of, from_rows, refilled_rows, to_rows
from lightning_magnet.assignment.problem import TOLERANCE, AssignmentProblem
from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.problem import Carryover, Row
from lightning_magnet.core.replanning import Events, Remainder
from lightning_magnet.core.solver import Outcome

_MOST_NAMED = 10


def remainder(
    problem: AssignmentProblem, rows: Mapping[str, Row], events: Events
) -> Remainder[AssignmentProblem, Assignment]:
    """`rows` are the attempts made, `done` the tasks that succeeded and `lost` the agents that can do no more.

    The made attempts have used up capacity, unless their agent was refilled since, and those at open tasks have
    failed. Such a task is worth its whole reward again, but its presence, if it has one, is less likely. The result's
    plan is the further attempts, checked against what is left, and the attempts made stand beside it as `kept`.
    """
    if events.now is not None:
        raise InputError(
            "an assignment has no times, so it takes no 'now'. Give the attempts already made as the plan."
        )
    # An agent that has left the problem takes its spent capacity with it.
    departed = {place: row["agent"] for place, row in rows.items() if problem.agent_names.has_left(row.get("agent"))}
    rows = {place: row for place, row in rows.items() if place not in departed}
    made = from_rows(problem, rows)
    carryover = events.carryover(problem.agent_names, problem.task_names)
    for violation in check(amended(problem, rows, carryover), made).violations:
        raise InputError(f"the attempts already made do not fit the problem: {violation}.")
    lost = [problem.agent_names.index(agent) for agent in carryover.lost]
    done = [problem.task_names.index(task) for task in carryover.done]
    cancelled = [problem.task_names.index(task) for task in carryover.cancelled]

    refilled = _refilled_agents(problem, events, lost)
    repaid = from_rows(problem, refilled_rows(rows)).counts()
    repaid |= Counter({pair: count for pair, count in made.counts().items() if pair[0] in refilled})
    charged = Assignment.from_counts(made.counts() - repaid)
    kept = [row | {REFILLED: True} for row in to_rows(problem, Assignment.from_counts(repaid))]
    kept += to_rows(problem, charged)

    capacity = np.clip(
        problem.capacity * (1 + TOLERANCE / 1000) - effect_of(problem, charged).load, 0, problem.capacity
    )
    capacity[lost] = 0
    reward = problem.reward.copy()
    reward[done + cancelled] = 0
    pairs = problem.pairs
    if lost or cancelled:
        pairs = pairs.select(~np.isin(pairs.agent, lost) & ~np.isin(pairs.task, cancelled))
    presence = problem.presence
    notes = []
    if presence is not None and done:
        presence = _after_find(problem, done)
        notes.append(f"The search is over: it succeeded at {problem.task_names.describe(done[0])}.")
    elif presence is not None:
        presence = _after_misses(presence, problem.elsewhere, effect_of(problem, made).log_failure)
        if not presence.any():
            notes.append("Every task is ruled out: what is searched for cannot be at any of them.")
        for agent in dict.fromkeys(departed.values()):
            notes.append(
                f"The misses of agent {agent!r} are not counted, since it is no longer in the problem. "
                "To count them, keep its rows and name it as lost."
            )
    rest = replace(problem, capacity=capacity, reward=reward, pairs=pairs, presence=presence)
    notes += _spent_capacity(problem, rest)

    def join(outcome: Outcome[Assignment]) -> Outcome[Assignment]:
        return replace(outcome, kept=tuple(kept), notes=(*notes, *outcome.notes), carryover=carryover)

    return Remainder(problem=rest, whole=rest, join=join)


def amended(problem: AssignmentProblem, rows: Mapping[str, Row], carryover: Carryover) -> AssignmentProblem:
    """The problem with the capacity that refills have added."""
    repaid = refilled_rows(rows)
    if not repaid:
        return problem
    return replace(problem, capacity=problem.capacity + effect_of(problem, from_rows(problem, repaid)).load)


def _refilled_agents(problem: AssignmentProblem, events: Events, lost: list[int]) -> set[int]:
    if isinstance(events.refilled, bool):
        return set(range(problem.shape[0])).difference(lost) if events.refilled else set()
    with located("refill"):
        agents = {problem.agent_names.index(agent) for agent in events.refilled}
    for agent in agents.intersection(lost):
        raise InputError(f"{problem.agent_names.describe(agent)} is lost, so it is not refilled. Name it as back too.")
    return agents


def _spent_capacity(problem: AssignmentProblem, rest: AssignmentProblem) -> list[str]:
    """A note on the agents that only a refill would put to use again."""
    useful = rest.worth[rest.pairs.task] > 0
    able = rest.pairs.agent[useful & (rest.affordable >= 1)]
    within_a_refill = rest.pairs.cost <= problem.capacity[rest.pairs.agent] * (1 + TOLERANCE)
    spent = np.setdiff1d(rest.pairs.agent[useful & within_a_refill], able)
    if not len(spent):
        return []
    if not len(able):
        return [
            "All capacity is spent: no agent can afford another attempt. For a new wave, refill the agents with "
            "--refill-all or --refill NAME (in Python, refill=True)."
        ]
    names = ", ".join(map(problem.agent_names.describe, spent[:_MOST_NAMED])) + ", ..." * (len(spent) > _MOST_NAMED)
    return [f"Capacity is spent for {names}. To refill an agent, add --refill NAME (in Python, refill=[NAME])."]


def _after_find(problem: AssignmentProblem, done: list[int]) -> FloatArray:
    if len(done) > 1:
        first, second = (problem.task_names.describe(task) for task in done[:2])
        raise InputError(
            f"{first} and {second} are both done, but with presence there is one thing to find. Name only the task "
            "where it was found, and give the searches that missed as attempts made."
        )
    presence = np.zeros(len(problem.reward))
    presence[done] = 1
    return presence


def _after_misses(presence: FloatArray, elsewhere: float, log_failure: FloatArray) -> FloatArray:
    """Bayes' rule. What the presences leave of 1 is "somewhere else", where a miss is certain."""
    prior = np.append(presence, elsewhere)
    # In logarithms, since the probability of hundreds of misses is too small for a float.
    with np.errstate(divide="ignore"):
        log_joint = np.log(prior) + np.append(log_failure, 0.0)
    if log_joint.max() == -np.inf:
        return np.zeros(len(presence))
    joint = np.exp(log_joint - log_joint.max())
    return joint[:-1] / joint.sum()
