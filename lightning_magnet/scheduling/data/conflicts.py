"""Which tasks may not overlap: sites, the sites near each, and cliques of sites that are all near one another."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel, subroutine
from lightning_magnet.core.jit.ragged_lists import RaggedList, offsets
from lightning_magnet.scheduling.problem import TOLERANCE, SchedulingProblem

Bits = NDArray[np.int64]  # sets of sites, `_WORD` to a number
_WORD = 62
_MEMBERSHIPS = 40_000  # of sites in cliques, and ...
_MEMBERSHIPS_PER_SITE = 16  # ... so many more, before covering every conflicting pair is given up


class Sites(NamedTuple):
    """Tasks share a site if they have the same location, radius and named place. The last site is "nowhere"."""

    first_conflict: IntArray  # (sites + 1,) each site's slice of `conflicts`
    conflicts: NDArray[np.int16]  # (conflicting pairs,) a site conflicts with itself, but "nowhere" with nothing
    cliques: RaggedList  # of each site. A clique's sites all conflict, so one of its tasks runs at a time
    clique_count: int
    covered: bool  # whether every conflicting pair shares a clique


def task_sites(problem: SchedulingProblem) -> tuple[IntArray, IntArray]:
    """Each task's site, and a task of each site but the last."""
    somewhere = np.flatnonzero(problem.keeps_clear)
    traits = np.column_stack([np.fmin(problem.location, np.inf), problem.radius, problem.place])
    ordered = somewhere[np.lexsort(traits[somewhere].T[::-1])]
    first = np.ones(len(ordered), bool)
    first[1:] = (traits[ordered[1:]] != traits[ordered[:-1]]).any(1)
    site = np.full(problem.shape[0], first.sum())
    site[ordered] = np.cumsum(first) - 1
    return site, ordered[first]


def sites_of(problem: SchedulingProblem, examples: IntArray) -> Sites:
    count = len(examples)
    conflicts = np.zeros((count, count // _WORD + 1), np.int64)
    degree = np.zeros(count + 1, np.int64)
    # A little more than the checker's tolerance, so that rounding never hides a near pair.
    reach = (problem.radius[examples] * (1 + 1.001 * TOLERANCE)) ** 2
    if problem.share_locations:
        reach[:] = -1.0
    _mark_conflicts(problem.points[examples].T.copy(), reach, problem.place[examples], conflicts, degree)
    listed = np.empty(degree.sum(), np.int16)
    _list_members(conflicts, listed)

    member, clique = np.empty((2, _MEMBERSHIPS + (_MEMBERSHIPS_PER_SITE + 1) * count), np.int64)
    scratch = np.empty((2, conflicts.shape[1]), np.int64)
    used = _cover(conflicts, conflicts.copy(), scratch, member, clique)
    covered = used >= 0
    if not covered:
        used = _partition(conflicts, scratch, member, clique)
    cliques = RaggedList.grouped(member[:used], count + 1, clique[:used])
    return Sites(offsets(degree), listed, cliques, int(clique[:used].max(initial=-1)) + 1, covered)


@kernel
def _mark_conflicts(axes: FloatArray, reach: FloatArray, place: IntArray, conflicts: Bits, degree: IntArray) -> None:
    """`reach` is the square of each site's radius."""
    for site in range(len(reach)):
        for word in range(conflicts.shape[1]):
            bits = 0
            count = 0
            for bit in range(min(_WORD, len(reach) - word * _WORD)):
                other = np.uint64(word * _WORD + bit)
                x = axes[0, other] - axes[0, site]
                y = axes[1, other] - axes[1, site]
                z = axes[2, other] - axes[2, site]
                close = x * x + y * y + z * z <= max(reach[site], reach[other])
                excluded = int(close | ((place[other] == place[site]) & (place[site] >= 0)))
                bits |= excluded << bit
                count += excluded
            conflicts[site, word] = bits
            degree[site] += count


@kernel
def _list_members(sets: Bits, listed: NDArray[np.int16]) -> None:
    count = 0
    for row in range(len(sets)):
        for word in range(sets.shape[1]):
            bits = sets[row, word]
            member = word * _WORD
            while bits:
                listed[count] = member
                count += bits & 1
                bits >>= 1
                member += 1


@inlined
def _highest_in_both(first: Bits, second: Bits) -> int:
    for word in range(len(first) - 1, -1, -1):
        bits = first[word] & second[word]
        if bits:
            bit = _WORD - 1
            while not bits >> bit:
                bit -= 1
            return word * _WORD + bit
    return -1


@subroutine
def _grow(conflicts: Bits, seed: int, candidates: Bits, wanted: Bits, member: IntArray, used: int) -> int:
    """List a maximal clique of the candidates from `member[used]` on, taking wanted sites first. Returns its end."""
    site = seed
    while site >= 0:
        member[used] = site
        used += 1
        for word in range(len(candidates)):
            candidates[word] &= conflicts[site, word]
        candidates[site // _WORD] &= ~(1 << site % _WORD)
        site = _highest_in_both(candidates, wanted)
        if site < 0:
            site = _highest_in_both(candidates, candidates)
    return used


@kernel
def _cover(conflicts: Bits, uncovered: Bits, scratch: Bits, member: IntArray, clique: IntArray) -> int:
    """Grow cliques until each conflict is in one. Returns the memberships, or -1 if there is no room for them."""
    candidates, members = scratch[0], scratch[1]
    used = cliques = 0
    for seed in range(len(conflicts)):
        while _highest_in_both(uncovered[seed], uncovered[seed]) >= 0:
            if used + len(conflicts) > len(member):
                return -1
            candidates[:] = -1
            end = _grow(conflicts, seed, candidates, uncovered[seed], member, used)
            members[:] = 0
            for at in range(used, end):
                clique[at] = cliques
                members[member[at] // _WORD] |= 1 << member[at] % _WORD
            for at in range(used, end):
                for word in range(len(members)):
                    uncovered[member[at], word] &= ~members[word]
            used = end
            cliques += 1
    return used


@kernel
def _partition(conflicts: Bits, scratch: Bits, member: IntArray, clique: IntArray) -> int:
    """Put each site in just one clique."""
    candidates, free = scratch[0], scratch[1]
    free[:] = -1
    used = cliques = 0
    for seed in range(len(conflicts)):
        if free[seed // _WORD] >> seed % _WORD & 1:
            for word in range(len(free)):
                candidates[word] = free[word]
            end = _grow(conflicts, seed, candidates, free, member, used)
            for at in range(used, end):
                clique[at] = cliques
                free[member[at] // _WORD] &= ~(1 << member[at] % _WORD)
            used = end
            cliques += 1
    return used
