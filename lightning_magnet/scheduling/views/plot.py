"""A Gantt chart with travel, stops, teams, deadlines and waits; the charge and the load; and a map of the routes."""

import math
import textwrap
from itertools import pairwise

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from lightning_magnet.core.arrays import FloatArray, IntArray
from lightning_magnet.files.cells.moments import DAY
from lightning_magnet.files.plans.presentation import with_decimals
from lightning_magnet.reports.style import COLOURS, name_ticks, shortened
from lightning_magnet.scheduling.arguments import MAKESPAN_ALONE
from lightning_magnet.scheduling.clock import SECONDS, Clock
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.terms import TERMS, totals
from lightning_magnet.scheduling.views.day import Day
from lightning_magnet.scheduling.views.gauges import Gauge, gauges

_DETAILED = 150  # tasks, past which names, deadlines and waits would cover the bars
_NAMED_ON_THE_MAP = 40
_ONE_LABEL = 0.03  # the share of the map's size within which names would cover each other
_BAR = 0.56
_PLAIN, _DUE, _LATE, _TRAVEL, _EDGE = "#BBD7EA", "#F6D9A8", "#F0A78A", "#9A9A9A", "#333333"
_RED, _GREEN, _PURPLE = COLOURS[1], COLOURS[2], COLOURS[8]
_CHARACTER_INCHES = 0.068
_MAP_INCHES, _GAUGE_INCHES = 6.0, 1.8
_NAMED_ON_A_GAUGE = 6
_CHARGING, _LANE = "#F0E442", "#E3E3E3"
_TICKS = 12  # at most, on the clock
_CLOCK_STEPS = (1, 10, 60, 300, 900, 1800, 3600, 7200, 14400, 43200)  # seconds


def draw(problem: SchedulingProblem, plan: Schedule) -> Figure:
    day = Day(problem, plan)
    tasks, robots = problem.shape
    width = float(np.clip(0.45 * tasks, 9, 20))
    height = min(0.85 * robots, 14) + 1.8
    shown = gauges(day)
    has_map = problem.travels and tasks > 0 and not np.isnan(day.ground.points[:tasks]).any()
    heights = [height, *[_GAUGE_INCHES] * len(shown), *[_MAP_INCHES] * has_map]
    figure = Figure(figsize=(width + 1.5, sum(heights)))
    chart, *others = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    _Gantt(chart, day, width).draw()
    for axes, gauge in zip(others, shown):
        axes.sharex(chart)
        _draw_gauge(axes, day, gauge)
    if has_map:
        _draw_map(others[-1], day)
    return figure


def _colours(day: Day) -> dict[int, str]:
    """Of the robots that do anything."""
    moving = [robot for robot, visits in enumerate(day.visits) if visits]
    return {robot: COLOURS[position % len(COLOURS)] for position, robot in enumerate(moving)}


def _draw_gauge(axes: Axes, day: Day, gauge: Gauge) -> None:
    colours, keys = _colours(day), []
    for robot in (robot for robot in colours if robot in gauge.levels):
        name = " " + shortened(str(day.problem.robot_names[robot]))
        keys += axes.plot(*gauge.line(robot, *axes.get_xlim()), color=colours[robot], linewidth=1.2, label=name)
    limits = [
        axes.axhline(at, color=_EDGE, linestyle="--", linewidth=0.8, label=gauge.limit_name)
        for at in set(gauge.limits.values())
    ]
    axes.set_ylabel(gauge.name)
    axes.set_ylim(bottom=min(0, axes.get_ylim()[0]))
    if keys := [*keys[: len(keys) * (len(keys) <= _NAMED_ON_A_GAUGE)], *limits[:1]]:
        axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)


class _Gantt:
    def __init__(self, axes: Axes, day: Day, inches: float) -> None:
        problem, plan = day.problem, day.plan
        self.day = day
        self.axes = axes
        self.problem = problem
        self.plan = plan
        self.inches = inches
        self.totals = totals(problem, plan)
        end = day.end
        first = float(
            problem.available[plan.robot].min(initial=end) if problem.travels else plan.start.min(initial=end)
        )
        self.left = first if first > end - first else 0.0
        self.span = (end - self.left) or 1.0
        self.right = self.left + 1.04 * self.span
        self.entry_of = dict(zip(plan.task.tolist(), range(len(plan.task))))
        self.keys: list[Artist] = []

    def draw(self) -> None:
        self._frame()
        self._tasks()
        self._travel()
        self._stops()
        self._losses()
        self._shifts()
        if self.problem.shape[0] <= _DETAILED:
            self._names()
            self._teams()
            self._deadlines(self.problem.deadline, "deadline", _RED)
            self._deadlines(self.problem.soft_deadline, "soft deadline", "white")
            self._waits()
        if self.keys:
            self.axes.legend(handles=self.keys, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)

    def _frame(self) -> None:
        problem = self.problem
        title = f"Makespan {with_decimals(self.totals.makespan, problem.time_decimals)}"
        if problem.objective != MAKESPAN_ALONE:
            for name in list(problem.objective.stated())[1:]:
                total = with_decimals(getattr(self.totals, name), problem.time_decimals)
                title += f", {TERMS[name].label(problem).lower()} {total}"
        if dropped := problem.shape[0] - len(self.entry_of):
            title += f", {dropped} dropped"
        self.axes.set(
            xlim=(self.left, self.right),
            ylim=(problem.shape[1] - 0.4, -0.7),
            xlabel=f"time ({problem.time_unit})" if problem.time_unit else "time",
            ylabel="robot",
            title=title,
        )
        if problem.clock is not None:
            self._clock_axis(problem.clock)
        self.axes.grid(axis="y", visible=False)
        name_ticks(self.axes.yaxis, problem.robot_names)

    def _clock_axis(self, clock: Clock) -> None:
        """Ticks at round times of day."""
        unit = SECONDS[clock.unit]
        days = DAY * np.ceil(self.span * unit / DAY / _TICKS)
        step = next((step for step in _CLOCK_STEPS if self.span * unit / step <= _TICKS), days)
        first = np.ceil((clock.start + self.left * unit) / step) * step - clock.start
        ticks = np.arange(first, self.right * unit, step) / unit
        self.axes.set_xticks(ticks, [clock.text(tick).replace(" ", "\n") for tick in ticks])
        self.axes.set_xlabel("time")

    def _bars(self, robot: IntArray, begin: FloatArray, end: FloatArray, height: float, colour: str, key: str) -> None:
        if len(robot):
            across = np.column_stack([begin, end, end, begin])
            down = robot[:, None] + height / 2 * np.array([-1, -1, 1, 1])
            edge = _EDGE if height == _BAR else colour
            self.axes.add_collection(PolyCollection(np.dstack([across, down]), fc=colour, ec=edge, lw=0.6))  # type: ignore[arg-type]
            self.keys.append(Patch(facecolor=colour, edgecolor=edge, linewidth=0.6, label=key))

    def _tasks(self) -> None:
        problem, plan = self.problem, self.plan
        due = np.minimum(problem.deadline, problem.soft_deadline)[plan.task]
        late = plan.finish > due + problem.tolerance
        kinds = (
            (due == np.inf, _PLAIN, "task"),
            ((due < np.inf) & ~late, _DUE, "task with a deadline"),
            (late, _LATE, "late task"),
        )
        for which, colour, key in kinds:
            self._bars(plan.robot[which], plan.start[which], plan.finish[which], _BAR, colour, key)

    def _travel(self) -> None:
        if not self.problem.travels:
            return
        visits = [visit for each in self.day.visits for visit in each]
        robot = np.array([visit.robot for visit in visits], np.int64)
        leave, arrive, start = np.reshape([(each.leave, each.arrive, each.start) for each in visits], (-1, 3)).T
        moving = arrive > leave
        self._bars(robot[moving], leave[moving], arrive[moving], _BAR / 3, _TRAVEL, "travel")
        early = start > arrive + 1e-6 * self.span
        if early.any():
            self.axes.hlines(robot[early], arrive[early], start[early], _EDGE, "dotted", linewidth=1)
            self.keys.append(Line2D([], [], color=_EDGE, linestyle=":", linewidth=1, label="waiting"))

    def _stops(self) -> None:
        stops = self.plan.charging
        self._bars(stops.robot, stops.start, stops.finish, _BAR, _CHARGING, "charging")

    def _losses(self) -> None:
        broken = [each for visits in self.day.visits for each in visits if each.broken_off and each.finish > each.start]
        robot = np.array([visit.robot for visit in broken], np.int64)
        start, finish = np.reshape([(visit.start, visit.finish) for visit in broken], (-1, 2)).T
        self._bars(robot, start, finish, _BAR, "white", "broken off")
        lost = np.flatnonzero(self.day.lost <= self.right)
        if len(lost):
            self.keys += self.axes.plot(self.day.lost[lost], lost, "X", color="black", clip_on=False, label="lost")

    def _shifts(self) -> None:
        ending = np.flatnonzero(self.problem.shift_end <= self.right)
        if len(ending):
            self.axes.vlines(self.problem.shift_end[ending], ending - 0.45, ending + 0.45, "black", linewidth=2)
            self.keys.append(Line2D([], [], color="black", marker="|", linestyle="", mew=2, label="shift ends"))

    def _names(self) -> None:
        plan, stops = self.plan, self.plan.charging
        tasks = [str(self.problem.task_names[task]) for task in plan.task]
        bars = list(zip(tasks, plan.robot, plan.start, plan.finish))
        bars += zip(map(self.day.charger_name, stops.charger), stops.robot, stops.start, stops.finish)
        for text, robot, start, finish in bars:
            room = max(2, int((finish - start) / self.span * self.inches / _CHARACTER_INCHES))
            name = shortened(text, 40)
            upright = max(map(len, name.split()), default=0) > room
            label = shortened(name, 11) if upright else textwrap.fill(name, room, max_lines=3, placeholder="…")
            middle = (start + finish) / 2, robot
            self.axes.annotate(label, middle, ha="center", va="center", size=6 if upright else 8, rotation=90 * upright)

    def _teams(self) -> None:
        plan = self.plan
        teamed = np.flatnonzero(np.bincount(plan.task, minlength=1) > 1)
        for task in teamed:
            team = plan.task == task
            self.axes.plot(plan.start[team], plan.robot[team], color=_GREEN, marker="o", markersize=3, linewidth=1)
        if len(teamed):
            self.keys.append(Line2D([], [], color=_GREEN, marker="o", markersize=3, linewidth=1, label="team"))

    def _deadlines(self, times: FloatArray, key: str, filling: str) -> None:
        due = [task for task in self.entry_of if times[task] < np.inf]
        for task in due:
            robot = self.plan.robot[self.entry_of[task]]
            finish = self.plan.finish[self.entry_of[task]]
            shown = min(times[task], self.left + 1.03 * self.span)
            above = robot - _BAR / 2 - 0.05 - 0.07 * (task % 3)
            self.axes.plot([finish, finish, shown], [robot - _BAR / 2, above, above], ":", color=_RED, linewidth=0.8)
            self.axes.plot(shown, above, "v" if shown == times[task] else ">", color=_RED, mfc=filling, markersize=6)
        if due:
            self.keys.append(Line2D([], [], marker="v", color=_RED, mfc=filling, linestyle=":", label=key))

    def _waits(self) -> None:
        plan = self.plan
        arrow = {"arrowstyle": "->", "color": _PURPLE, "linewidth": 1, "shrinkA": 0, "shrinkB": 0}
        shown = [wait for wait in self.problem.waits if wait.task in self.entry_of and wait.after in self.entry_of]
        for wait in shown:
            later = self.entry_of[wait.task]
            earlier = self.entry_of[wait.after]
            tip = plan.start[later], plan.robot[later] + 0.2
            self.axes.annotate("", tip, (plan.finish[earlier], plan.robot[earlier] + 0.2), arrowprops=arrow)
        if shown:
            self.keys.append(Line2D([], [], marker="4", color=_PURPLE, label="precedence"))


def _draw_map(axes: Axes, day: Day) -> None:
    """A leg follows any lanes. Otherwise it is a straight arrow, even where a matrix gives its length."""
    problem, plan = day.problem, day.plan
    tasks = problem.shape[0]
    points = day.ground.points
    homes, chargers = points[tasks : sum(problem.shape)], points[sum(problem.shape) :]
    moving = _colours(day)
    keys = []
    if day.ground.lanes:
        axes.add_collection(LineCollection(day.ground.lanes, colors=_LANE, linewidths=14, zorder=0.9))
        keys.append(Line2D([], [], color=_LANE, linewidth=6, label="lane"))
    # Routes are drawn a little apart, so that the legs that a team makes together all show.
    apart = 0.012 * np.ptp(points[:tasks], axis=0).max() * np.linspace(-1, 1, len(moving))
    for position, (robot, colour) in enumerate(moving.items()):
        ends = np.array([ends for way in day.ways(robot) for ends in pairwise(way.path) if ends[0] != ends[1]])
        origin, target = (ends.reshape(-1, 2, 2) + apart[position]).transpose(1, 0, 2)
        way = target - origin
        axes.quiver(
            *origin.T,
            *way.T,
            color=colour,
            angles="xy",
            scale_units="xy",
            scale=1,
            units="inches",
            width=0.014,
            headwidth=6,
            headlength=8,
            headaxislength=7,
        )
        if len(moving) <= len(COLOURS):
            keys.append(Line2D([], [], color=colour, label=" " + shortened(str(problem.robot_names[robot]))))
    if len(moving) > len(COLOURS):
        keys.append(Line2D([], [], color=COLOURS[0], label="a robot's route"))
    done = np.isin(np.arange(tasks), plan.task)
    marks = (
        (points[:tasks][done], "o", _EDGE, "task"),
        (points[:tasks][~done], "x", _RED, "dropped task"),
        (homes[~np.isnan(homes[:, 0])], "s", "black", "home"),
    )
    for where, marker, colour, key in marks:
        if len(where):
            size = 8 if key == "home" else 5 if tasks <= _DETAILED else 2
            keys += axes.plot(*where.T, marker, color=colour, markersize=size, fillstyle="none", label=key)
    if len(chargers):
        keys += axes.plot(*chargers.T, "^", color=_CHARGING, mec="black", markersize=14, zorder=1.9, label="charger")
    _name_places(axes, day, chargers)
    unit = f" ({problem.length_unit})" if problem.length_unit else ""
    axes.set(title="Routes", xlabel=f"x{unit}", ylabel=f"y{unit}")
    axes.set_aspect("equal", adjustable="datalim")
    axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)


def _name_places(axes: Axes, day: Day, chargers: FloatArray) -> None:
    """Places that lie close together share one label, which lists them from the top down."""
    tasks = day.ground.points[: day.problem.shape[0]]
    places: list[tuple[str, list[float]]] = []
    if len(chargers) <= _NAMED_ON_THE_MAP:
        places += zip(map(day.charger_name, range(len(chargers))), chargers.tolist())
    if len(tasks) <= _NAMED_ON_THE_MAP:
        places += ((str(day.problem.task_names[task]), point) for task, point in enumerate(tasks.tolist()))
    reach = _ONE_LABEL * np.ptp(tasks, axis=0).max()
    labels: dict[tuple[float, float], list[str]] = {}
    for name, (x, y) in sorted(places, key=lambda place: -place[1][1]):
        point = next((other for other in labels if math.dist(other, (x, y)) <= reach), (x, y))
        labels.setdefault(point, []).append(shortened(name))
    for point, together in labels.items():
        label = "\n".join(together if len(together) <= 3 else [*together[:2], f"and {len(together) - 2} more"])
        axes.annotate(label, point, (5, 5), textcoords="offset points", size=8)
