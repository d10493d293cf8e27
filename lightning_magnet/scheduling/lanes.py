"""A network of lanes between named nodes, and the shortest paths along it."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from lightning_magnet.core import clock, limits
from lightning_magnet.core.arrays import FloatArray, IntArray, as_number
from lightning_magnet.core.errors import InputError, located, require_keys, require_known
from lightning_magnet.scheduling import arguments

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_NODES = 100_000
MOST_LANES = 2_000_000
_REMEMBERED = 8_000_000  # distances, as whole rows
_BESIDE_A_LETTER = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=\w)|(?<=\d)[\s_-]+(?=[^\W\d_])")


class Lane(NamedTuple):
    origin: str
    target: str
    distance: float
    one_way: bool = False


class Node(NamedTuple):
    name: str
    location: tuple[float, ...] | None = None


LaneEntries: TypeAlias = "Lanes | Sequence[Mapping[str, Any] | Lane | tuple[str, str, float]]"
NodeEntries: TypeAlias = Sequence[Mapping[str, Any] | Node]


class Lanes:
    """A network of lanes, along which robots take the shortest path. The order of the entries changes nothing.

    Args:
        lanes: `{"from": "Dock", "to": "C1", "distance": 25}`, or those three as a tuple. A lane holds in both
            directions, unless it has `"one_way": true` or the way back is listed too.
        nodes: `{"name": "C1", "location": [150, 0]}`, for any of the lanes' ends. Locations are only for drawing.

    Raises:
        InputError: If a lane has two lengths, or two names differ only in letter case or spacing and are not both
            in `nodes`.

    Example:
        >>> lanes = lm.Lanes([("Dock", "C1", 25), ("C1", "Ward", 30), ("Dock", "Ward", 90)])
        >>> lanes.path("Ward", "Dock"), lanes.distance("Ward", "Dock")
        (['Ward', 'C1', 'Dock'], 55.0)
    """

    def __init__(self, lanes: LaneEntries, nodes: NodeEntries | None = None) -> None:
        self._lengths = _directed(lanes)
        self.names = tuple(sorted({name for ends in self._lengths for name in ends}))
        limits.require_at_most(len(self.names), MOST_NODES, "nodes")
        self._number = {name: at for at, name in enumerate(self.names)}
        self.nodes = self._described(() if nodes is None else nodes)
        self._refuse_look_alikes()
        self._rows: dict[int, FloatArray] = {}
        self._last_matrix: tuple[tuple[str | None, ...], FloatArray] | None = None

    def _described(self, given: NodeEntries) -> tuple[Node, ...]:
        if not isinstance(given, list | tuple):
            raise InputError('nodes must be a list of objects, such as {"name": "Dock", "location": [0, 0]}.')
        found: dict[str, Node] = {}
        for index, entry in enumerate(given):
            with located(f"nodes[{index}]"):
                node = _node(entry)
                require_known("end of a lane", node.name, self._number)
                if found.setdefault(node.name, node) != node:
                    raise InputError(f"{node.name!r} has two locations. Keep one.")
        if len({len(node.location) for node in found.values() if node.location}) > 1:
            raise InputError("some nodes have heights, and others have none. Give all alike.")
        return tuple(found[name] for name in sorted(found))

    def _refuse_look_alikes(self) -> None:
        listed = {node.name for node in self.nodes}
        for first, second in look_alikes(self.names):
            if not listed.issuperset((first, second)):
                raise InputError(
                    f"the lanes have both {first!r} and {second!r}. If they are one node, spell them alike. "
                    "If they are two, list both in nodes."
                )

    def __contains__(self, name: object) -> bool:
        return name in self._number

    def __iter__(self) -> Iterator[Lane]:
        """Each lane once. One whose two directions differ in length counts as two one-way lanes."""
        for (origin, target), length in self._lengths.items():
            one_way = self._lengths.get((target, origin)) != length
            if one_way or origin <= target:
                yield Lane(origin, target, length, one_way)

    def __reduce__(self) -> tuple[type["Lanes"], tuple[list[Lane], tuple[Node, ...]]]:
        return Lanes, (list(self), self.nodes)

    def __repr__(self) -> str:
        return f"Lanes({len(self.names)} nodes)"

    def to_rows(self) -> list[dict[str, Any]]:
        """The lanes as the JSON form lists them."""
        rows = []
        for lane in self:
            row = {"from": lane.origin, "to": lane.target, "distance": lane.distance}
            rows.append(row | {"one_way": True} if lane.one_way else row)
        return rows

    @cached_property
    def _graph(self) -> "csr_array":
        with clock.loading():
            from scipy.sparse import csr_array

        ends = np.array([self._number[end] for ends in self._lengths for end in ends], np.int32).reshape(-1, 2)
        # A zero that is stored is a lane of no length, and not a gap.
        return csr_array((list(self._lengths.values()), tuple(ends.T)), shape=(len(self.names),) * 2)

    def has_lane(self, one: str, other: str) -> bool:
        """Whether a lane joins the two, in either direction."""
        return (one, other) in self._lengths or (other, one) in self._lengths

    def without(self, closed: Collection[tuple[str, str]]) -> "Lanes":
        """The same nodes, with no lane in either direction between these pairs."""
        fewer = Lanes.__new__(Lanes)
        vars(fewer).update(names=self.names, nodes=self.nodes, _number=self._number, _rows={}, _last_matrix=None)
        fewer._lengths = {
            ends: length for ends, length in self._lengths.items() if ends not in closed and ends[::-1] not in closed
        }
        return fewer

    @cached_property
    def regions(self) -> dict[str, int]:
        """A number for each node, which it shares with the nodes that it can go to and come back from."""
        from scipy.sparse.csgraph import connected_components

        return dict(zip(self.names, connected_components(self._graph, connection="strong")[1].tolist()))

    def require_node(self, what: str, name: object) -> None:
        """Refuse a task or a home that is at no lane's end."""
        if not isinstance(name, str) or name not in self._number:
            with located(f"no lane reaches {what}"):
                require_known("node", name, self._number)

    def _numbers(self, names: Sequence[str]) -> IntArray:
        for name in names:
            require_known("node", name, self._number)
        return np.array([self._number[name] for name in names], np.int64)

    def between(self, origins: Sequence[str | None], targets: Sequence[str | None]) -> FloatArray:
        """The shortest distances, as origins by targets. They are infinite where no path leads, and 0 for None."""
        with clock.loading():
            from scipy.sparse.csgraph import dijkstra

        named = np.flatnonzero([name is not None for name in targets])
        columns = self._numbers([name for name in targets if name is not None])
        distinct = list(dict.fromkeys(name for name in origins if name is not None))
        sources = self._numbers(distinct).tolist()
        found = np.zeros((len(sources) + 1, len(targets)))
        most_rows = _REMEMBERED // len(self.names)
        for first in range(0, len(sources), most_rows):
            batch = sources[first : first + most_rows]
            if new := [source for source in batch if source not in self._rows]:
                if len(self._rows) + len(new) > most_rows:
                    self._rows = {source: self._rows[source] for source in batch if source in self._rows}
                self._rows.update(zip(new, map(np.copy, dijkstra(self._graph, indices=new))))
            for row, source in enumerate(batch, first):
                found[row, named] = self._rows[source][columns]
        row_of: dict[str | None, int] = {name: row for row, name in enumerate(distinct)}
        return found[[row_of.get(name, -1) for name in origins]]

    def distance(self, origin: str, target: str) -> float:
        """The length of the shortest path, which is infinite if there is none."""
        if target in self._number and (row := self._rows.get(self._number.get(origin, -1))) is not None:
            return float(row[self._number[target]])
        return float(self.between([origin], [target])[0, 0])

    def among(self, stops: tuple[str | None, ...]) -> FloatArray:
        """The same for every pair of stops. The last answer is kept, since a problem is often made anew."""
        if self._last_matrix is None or self._last_matrix[0] != stops:
            self._last_matrix = stops, arguments.read_only(self.between(stops, stops))
        return self._last_matrix[1]

    def path(self, origin: str, target: str) -> list[str]:
        """The nodes along the shortest path, with both of its ends."""
        from scipy.sparse.csgraph import dijkstra

        first, last = self._numbers([origin, target]).tolist()
        _, before = dijkstra(self._graph, indices=first, return_predecessors=True)
        nodes = [last]
        while nodes[-1] != first:
            if before[nodes[-1]] < 0:
                raise InputError(no_way(repr(origin), repr(target)))
            nodes.append(before[nodes[-1]])
        return [self.names[node] for node in reversed(nodes)]


def no_way(origin: str, target: str) -> str:
    return f"no way leads from {origin} to {target}. Add the lane that is missing, or make a one-way lane two-way."


def look_alikes(names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Pairs that differ only in letter case or in what parts their words, as "Pump 2" and "pump2" do."""
    seen: dict[str, list[str]] = {}
    for name in names:
        alike = seen.setdefault(_BESIDE_A_LETTER.sub("", name.strip().casefold()), [])
        yield from ((other, name) for other in alike[-1:])
        alike.append(name)


def _directed(given: LaneEntries) -> dict[tuple[str, str], float]:
    """The length of each way that can be taken, in the order of the names."""
    entries = list(given) if isinstance(given, Lanes) else given
    if not isinstance(entries, list | tuple) or not entries:
        raise InputError('lanes must be a list of objects, such as {"from": "Dock", "to": "Ward", "distance": 25}.')
    limits.require_at_most(len(entries), MOST_LANES, "lanes")
    stated: dict[tuple[str, str], Lane] = {}
    for index, entry in enumerate(entries):
        try:
            lane = _lane(entry)
            if stated.setdefault((lane.origin, lane.target), lane) != lane:
                raise InputError(f"the lane from {lane.origin!r} to {lane.target!r} is given in two ways. Keep one.")
        except InputError as error:
            raise InputError(f"lanes[{index}]: {error}") from None
    lengths = {(lane.target, lane.origin): lane.distance for lane in stated.values() if not lane.one_way}
    lengths |= {ends: lane.distance for ends, lane in stated.items()}
    return dict(sorted(lengths.items()))


def _lane(entry: object) -> Lane:
    if isinstance(entry, Mapping):
        require_keys(entry, ("from", "to", "distance"), ("one_way",))
        entry = entry["from"], entry["to"], entry["distance"], entry.get("one_way")
    if not isinstance(entry, list | tuple) or len(entry) not in (3, 4):
        raise InputError('this must be an object, such as {"from": "Dock", "to": "Ward", "distance": 25}.')
    one_way = len(entry) == 4 and arguments.switch("one_way", entry[3])
    return Lane(_name("from", entry[0]), _name("to", entry[1]), as_number("distance", entry[2]), one_way)


def _node(entry: object) -> Node:
    fields = entry._asdict() if isinstance(entry, Node) else entry
    if not isinstance(fields, Mapping):
        raise InputError('this must be an object, such as {"name": "Dock", "location": [0, 0]}.')
    require_keys(fields, ("name",), ("location",))
    return Node(_name("name", fields["name"]), arguments.point("location", fields.get("location")))


def _name(key: str, given: object) -> str:
    if not isinstance(given, str) or not given:
        raise InputError(f"{key} is {given!r}, but must be a name in quotes.")
    return str(given)
