"""Where things are and how robots get there, as the columns and sheets of a clean workbook."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from lightning_magnet.core import limits
from lightning_magnet.core.arrays import FloatArray
from lightning_magnet.core.errors import InputError
from lightning_magnet.files.cells.headings import is_remark, parse_heading
from lightning_magnet.files.plans.presentation import ReportTable
from lightning_magnet.files.text import fold
from lightning_magnet.scheduling.formats.places.geometry import UNNAMED_UNIT, known_places
from lightning_magnet.scheduling.lanes import Lanes
from lightning_magnet.scheduling.problem import SchedulingProblem

Columns: TypeAlias = dict[str, Sequence[object]]


def headed(name: str, unit: str | None) -> str:
    return f"{name} ({unit})" if unit else name


def sheet_of(title: str, columns: Columns) -> ReportTable:
    """Less the columns that hold nothing."""
    filled = {heading: cells for heading, cells in columns.items() if any(cell is not None for cell in cells)}
    return ReportTable(title, tuple(filled), list(zip(*filled.values())))


class SiteSheets:
    def __init__(self, problem: SchedulingProblem) -> None:
        _require_a_tabular_form(problem)
        self._problem = problem
        self._places = problem.places or [None] * problem.shape[0]
        # Lengths have a unit only if the speeds can have one, for which they need a unit of time as well.
        self.unit = None if problem.travels and not problem.time_unit else problem.length_unit
        # A table of travel times is held as distances at a speed of 1.
        self._are_times = problem.distance is not None and not self.unit and bool(np.all(problem.speed == 1))
        self._are_times &= not any(battery.per_distance for battery in problem.batteries)
        if problem.travels and problem.time_unit and not self._are_times:
            self.unit = self.unit or UNNAMED_UNIT
        self._task_nodes: Sequence[str] = problem.task_nodes or ()
        self._home_nodes = [node for node in problem.home_nodes or () if node]
        self._charger_nodes = [
            each.node or name for each, name in zip(problem.chargers, problem.charger_names.labels())
        ]
        if problem.lanes is None and problem.distance is not None:
            self._task_nodes, self._home_nodes = self._matrix_nodes(problem.distance)
            taken = {
                fold(name)
                for name in (
                    *self._task_nodes,
                    *self._home_nodes,
                    *problem.task_names.labels(),
                    *problem.robot_names.labels(),
                    *self._places,
                )
                if name
            }
            if not taken.isdisjoint(map(fold, self._charger_nodes)):
                self._charger_nodes = [f"{name} charger" for name in self._charger_nodes]
        located = [node for node in problem.nodes or () if node.location]
        self._known = known_places(self._places, problem.location)
        self._known |= known_places([node.name for node in located], np.array([node.location for node in located]))

    def _matrix_nodes(self, distance: FloatArray) -> tuple[list[str], list[str]]:
        """The names of a matrix's rows: the tasks' places if it goes by them, and otherwise the tasks'."""
        problem = self._problem
        tasks = problem.task_names.labels()
        taken = {fold(name) for name in (*tasks, *self._places) if name}
        robots = problem.robot_names.labels() if problem.has_home.any() else []
        are_free = taken.isdisjoint(map(fold, robots)) and not any(is_remark(parse_heading(name)) for name in robots)
        homes = robots if are_free else [f"{robot} home" for robot in robots]
        by_place = [place or task for place, task in zip(self._places, tasks)]
        first: dict[str, int] = {}
        stands_for = [first.setdefault(fold(name), at) for at, name in enumerate((*by_place, *homes))]
        stands_for += range(len(stands_for), len(distance))  # the chargers
        legs = np.where(np.eye(len(distance), dtype=bool), 0, distance)
        return by_place if np.array_equal(legs[np.ix_(stands_for, stands_for)], legs) else tasks, homes

    def _coordinates(self, prefix: str, points: FloatArray) -> Columns:
        return {
            headed(prefix + axis, self.unit): [None if np.isnan(value) else value for value in values]
            for axis, values in zip("XYZ", points.T.tolist())
        }

    def task_columns(self) -> Columns:
        problem = self._problem
        # A task with no coordinates would take those of its Location. A Zone only keeps tasks apart.
        is_unplaced = np.isnan(problem.location[:, 0])
        is_zone = any(fold(place or "") in self._known for place, bare in zip(self._places, is_unplaced) if bare)
        columns: Columns = {"Zone" if is_zone else "Location": self._places}
        ends = set(
            map(
                fold,
                problem.lanes.names if problem.lanes else (*self._task_nodes, *self._home_nodes, *self._charger_nodes),
            )
        )
        for task, place, node in zip(problem.task_names.labels(), self._places, self._task_nodes):
            if ends.intersection((fold(task), fold("" if is_zone else place or ""))) != {fold(node)}:
                columns["Node"] = self._task_nodes
        columns |= self._coordinates("", problem.location)
        if isinstance(problem.safety_radius, np.ndarray):
            columns[headed("Safety radius", self.unit)] = problem.radius.tolist()
        return columns

    def robot_columns(self) -> Columns:
        problem = self._problem
        columns: Columns = {}
        if problem.speed is not None and not self._are_times:
            columns[headed("Speed", self.unit and f"{self.unit}/{problem.time_unit}")] = problem.speed.tolist()
        if self._home_nodes == problem.robot_names.labels() and problem.lanes is None:
            return columns | self._coordinates("Home ", problem.home)
        # A home with no coordinates takes those of its node, which only a drawing uses.
        known = known_places(problem.task_names.labels(), problem.location)
        known |= known_places(problem.charger_names.labels(), _points([each.location for each in problem.chargers]))
        known |= self._known
        points = [point[~np.isnan(point)].tolist() for point in problem.home]
        for robot, node in enumerate(self._home_nodes):
            if not points[robot] and fold(node) in known:
                points[robot] = known[fold(node)][0].tolist()
        width = max(map(len, points))
        homes = np.array([(point + [0.0] * width)[:width] if point else [np.nan] * width for point in points])
        return columns | {"Home": self._home_nodes} | self._coordinates("Home ", homes)

    def settings(self) -> list[tuple[str, float]]:
        radius = self._problem.safety_radius
        return [(headed("Safety radius", self.unit), radius)] if isinstance(radius, float) and radius else []

    def tables(self) -> list[ReportTable]:
        problem = self._problem
        if problem.lanes is not None:
            return [self._chargers(), self._nodes(problem.lanes), self._lanes(problem.lanes)]
        return [self._chargers(), *([] if problem.distance is None else [self._matrix(problem.distance)])]

    def _chargers(self) -> ReportTable:
        chargers, names = self._problem.chargers, self._problem.charger_names.labels()
        columns: Columns = {
            "Charger": names,
            "Location": [None if node == name else node for node, name in zip(self._charger_nodes, names)],
            **self._coordinates("", _points([charger.location for charger in chargers])),
            "Slots": [charger.slots for charger in chargers],
        }
        return sheet_of("Chargers", columns)

    def _nodes(self, lanes: Lanes) -> ReportTable:
        located = {node.name: node.location for node in lanes.nodes if node.location}
        points = _points([located.get(name) for name in lanes.names])
        return sheet_of("Places", {"Place": lanes.names, **self._coordinates("", points)})

    def _lanes(self, lanes: Lanes) -> ReportTable:
        listed = list(lanes)
        figure = headed("Travel time", self._problem.time_unit) if self._are_times else headed("Distance", self.unit)
        columns: Columns = {
            "From": [lane.origin for lane in listed],
            "To": [lane.target for lane in listed],
            figure: [lane.distance for lane in listed],
            "One way": ["yes" if lane.one_way else None for lane in listed],
        }
        return sheet_of("Lanes", columns)

    def _matrix(self, distance: FloatArray) -> ReportTable:
        stops: dict[str, int] = {}
        for stop, name in enumerate((*self._task_nodes, *self._home_nodes, *self._charger_nodes)):
            stops.setdefault(name, stop)
        limits.require_at_most(len(stops) ** 2, limits.WRITTEN_CELLS, "distances")
        figures = distance[np.ix_(list(stops.values()), list(stops.values()))]
        np.fill_diagonal(figures, 0)
        rows = [(origin, *row) for origin, row in zip(stops, figures.tolist())]
        corner = headed("From \\ To", self._problem.time_unit if self._are_times else self.unit)
        return ReportTable("Travel times" if self._are_times else "Distances", (corner, *stops), rows)


def _points(locations: Sequence[tuple[float, ...] | None]) -> FloatArray:
    nowhere = (np.nan,) * max((len(location) for location in locations if location), default=2)
    return np.array([location or nowhere for location in locations])


def _require_a_tabular_form(problem: SchedulingProblem) -> None:
    if problem.distance is not None and not problem.travels:
        raise InputError("it has distances or lanes, but the robots have no speeds.")
    if problem.travels and problem.has_home.any():
        for robot in np.flatnonzero(~problem.has_home):
            raise InputError(f"{problem.robot_names.describe(robot)} has no home, though others have.")
    if problem.radius.any() and np.isnan(problem.location).all():
        raise InputError("it has a safety radius, but no task has coordinates.")
