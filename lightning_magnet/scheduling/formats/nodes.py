"""The names in a table of ways, matched with the tasks, the homes and the places."""

from collections.abc import Sequence

import numpy as np

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.hints import fold, suggestion
from lightning_magnet.scheduling.formats.distances import Ways
from lightning_magnet.scheduling.formats.facts import Facts
from lightning_magnet.scheduling.formats.geometry import place_names
from lightning_magnet.scheduling.lanes import look_alikes

_LIST_IT = "list it in a table with the column 'Place'"


class Nodes:
    """The ends of the ways.

    Attributes:
        spelling: Each one's name by its folded form: as the other tables spell it, if they have it.
        of_tasks: The one at which each task is.
        of_homes: The one at which each robot's home is, or nothing if the robots have no homes.
    """

    def __init__(self, ways: Ways, tasks: Facts, robots: Facts, places: Facts, has_homes: bool) -> None:
        self._ways = ways
        stated = place_names(tasks, "node")
        located = place_names(tasks, "place")
        homes = place_names(robots, "home")
        known = [*robots.names, *tasks.names, *homes, *stated, *located, *places.names]
        self._known = {fold(name): name for name in known if name}
        ends = sorted({*ways.down, *ways.across})
        self.spelling = {fold(name): self._known.get(fold(name), name) for name in ends}
        self.of_tasks = [
            self._node_of(tasks, task, [node] if node else [place, name], "Say which under a column 'Node'.")
            for task, (name, node, place) in enumerate(zip(tasks.names, stated, located))
        ]
        self.of_homes: list[str] = []
        if has_homes or any(homes) or any(fold(name) in self.spelling for name in robots.names):
            for robot, (name, home) in enumerate(zip(robots.names, homes)):
                if home and fold(home) not in self.spelling and (task := tasks.find(home)) is not None:
                    home = self.of_tasks[task]
                self.of_homes.append(self._node_of(robots, robot, [home, name], "Keep one of the two."))
        self._refuse_strays()
        used = {fold(name) for name in (*located, *homes) if name}
        for place, name in enumerate(places.names):
            if ways.is_list and fold(name) not in self.spelling and fold(name) not in used:
                raise InputError(
                    f"{places.place_of(place)}: no lane reaches the place {name!r}.{self._nearest(name)} "
                    f"Add a lane, or add {places.tables[0][0].to_ignore(places.tables[0][1].index(place))}."
                )

    def _node_of(self, facts: Facts, owner: int, names: Sequence[str | None], advice: str) -> str:
        """The one of `names` that the table has."""
        found = list(dict.fromkeys(self.spelling[fold(name)] for name in names if name and fold(name) in self.spelling))
        if len(found) == 1:
            return found[0]
        origin = self._ways.table.origin
        what = f"{'the home of ' if facts.what == 'robot' else ''}{facts.what} {facts.names[owner]!r}"
        where = f"{facts.place_of(owner)}: " if facts.tables else ""
        if found:
            raise InputError(
                f"{where}{what} may be at {found[0]!r} or at {found[1]!r}: the {origin} has both. {advice}"
            )
        name = next(filter(None, names))
        at = "" if name == facts.names[owner] else f", at {name!r}"
        raise InputError(f"{where}no way in the {origin} reaches {what}{at}.{self._nearest(name) or ' Add one.'}")

    def _nearest(self, name: str) -> str:
        return suggestion(name, (spelt for key, spelt in self.spelling.items() if key not in self._known))

    def _refuse_strays(self) -> None:
        """A name that no other table has must join two others in a list, or head a row and a column of a matrix."""
        ways = self._ways
        for pair in look_alikes(sorted(self.spelling.values())):
            for name, other in (pair, pair[::-1]):
                if fold(name) not in self._known:
                    self._refuse(name, f"may be {other!r}, or a place of its own. Spell them alike, or {_LIST_IT}.")
        down, across = [fold(name) for name in ways.down], [fold(name) for name in ways.across]
        if ways.is_list:
            pairs = {frozenset(ends) for ends in zip(down, across) if ends[0] != ends[1]}
            ends, lanes = np.unique([end for pair in pairs for end in pair], return_counts=True)
            junctions = set(ends[lanes > 1].tolist())
        else:
            junctions = set(down).intersection(across)
        for key in sorted(self.spelling.keys() - self._known.keys() - junctions)[:1]:
            name = self.spelling[key]
            near = suggestion(
                name, (other for other in (*self._known.values(), *self.spelling.values()) if other != name)
            )
            self._refuse(name, f"is no task, robot or place, and leads to no other.{near} If it is right, {_LIST_IT}.")

    def _refuse(self, name: str, reason: str) -> None:
        ways = self._ways
        rows = zip(ways.down, ways.across) if ways.is_list else zip(ways.down)
        for row, ends in enumerate(rows):
            if fold(name) in map(fold, ends):
                raise InputError(f"{ways.table.place(row)}: {name!r} {reason}")
        ways.table.origin.refuse(f"the column {name!r} {reason}")
