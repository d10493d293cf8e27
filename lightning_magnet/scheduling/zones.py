"""Zones: groups of mutually near tasks, of which only one may run at a time, covering every near pair."""

from collections.abc import Iterator

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.scheduling.problem import SchedulingProblem


def sites_and_zones(problem: SchedulingProblem) -> tuple[IntArray, list[list[int]]]:
    """Each task's site (a distinct location; the last site is "nowhere"), and each zone's sites.

    Zones are maximal cliques, grown greedily until all near pairs are covered: there can be
    exponentially many in all. Sets of sites are the bits of an integer.
    """
    placed = np.flatnonzero(~np.isnan(problem.location[:, 0]))
    _, first, inverse = np.unique(problem.location[placed], axis=0, return_index=True, return_inverse=True)
    site, examples = np.full(problem.shape[0], len(first)), placed[first]
    site[placed] = inverse
    near = [int.from_bytes(np.packbits(problem.near(task, examples), bitorder="little"), "little") for task in examples]
    uncovered, zones = near.copy(), []
    for seed in range(len(near)):
        while uncovered[seed]:
            members = list(_grow(seed, near, uncovered[seed]))
            zone = sum(1 << member for member in members)
            for member in members:
                uncovered[member] &= ~zone
            zones.append(members)
    return site, zones


def _grow(member: int, near: list[int], wanted: int) -> Iterator[int]:
    candidates = near[member]
    while True:
        yield member
        candidates &= near[member] & ~(1 << member)
        if not candidates:
            return
        member = (candidates & wanted or candidates).bit_length() - 1
