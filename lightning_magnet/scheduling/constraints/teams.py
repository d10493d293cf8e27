"""Each task has a team of the right size and skills, which starts together and stays for its slowest member."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lightning_magnet.files.plans.presentation import with_decimals
from lightning_magnet.scheduling.arguments import ANY_TEAM
from lightning_magnet.scheduling.constraints.inspection import Inspection
from lightning_magnet.scheduling.constraints.suspects import Suspects
from lightning_magnet.scheduling.plan import per_task, team_durations
from lightning_magnet.scheduling.problem import SchedulingProblem

if TYPE_CHECKING:
    from lightning_magnet.scheduling.constraints.variables import Variables


def violations(seen: Inspection) -> Iterator[str]:
    yield from _members(seen)
    yield from _durations(seen)


def _members(seen: Inspection) -> Iterator[str]:
    problem, plan = seen.problem, seen.plan
    judged = seen.judged[: problem.shape[0]]
    counts = np.bincount(plan.task, minlength=problem.shape[0])
    for task in np.flatnonzero(judged & (counts != problem.robots_needed) & ~problem.takes_any_team).tolist():
        if problem.robots_needed[task] == 1:
            yield f"{seen.task(task)} is scheduled {counts[task]} times"
        else:
            yield f"{problem.describe_team(task)}, but has {counts[task]}"
    if not problem.needs and not problem.is_for_a_team.any():
        return
    member = np.zeros(problem.shape, bool)
    member[plan.task, plan.robot] = True
    teamed = judged & problem.is_for_a_team
    for task in np.flatnonzero(teamed & (member.sum(1) < counts)).tolist():
        yield f"{seen.task(task)} has the same robot twice in its team"
    last_start = per_task(problem, plan, plan.start, np.maximum)
    for task in np.flatnonzero(teamed & (last_start > seen.start + seen.slack)).tolist():
        times = f"{seen.time(seen.start[task])} and {seen.against(last_start[task], seen.start[task])}"
        yield f"the team of {seen.task(task)} must start together, but starts at {times}"
    for task in np.flatnonzero(judged).tolist():
        for skill, needed in problem.needs_of(task).items():
            held = np.count_nonzero(member[task] & problem.holders(skill))
            if held < needed:
                yield f"{seen.task(task)} needs {needed} with the skill {skill!r}, but has {held}"


def _durations(seen: Inspection) -> Iterator[str]:
    plan = seen.judged_entries
    unable = seen.problem.duration[plan.task, plan.robot] == np.inf
    needed = team_durations(seen.problem, plan)
    given = plan.finish - plan.start
    for at in np.flatnonzero(unable | (np.abs(given - needed) > seen.slack)):
        what, who = seen.task(plan.task[at]), seen.robot(plan.robot[at])
        if unable[at]:
            yield f"{who} cannot do {what}"
        else:
            takes, has = (with_decimals(span, seen.problem.time_decimals) for span in (needed[at], given[at]))
            if has == takes:
                has = f"{abs(given[at] - needed[at]):.3g} {'more' if given[at] > needed[at] else 'less'}"
            yield f"{what} takes {takes} on {who}, but is given {has}"


def constrain(variables: "Variables") -> None:
    model, teams = variables.model, variables.data.teams
    for task, each in variables.each_task():
        members = sum(each.robots.values())
        if each.size == each.most:
            model.add(members == each.size * each.done)
        else:
            model.add(members >= each.size * each.done)
            model.add(members <= each.most * each.done)
        times = [time * each.robots[robot] for robot, time in each.durations.items()]
        if each.most == 1:
            model.add(each.length == sum(times))
        elif times:
            model.add_max_equality(each.length, times)
        for bit, count in enumerate(teams.needs.of(task).tolist()):
            if count:
                holders = [chosen for robot, chosen in each.robots.items() if teams.holds[task, robot] >> bit & 1]
                model.add(sum(holders) >= count * each.done)


def suspects(problem: SchedulingProblem) -> list[Suspects]:
    """A task whose team is given up takes any team, since a member may be needed for a load or gain a short cut."""
    tasks = range(problem.shape[0])
    plain = [ANY_TEAM if is_for_a_team else 1 for is_for_a_team in problem.is_for_a_team]

    def keeping(teamed: Sequence[int]) -> dict[str, Any]:
        kept = set(teamed)
        return {
            "needs": tuple(problem.needs_of(task) if task in kept else {} for task in tasks),
            "team_size": tuple(problem.cells("team_size")[task] if task in kept else plain[task] for task in tasks),
        }

    demanding = [task for task in tasks if problem.robots_needed[task] > 1 or problem.needs_of(task)]
    return [Suspects(4, demanding, keeping, lambda kept: list(map(problem.describe_team, kept)))]
