"""Going on from attempts that were already made."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lightning_magnet.assignment.plan import Assignment, check, effect_of, from_rows, to_rows
from lightning_magnet.assignment.problem import PRESENCE_ROUNDING, TOLERANCE, AssignmentProblem
from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.problem import Events, Remainder, Row
from lightning_magnet.core.solver import Outcome


def remainder(
    problem: AssignmentProblem, rows: Mapping[str, Row], events: Events
) -> Remainder[AssignmentProblem, Assignment]:
    """`rows` are the attempts made, `done` the tasks that succeeded and `lost` the agents that can do no more.

    The made attempts have used up capacity, and those at open tasks have failed. Such a task is worth its whole
    reward again, but its presence, if it has one, is less likely. The result's plan is the further attempts,
    checked against what is left, and the attempts made stand beside it as `kept`.
    """
    if events.now is not None:
        raise InputError(
            "an assignment has no times, so it takes no 'now'. Give the attempts already made as the plan."
        )
    # An agent that has left the problem takes its spent capacity with it.
    departed = {place: row["agent"] for place, row in rows.items() if problem.agent_names.has_left(row.get("agent"))}
    made = from_rows(problem, {place: row for place, row in rows.items() if place not in departed})
    for violation in check(problem, made).violations:
        raise InputError(f"the attempts already made do not fit the problem: {violation}.")
    effect = effect_of(problem, made)
    lost = [problem.agent_names.index(agent) for agent in events.lost]
    done = sorted({problem.task_names.index(task) for task in events.done})

    capacity = np.clip(problem.capacity * (1 + TOLERANCE / 1000) - effect.load, 0, problem.capacity)
    capacity[lost] = 0
    reward = problem.reward.copy()
    reward[done] = 0
    pairs = problem.pairs.select(~np.isin(problem.pairs.agent, lost)) if lost else problem.pairs
    presence = problem.presence
    notes = []
    if presence is not None and done:
        presence = _after_find(problem, done)
        notes.append(f"The search is over: it succeeded at {problem.task_names.describe(done[0])}.")
    elif presence is not None:
        presence = _after_misses(presence, effect.log_failure)
        if not presence.any():
            notes.append("Every task is ruled out: what is searched for cannot be at any of them.")
        for agent in dict.fromkeys(departed.values()):
            notes.append(
                f"The misses of agent {agent!r} are not counted, since it is no longer in the problem. "
                "To count them, keep its rows and name it as lost."
            )
    rest = replace(problem, capacity=capacity, reward=reward, pairs=pairs, presence=presence)
    kept = tuple(to_rows(problem, made))

    def join(outcome: Outcome[Assignment]) -> Outcome[Assignment]:
        return replace(outcome, kept=kept, notes=(*notes, *outcome.notes))

    return Remainder(problem=rest, whole=rest, join=join)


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


def _after_misses(presence: FloatArray, log_failure: FloatArray) -> FloatArray:
    """Bayes' rule. What the presences leave of 1 is "somewhere else", where a miss is certain."""
    elsewhere = 1 - presence.sum()
    prior = np.append(presence, elsewhere if elsewhere > PRESENCE_ROUNDING else 0.0)
    # In logarithms, since the probability of hundreds of misses is too small for a float.
    with np.errstate(divide="ignore"):
        log_joint = np.log(prior) + np.append(log_failure, 0.0)
    if log_joint.max() == -np.inf:
        return np.zeros(len(presence))
    joint = np.exp(log_joint - log_joint.max())
    return joint[:-1] / joint.sum()
