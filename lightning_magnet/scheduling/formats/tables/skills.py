"""What the robots can do, and what the tasks need."""

import re

from lightning_magnet.files.cells.values import NOTHING, Cell, as_text
from lightning_magnet.files.tables.hints import Hints, suggestion
from lightning_magnet.files.text import fold
from lightning_magnet.scheduling.formats.facts import Facts

_BLANKS = (*NOTHING, "any")
_COUNT_LAST = re.compile(r"(.+?)(?:\s+x|\s*[:*=(\u00d7])\s*(\d{1,4})\)?", re.IGNORECASE)
_COUNT_FIRST = re.compile(r"(\d{1,4})(?:\s*x\s+|\s*[*\u00d7]\s*|\s+)(.+)", re.IGNORECASE)
_MISSPELT = 0.8


def _items(cell: Cell) -> list[str]:
    return [item.strip() for item in re.split(r"[;,|+&\n]|\sand\s", as_text(cell)) if item.strip()]


def read_skills(tasks: Facts, robots: Facts) -> tuple[list[list[str]] | None, list[dict[str, int]] | None]:
    """Each robot's skills and each task's needs, where the tables give them. Letter case does not count."""
    if "skills" not in robots:
        _account_for_needs(tasks)
        return None, None
    listed = [held or [] for held in robots["skills"].read(_items, _BLANKS)]
    spellings = {fold(skill): skill for skill in sorted({skill for held in listed for skill in held}, reverse=True)}
    skills = [list(dict.fromkeys(spellings[fold(skill)] for skill in held)) for held in listed]
    hints = robots["skills"].table.hints
    if "skills" in tasks and not {"all", "any"}.isdisjoint(map(fold, robots["skills"].column.texts())):
        reason = "has 'all' or 'any', which could stand for every skill. List each robot's skills by name."
        robots["skills"].table.doubt_column(robots["skills"].column, reason, "it stands for no other skill")
    parts = {fold(part): skill for skill in spellings.values() if "/" in skill for part in skill.split("/")}

    def needs_of(cell: Cell) -> dict[str, int]:
        needs: dict[str, int] = {}
        for item in _items(cell):
            name, count = (item, 1) if fold(item) in spellings else _counted(item)
            if fold(name) in parts and not robots["skills"].table.takes_as_written(whole := parts[fold(name)]):
                message = (
                    f"a robot has the skill {whole!r}, which may be a list with {name!r} in it. List skills with ';'."
                )
                hints.doubt([whole], message, "it is one skill")
            if fold(name) not in spellings and not tasks["skills"].table.takes_as_written(name):
                _doubt_unheld(name, list(spellings.values()), hints)
            skill = spellings.get(fold(name), name)
            needs[skill] = needs.get(skill, 0) + count
        return needs

    if "skills" not in tasks:
        return skills, None
    return skills, [needs or {} for needs in tasks["skills"].read(needs_of, _BLANKS)]


def _counted(item: str) -> tuple[str, int]:
    """A skill and how many robots must have it, from "lift x2", "lift: 2" or "2 lift"."""
    if match := _COUNT_LAST.fullmatch(item):
        return match[1], int(match[2])
    if match := _COUNT_FIRST.fullmatch(item):
        return match[2], int(match[1])
    return item, 1


def _doubt_unheld(name: str, held: list[str], hints: Hints) -> None:
    """A skill that no robot has makes its task impossible, which is for the solver to report, unless it is a slip."""
    advice = suggestion(name, held, _MISSPELT)
    if re.search(r"/|\sor\s", name):
        advice = " List skills with ';'. A choice of skills cannot be stated."
    if advice:
        hints.doubt([name], f"no robot has the skill {name!r}.{advice}", "none is meant to")


def _account_for_needs(tasks: Facts) -> None:
    """Without the robots' skills, a task's needs are of no use, which is safe only if its robot is named."""
    for fact in tasks.among("skills"):
        assigned = {
            task for each in tasks.among("robot") for task, filled in zip(each.owners, each.column.filled) if filled
        }
        if any(needs and task not in assigned for task, needs in enumerate(fact.read(_items, _BLANKS))):
            fact.refuse("says what the tasks need, but no table of robots says which robot has which skills.")
        fact.table.hints.pass_over(
            fact.table.origin.place(f"column {fact.column.heading.text!r} (the robots are named)")
        )
