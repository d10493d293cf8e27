"""A problem's tasks, homes and chargers on its lanes, and the distances between them."""

from collections.abc import Sequence

import numpy as np

from lightning_magnet.core.arrays import FloatArray, Names
from lightning_magnet.core.errors import InputError
from lightning_magnet.scheduling import arguments
from lightning_magnet.scheduling.equipment import Charger
from lightning_magnet.scheduling.lanes import LaneEntries, Lanes, NodeEntries, no_way


def network(
    lanes: "LaneEntries | None",
    nodes: NodeEntries | None,
    at_tasks: object,
    at_homes: object,
    chargers: Sequence[Charger],
) -> Lanes | None:
    if lanes is None:
        at_chargers = next((charger.node for charger in chargers if charger.node is not None), None)
        for key, given in (
            ("nodes", nodes),
            ("task_nodes", at_tasks),
            ("home_nodes", at_homes),
            ("a charger's node", at_chargers),
        ):
            if given is not None:
                raise InputError(f"{key} is given, but there are no lanes. Add lanes, or leave it out.")
        return None
    if isinstance(lanes, Lanes) and (nodes is None or nodes is lanes.nodes):
        return lanes
    return Lanes(lanes, nodes)


def task_nodes(lanes: Lanes, given: object, tasks: Names, places: Sequence[str | None] | None) -> tuple[str, ...]:
    """Each task's stated node, or else its place, or else its own name."""
    unstated = [None] * tasks.count
    stated = unstated if given is None else arguments.places(given, tasks, "task_nodes")
    nodes = tuple(node or place or name for node, place, name in zip(stated, places or unstated, tasks.labels()))
    for task, node in enumerate(nodes):
        lanes.require_node(tasks.describe(task), node)
    return nodes


def home_nodes(lanes: Lanes, given: object, robots: Names, home: FloatArray) -> tuple[str | None, ...]:
    """Each robot's stated node, or else the robots' own names if the lanes have any of them."""
    if given is None:
        given = robots.given if any(name in lanes for name in robots.given or ()) else [None] * robots.count
    nodes = arguments.places(given, robots, "home_nodes")
    for robot, node in enumerate(nodes):
        if node is not None:
            lanes.require_node(f"the home of {robots.describe(robot)}", node)
        elif not np.isnan(home[robot, 0]):
            raise InputError(f"no lane reaches the home of {robots.describe(robot)}. Give its node in home_nodes.")
    return nodes


def charger_nodes(lanes: Lanes, chargers: Sequence[Charger], names: Names) -> tuple[str, ...]:
    """Each charger's stated node, or else its own name."""
    nodes = tuple(charger.node or name for charger, name in zip(chargers, names.labels()))
    for charger, node in enumerate(nodes):
        lanes.require_node(names.describe(charger), node)
    return nodes


def distances(
    lanes: Lanes,
    nodes: tuple[Sequence[str], Sequence[str | None], Sequence[str]],
    names: tuple[Names, Names, Names],
    return_home: bool,
) -> FloatArray:
    """The shortest, over the tasks, any homes and the chargers. A leg that no robot makes needs no path."""
    at_tasks, at_homes, at_chargers = nodes
    tasks, robots, chargers = names
    if not any(at_homes):
        at_homes, robots = (), Names("robot", None, 0)
    stops = (*at_tasks, *at_homes, *at_chargers)
    distance = lanes.among(stops)
    if not (missing := np.isinf(distance)).any():
        return distance
    distance = arguments.read_only(np.where(missing, 0.0, distance))
    homes = slice(tasks.count, tasks.count + robots.count)
    missing[homes, homes] = False
    missing[:, homes] &= return_home
    if missing.any():
        ends = divmod(int(missing.argmax()), len(stops))
        described = (f"{stops[end]!r} ({arguments.describe_stop(tasks, robots, chargers, end)})" for end in ends)
        raise InputError(no_way(*described))
    return distance


def refuse_other_distances(given: object, along_lanes: FloatArray | None) -> None:
    """`dataclasses.replace` hands back the old problem's own frozen matrix, which the lanes supersede."""
    is_frozen = isinstance(given, np.ndarray) and not given.flags.writeable
    if given is not None and not is_frozen and not np.array_equal(np.asarray(given, object), np.asarray(along_lanes)):
        raise InputError("both distance and lanes are given, and they differ. Keep one.")
