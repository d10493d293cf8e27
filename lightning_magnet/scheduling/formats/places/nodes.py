"""The names in a table of ways, matched with the tasks, the homes, the chargers and the places."""

from collections.abc import Sequence

import numpy as np

from lightning_magnet.core.errors import InputError
from lightning_magnet.files.tables.hints import suggestion
from lightning_magnet.files.text import fold
from lightning_magnet.scheduling.formats.facts import Facts
from lightning_magnet.scheduling.formats.layouts import END
from lightning_magnet.scheduling.formats.places.distances import Ways
from lightning_magnet.scheduling.formats.places.geometry import place_names
from lightning_magnet.scheduling.lanes import look_alikes

_OWN_PLACE = "it is a place of its own that no table of places lists"


class NodeNames:
    """The ends of the ways.

    Attributes:
        spelling: Each one's name by its folded form: as the other tables spell it, if they have it.
        of_tasks: The one at which each task is.
        of_homes: The one at which each robot's home is, or nothing if the robots have no homes.
        of_chargers: The one at which each charger is.
    """

    def __init__(
        self, ways: Ways, tasks: Facts, robots: Facts, places: Facts, chargers: Facts, has_homes: bool
    ) -> None:
        self._ways = ways
        stated = [node or end for node, end in zip(place_names(tasks, "node"), place_names(tasks, END))]
        located = place_names(tasks, "place")
        homes = place_names(robots, "home")
        docks = [place or name for place, name in zip(place_names(chargers, "place"), chargers.names)]
        known = [*robots.names, *tasks.names, *docks, *homes, *stated, *located, *places.names]
        self._known = {fold(name): name for name in known if name}
        ends = sorted({*ways.down, *ways.across})
        self.spelling = {fold(name): self._known.get(fold(name), name) for name in ends}
        # Where a task or a robot is called as a place is, the table means the place.
        taken = {fold(name) for name in (*docks, *homes, *stated, *located, *places.names) if name}
        self.of_chargers = [self._node_of(chargers, charger, [dock], "") for charger, dock in enumerate(docks)]
        self.of_tasks = []
        for task, (name, node, place) in enumerate(zip(tasks.names, stated, located)):
            names = (
                [node]
                if node
                else [place]
                if fold(place or "") in self.spelling and fold(name) in taken
                else [place, name]
            )
            self.of_tasks.append(self._node_of(tasks, task, names, "Say which under a column 'Node'."))
        taken |= set(map(fold, tasks.names))
        own = [None if fold(name) in taken else name for name in robots.names]
        self.of_homes: list[str] = []
        if has_homes or any(homes) or any(fold(name) in self.spelling for name in own if name):
            for robot, (own_name, home) in enumerate(zip(own, homes)):
                if home and fold(home) not in self.spelling and (at_task := tasks.find(home)) is not None:
                    home = self.of_tasks[at_task]
                elif home and fold(home) not in self.spelling and (at_charger := chargers.find(home)) is not None:
                    home = self.of_chargers[at_charger]
                self.of_homes.append(self._node_of(robots, robot, [home, own_name], "Keep one of the two."))
        self._doubt_strays()
        if ways.is_list:
            self._require_reached(places, {fold(name) for name in (*located, *homes) if name})

    def _require_reached(self, places: Facts, used: set[str]) -> None:
        for place, name in enumerate(places.names):
            if fold(name) not in self.spelling and fold(name) not in used:
                table, owners = places.tables[0]
                raise InputError(
                    f"{places.place_of(place)}: no lane reaches the place {name!r}.{self._nearest(name)} "
                    f"Add a lane, or add {table.to_ignore(owners.index(place))}."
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
        name = next(filter(None, names), facts.names[owner])
        at = "" if name == facts.names[owner] else f", at {name!r}"
        raise InputError(f"{where}no way in the {origin} reaches {what}{at}.{self._nearest(name) or ' Add one.'}")

    def _nearest(self, name: str) -> str:
        return suggestion(name, (spelt for key, spelt in self.spelling.items() if key not in self._known))

    def _doubt_strays(self) -> None:
        """A name that no other table has must join two others in a list, or head a row and a column of a matrix."""
        ways = self._ways
        for pair in look_alikes(sorted(self.spelling.values())):
            for name, other in (pair, pair[::-1]):
                if fold(name) not in self._known:
                    self._doubt(name, f"may be {other!r}. If so, spell them alike.")
        down, across = [fold(name) for name in ways.down], [fold(name) for name in ways.across]
        if ways.is_list:
            pairs = {frozenset(ends) for ends in zip(down, across) if ends[0] != ends[1]}
            ends, lanes = np.unique([end for pair in pairs for end in pair], return_counts=True)
            junctions = set(ends[lanes > 1].tolist())
        else:
            junctions = set(down).intersection(across)
        for key in sorted(self.spelling.keys() - self._known.keys() - junctions):
            name = self.spelling[key]
            if not ways.table.takes_as_written(name):
                others = (other for other in (*self._known.values(), *self.spelling.values()) if other != name)
                self._doubt(name, f"is no task, robot or place, and leads to no other.{suggestion(name, others)}")

    def _doubt(self, name: str, reason: str) -> None:
        ways = self._ways
        if not ways.table.takes_as_written(name):
            rows = zip(ways.down, ways.across) if ways.is_list else zip(ways.down)
            row = next((row for row, ends in enumerate(rows) if fold(name) in map(fold, ends)), None)
            ways.table.doubt([name], f"{name!r} {reason}", _OWN_PLACE, row)
