"""The problem families, by name and by problem."""

from lightning_magnet.assignment.family import ASSIGNMENT
from lightning_magnet.errors import InputError, require_known
from lightning_magnet.family import Family
from lightning_magnet.scheduling.family import SCHEDULING

FAMILIES = {family.name: family for family in (ASSIGNMENT, SCHEDULING)}


def family_named(name: str) -> Family:
    require_known("family", name, FAMILIES)
    return FAMILIES[name]


def family_of(problem: object) -> Family:
    for family in FAMILIES.values():
        if isinstance(problem, family.problem_type):
            return family
    raise InputError(f"expected a problem, but got a {type(problem).__name__}. Read a file with lm.read.")
