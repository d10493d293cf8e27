"""Which robots can make up each task's team."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel, subroutine
from lightning_magnet.core.jit.ragged_lists import RaggedList, offsets
from lightning_magnet.scheduling.problem import SchedulingProblem

_MOST_TRIALS = 20_000  # of a robot, in one search for a team


class Teams(NamedTuple):
    """A task has a visit for each robot of its team. Where every team is one robot, a task's visit is its number.

    Where any team will do, there is a visit for each robot of the largest useful one, and the last may stay empty.
    """

    first_visit: IntArray  # (tasks + 1,)
    size: IntArray  # (tasks,) or where any team will do, a size that none is under
    needs: RaggedList  # of each task: how many must hold each of its skills. Those that all must hold count as 0
    holds: IntArray  # (tasks, robots) bit k is set if the robot holds the task's k-th skill; empty without needs
    most_held: IntArray  # (tasks,) the most of its skills that one robot holds


def teams_of(problem: SchedulingProblem, duration: FloatArray) -> tuple[Teams, BoolArray]:
    """The teams, and which tasks have enough robots and enough of each skill.

    Where a whole team must hold a skill, the duration of the robots that lack it is made infinite.
    """
    tasks, robots = problem.shape
    needs = problem.needs or ()
    numbers: dict[str, int] = {}
    skill = np.array([numbers.setdefault(name, len(numbers)) for needed in needs for name in needed], np.int64)
    holders = np.array([problem.holders(name) for name in numbers], bool).reshape(len(numbers), robots)
    counts = np.array([count for needed in needs for count in needed.values()], np.int64)
    size = np.minimum(problem.robots_needed, robots + 1)
    teams = Teams(
        first_visit=offsets(np.minimum(problem.most_robots, robots + 1)),
        size=size,
        needs=RaggedList(offsets(np.array([len(problem.needs_of(task)) for task in range(tasks)], np.int64)), counts),
        holds=np.zeros((tasks if numbers else 0, robots), np.int64),
        most_held=np.zeros(tasks, np.int64),
    )
    staffed = np.ones(tasks, bool)
    if numbers:
        _match_skills(teams, skill, holders, duration, staffed)
    return teams, staffed & (np.count_nonzero(duration < np.inf, axis=1) >= size)


@kernel
def _match_skills(teams: Teams, skill: IntArray, holders: BoolArray, duration: FloatArray, staffed: BoolArray) -> None:
    for task in range(len(staffed)):
        first, end = teams.needs.first[task], teams.needs.first[task + 1]
        size = visit_count(teams, task)
        for at in range(first, end):
            if teams.needs.item[at] == size:
                teams.needs.item[at] = 0
                for robot in range(duration.shape[1]):
                    if not holders[skill[at], robot]:
                        duration[task, robot] = np.inf
        total = 0
        for at in range(first, end):
            held = 0
            for robot in range(duration.shape[1] if teams.needs.item[at] else 0):
                if holders[skill[at], robot] and duration[task, robot] < np.inf:
                    teams.holds[task, robot] |= 1 << (at - first)
                    held += 1
            total += teams.needs.item[at]
            staffed[task] &= teams.needs.item[at] <= min(held, size)
        for robot in range(duration.shape[1] if total else 0):
            teams.most_held[task] = max(teams.most_held[task], count_bits(teams.holds[task, robot]))
        staffed[task] &= total <= size * teams.most_held[task]
        if staffed[task] and total:
            teams.size[task] = max(teams.size[task], -(-total // teams.most_held[task]))


@inlined
def team_size(teams: Teams, task: int) -> int:
    return teams.size[task]


@inlined
def visit_count(teams: Teams, task: int) -> int:
    return teams.first_visit[task + 1] - teams.first_visit[task]


@inlined
def takes_any_team(teams: Teams, task: int) -> bool:
    return visit_count(teams, task) > teams.size[task]


@inlined
def count_bits(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@inlined
def skills_held(teams: Teams, task: int, robot: int) -> int:
    return teams.holds[task, robot] if teams.most_held[task] else 0


@inlined
def count_skills(teams: Teams, task: int) -> int:
    return teams.needs.first[task + 1] - teams.needs.first[task] if teams.most_held[task] else 0


@inlined
def begin_team(teams: Teams, task: int, unmet: IntArray) -> int:
    """Set `unmet` to the task's needs, and return how many skills it has."""
    first = teams.needs.first[task]
    skills = count_skills(teams, task)
    for bit in range(skills):
        unmet[bit] = teams.needs.item[first + bit]
    return skills


@inlined
def count_member(unmet: IntArray, skills: int, held: int, step: int) -> None:
    """Count a robot with these skills into the team, or with a step of -1 out of it."""
    for bit in range(skills):
        unmet[bit] -= step * (held >> bit & 1)


@inlined
def still_needed(unmet: IntArray, skills: int, visits: int) -> tuple[int, int, int]:
    """The skills that are short, those that each of the free visits must hold, and the sum of what is short."""
    short = binding = total = 0
    for bit in range(skills):
        if unmet[bit] > 0:
            short |= 1 << bit
            total += unmet[bit]
            if unmet[bit] >= visits:
                binding |= 1 << bit
    return short, binding, total


@subroutine
def first_team(teams: Teams, task: int, ranked: IntArray, picks: IntArray, unmet: IntArray) -> bool:
    """Backtrack for the team that comes first among the `ranked` robots. `picks` gets their positions in it."""
    size = team_size(teams, task)
    skills = begin_team(teams, task, unmet)
    visit = position = 0
    failed = -1  # the skills of the robot just taken out: a later one with no others does no better
    for _ in range(_MOST_TRIALS):
        if visit == size:
            return True
        if position + size - visit > len(ranked):
            if visit == 0:
                return False
            visit -= 1
            failed = skills_held(teams, task, ranked[picks[visit]])
            count_member(unmet, skills, failed, -1)
            position = picks[visit] + 1
            continue
        held = skills_held(teams, task, ranked[position])
        short, binding, total = still_needed(unmet, skills, size - visit)
        enough = total - count_bits(held & short) <= (size - visit - 1) * teams.most_held[task]
        if enough and held & binding == binding and (failed < 0 or held & short & ~failed):
            count_member(unmet, skills, held, 1)
            picks[visit] = position
            visit += 1
            failed = -1
        position += 1
    return False


@subroutine
def first_cover(teams: Teams, task: int, ranked: IntArray, picks: IntArray, unmet: IntArray) -> int:
    """Where any team will do: take the `ranked` robots that add a skill, and leave out those that can be spared.

    `picks` gets their positions in it. Returns how many they are, or 0 if the needs are not covered.
    """
    skills = begin_team(teams, task, unmet)
    size = 0
    for position in range(len(ranked)):
        short = still_needed(unmet, skills, 1)[0]
        if size and not short:
            break
        held = skills_held(teams, task, ranked[position])
        if held & short or not short:
            count_member(unmet, skills, held, 1)
            picks[size] = position
            size += 1
    if still_needed(unmet, skills, 1)[0]:
        return 0
    for member in range(size - 2, -1, -1):
        held = skills_held(teams, task, ranked[picks[member]])
        if can_be_spared(unmet, skills, held):
            count_member(unmet, skills, held, -1)
            size -= 1
            picks[member] = picks[size]
    return size


@inlined
def can_be_spared(unmet: IntArray, skills: int, held: int) -> bool:
    """Whether the team covers the needs without a member that has these skills."""
    needed = 0
    for bit in range(skills):
        needed |= int(unmet[bit] >= 0) << bit
    return held & needed == 0
