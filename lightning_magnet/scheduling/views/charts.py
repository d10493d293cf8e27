"""A schedule's interactive Gantt chart and map, and the steps by which the time slider moves its robots."""

import datetime
from collections.abc import Sequence

import numpy as np

from lightning_magnet.files.plans.presentation import Charts, rounded
from lightning_magnet.files.writing import printable
from lightning_magnet.reports.plans.page import COLOURS, LAYOUT, WARNING, chart_text, hover_text, name_axis
from lightning_magnet.scheduling.clock import SECONDS
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem
from lightning_magnet.scheduling.views.day import Day
from lightning_magnet.scheduling.views.gauges import Gauge, gauges
from lightning_magnet.scheduling.views.ground import Point
from lightning_magnet.scheduling.views.reasons import why_dropped
from lightning_magnet.scheduling.views.report import visit_details
from lightning_magnet.scheduling.views.statuses import statuses
from lightning_magnet.scheduling.visits import Visit

Trace = dict[str, object]

_LABELLED = 150  # tasks, past which names on the bars cannot be read
_GREY, _CHARGING = "#9A9A9A", "#F0E442"
_GAUGE_HEIGHT = 130  # pixels
_LEGEND = {"orientation": "h", "y": 1, "yanchor": "bottom", "x": 0, "itemclick": "toggle"}


def charts(problem: SchedulingProblem, plan: Schedule) -> Charts:
    day = Day(problem, plan)
    end = float(day.lost.max(initial=day.end, where=day.lost < np.inf))
    start = min((visit.leave for visits in day.visits for visit in visits if visit.arrive > visit.leave), default=end)
    start = min([start, *day.lost.tolist(), *(visits[0].start for visits in day.visits if visits)])
    # Times such as Unix ones lie far from 0, where the chart would be all but empty.
    start = start if start > end - start else min(start, 0.0)
    figures = {"gantt": _gantt(day, start, end)}
    if not np.isnan(day.ground.points[: problem.shape[0]]).all():
        figures["map"] = _map(day)
    return Charts(figures, _playback(day, start, end))


def _colour(robot: int) -> str:
    return COLOURS[robot % len(COLOURS)]


def _height(day: Day) -> int:
    return int(np.clip(130 + 46 * day.problem.shape[1], 460, 760))


def _hover(day: Day, visit: Visit) -> str:
    details = visit_details(day, visit)
    if visit.task is not None:
        waited = [str(day.problem.task_names[wait.after]) for wait in day.waits_of(visit.task)]
        details["After"] = "; ".join(waited[:5]) + ("; ..." if len(waited) > 5 else "") or None
        details["Needs"] = "; ".join(day.problem.needs_of(visit.task)) or None
    return hover_text(details.pop("Task"), list(details.items()))


def _milliseconds(day: Day) -> float:
    """How long one unit of time is on the time axis."""
    return 1 if day.clock is None else 1000 * SECONDS[day.clock.unit]


def _on_axis(day: Day, time: float) -> float | str:
    if day.clock is None:
        return float(time)
    moment = day.clock.moment_of(0) + datetime.timedelta(milliseconds=time * _milliseconds(day))
    return moment.isoformat(" ", "milliseconds")


def _bars(day: Day, name: str, visits: Sequence[Visit], spans: Sequence[tuple[float, float]]) -> Trace:
    return {
        "type": "bar",
        "orientation": "h",
        "name": name,
        "y": [visit.robot for visit in visits],
        "base": [_on_axis(day, begin) for begin, _ in spans],
        "x": [(end - begin) * _milliseconds(day) for begin, end in spans],
        "hovertext": [_hover(day, visit) for visit in visits],
        "hoverinfo": "text",
    }


def _work(day: Day, name: str, visits: Sequence[Visit], outline: dict[str, object]) -> Trace:
    bars = _bars(day, name, visits, [(visit.start, visit.finish) for visit in visits])
    bars |= {"width": 0.62, "marker": {"color": [_colour(visit.robot) for visit in visits], "line": outline}}
    return bars | _labels(day, [day.problem.task_names[visit.task] for visit in visits if visit.task is not None])


def _labels(day: Day, names: Sequence[object]) -> Trace:
    if day.problem.shape[0] > _LABELLED:
        return {}
    texts = list(map(chart_text, names))
    return {"text": texts, "textposition": "inside", "insidetextanchor": "middle", "textfont": {"size": 11}}


def _charging(day: Day, stops: Sequence[Visit]) -> list[Trace]:
    queued = [visit for visit in stops if visit.start > visit.arrive + day.rounding]
    hatched = {"shape": "/", "fgcolor": "black", "bgcolor": _CHARGING, "size": 6, "solidity": 0.15}
    return [
        _bars(day, "charging", stops, [(visit.start, visit.finish) for visit in stops])
        | _labels(day, [day.charger_name(visit.charger) for visit in stops if visit.charger is not None])
        | {"width": 0.62, "marker": {"color": _CHARGING, "pattern": hatched, "line": {"color": "black", "width": 1}}},
        _bars(day, "queueing", queued, [(visit.arrive, visit.start) for visit in queued])
        | {"width": 0.2, "marker": {"color": _CHARGING, "line": {"color": "black", "width": 0.5}}},
    ]


def _gauge(day: Day, gauge: Gauge, axis: str, start: float, end: float) -> list[Trace]:
    """A line for each colour, in which a gap parts one robot's from the next's; and the limits."""
    lines: list[list[tuple[object, object, object]]] = [[] for _ in COLOURS]
    for robot in (robot for robot in gauge.levels if day.visits[robot]):
        for time, amount in zip(*gauge.line(robot, start, end)):
            details = [("Time", day.cell(time)), (gauge.name.capitalize(), rounded(round(amount, 9)))]
            point = _on_axis(day, time), amount, hover_text(day.problem.robot_names[robot], details)
            lines[robot % len(COLOURS)].append(point)
        lines[robot % len(COLOURS)].append((None, None, None))
    style: Trace = {"type": "scatter", "mode": "lines", "yaxis": axis, "showlegend": False}
    limits: Trace = {
        "name": gauge.limit_name,
        "x": [_on_axis(day, start), _on_axis(day, end), None] * len(gauge.limits),
        "y": [height for limit in gauge.limits for height in (limit, limit, None)],
        "line": {"color": "black", "width": 1, "dash": "dash"},
        "hoverinfo": "name+y",
    }
    of_robots: list[Trace] = [
        dict(zip(("x", "y", "hovertext"), map(list, zip(*line))))
        | {"name": gauge.name, "line": {"color": colour, "width": 1.5}, "hoverinfo": "text"}
        for colour, line in zip(COLOURS, lines)
        if line
    ]
    return [style | trace for trace in (limits, *of_robots)]


def _marks(day: Day, name: str, marks: Sequence[tuple[float, float, str]], symbol: str, colour: str) -> Trace:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": [_on_axis(day, time) for time, _, _ in marks],
        "y": [row for _, row, _ in marks],
        "hovertext": [hover_text(about, [(name, day.cell(time))]) for time, _, about in marks],
        "hoverinfo": "text",
        "marker": {"symbol": symbol, "color": colour, "size": 8},
    }


def _gantt(day: Day, start: float, end: float) -> dict[str, object]:
    problem = day.problem
    visits = [visit for each in day.visits for visit in each]
    trips = [visit for visit in visits if visit.arrive > visit.leave]
    tasks = [(visit, visit.task) for visit in visits if visit.task is not None and not visit.broken_off]
    broken = [visit for visit in visits if visit.broken_off and visit.finish > visit.start]
    stops = [visit for visit in visits if visit.charger is not None]
    losses = [(time, robot, str(problem.robot_names[robot])) for robot, time in enumerate(day.lost)]
    deadlines = [(day.due(task), visit.robot - 0.4, str(problem.task_names[task])) for visit, task in tasks]
    shift_ends = [(time, robot, str(problem.robot_names[robot])) for robot, time in enumerate(problem.shift_end)]
    traces = [
        _work(day, "task", [visit for visit, task in tasks if not day.is_late(task)], {"color": "white", "width": 1}),
        _work(day, "late task", [visit for visit, task in tasks if day.is_late(task)], {"color": WARNING, "width": 3}),
        _work(day, "broken off", broken, {"color": "black", "width": 1}) | {"opacity": 0.35},
        _bars(day, "travel", trips, [(trip.leave, trip.arrive) for trip in trips])
        | {"width": 0.2, "marker": {"color": _GREY}},
        *_charging(day, stops),
        _marks(day, "deadline", [mark for mark in deadlines if mark[0] < np.inf], "triangle-down", WARNING),
        _marks(day, "shift end", [mark for mark in shift_ends if mark[0] < np.inf], "square", "black"),
        _marks(day, "lost", [mark for mark in losses if mark[0] < np.inf], "x", "black"),
    ]
    axis: dict[str, object] = {"range": [_on_axis(day, start), _on_axis(day, end + (0.02 * (end - start) or 1))]}
    if day.clock is None:
        axis |= {"type": "linear", "title": {"text": day.headed("time")}}
    else:
        axis |= {"type": "date"} | ({"tickformat": "%H:%M"} if day.clock.date is None else {})
    shown = gauges(day)
    height = _height(day) + _GAUGE_HEIGHT * len(shown)
    share = _GAUGE_HEIGHT / (height - 120)
    layout: dict[str, object] = {
        "height": height,
        "barmode": "overlay",
        "showlegend": True,
        "legend": _LEGEND,
        "xaxis": axis | {"showgrid": True, "anchor": f"y{len(shown) + 1}" if shown else "y"},
        "yaxis": name_axis(problem.robot_names, downwards=True)
        | {"showgrid": False, "domain": [share * len(shown), 1]},
    }
    for number, gauge in enumerate(shown, 2):
        bottom = share * (len(shown) + 1 - number)
        domain = [bottom, bottom + 0.88 * share]
        layout[f"yaxis{number}"] = {"domain": domain, "title": {"text": gauge.name}, "rangemode": "tozero"}
        traces += _gauge(day, gauge, f"y{number}", start, end)
    if day.plan.turn is not None:
        now = _on_axis(day, day.plan.turn.now)
        line = {"type": "line", "x0": now, "x1": now, "yref": "paper", "y0": 0, "y1": 1, "line": {"dash": "dot"}}
        layout["shapes"] = [line | {"name": "re-planned", "showlegend": True}]
    return {"data": [trace for trace in traces if trace["x"]], "layout": LAYOUT | layout}


def _dots(name: str, points: Sequence[Point], marker: dict[str, object], hover: Sequence[str] | None = None) -> Trace:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "meta": name,
        "x": [point and point[0] for point in points],
        "y": [point and point[1] for point in points],
        "marker": marker,
        "hovertext": hover,
        "hoverinfo": "skip" if hover is None else "text",
    }


def _routes(day: Day) -> list[Trace]:
    """A line for each colour, in which a gap parts one robot's route from the next's."""
    routes: list[list[Point]] = [[] for _ in COLOURS]
    for robot in range(day.problem.shape[1]):
        if ways := day.ways(robot):
            routes[robot % len(COLOURS)] += [ways[0].origin, *(point for way in ways for point in way.path[1:]), None]
    style = {"mode": "lines", "legendgroup": "route", "opacity": 0.45}
    return [
        _dots("route", points, {}) | style | {"line": {"color": colour, "width": 1}, "showlegend": at == 0}
        for at, (colour, points) in enumerate((colour, points) for colour, points in zip(COLOURS, routes) if points)
    ]


def _map(day: Day) -> dict[str, object]:
    problem = day.problem
    planned = [day.visits_of(task)[0] for task in np.flatnonzero(~np.isnan(day.start)).tolist()]
    dropped = np.flatnonzero(np.isnan(day.start)).tolist()
    robots = range(problem.shape[1])
    names = [chart_text(name) for name in problem.robot_names.labels()]
    size = 10 if problem.shape[0] <= _LABELLED else 6
    outlines = {"color": [_colour(visit.robot) for visit in planned], "width": 1.5}
    chargers = range(len(problem.chargers))
    lanes = [point for ends in day.ground.lanes for point in (*ends, None)]
    ground = _dots("lane", lanes, {}) | {"mode": "lines", "line": {"color": "#E3E3E3", "width": 6}}
    fixed = [
        _dots(
            "charger",
            [day.ground.point(sum(problem.shape) + charger) for charger in chargers],
            {"symbol": "triangle-up", "color": _CHARGING, "size": 20, "line": {"color": "black", "width": 1}},
            [hover_text(day.charger_name(at), [("Slots", problem.chargers[at].slots)]) for at in chargers],
        ),
        _dots("home", [day.point(robot, None) for robot in robots], {"symbol": "square-open", "color": "black"}, names),
        _dots(
            "task",
            [day.point(visit.robot, visit.task) for visit in planned],
            {"color": "white", "size": size, "line": outlines},
            [_hover(day, visit) for visit in planned],
        ),
        _dots(
            "dropped",
            [day.point(0, task) for task in dropped],
            {"symbol": "x", "color": WARNING, "size": size},
            [hover_text(problem.task_names[task], [("Not done", why_dropped(day, task))]) for task in dropped],
        ),
    ]
    robot_marker = {"symbol": "diamond", "size": 15, "color": list(map(_colour, robots)), "line": {"width": 1.5}}
    zone = {
        "mode": "lines",
        "fill": "toself",
        "fillcolor": "rgba(213,94,0,0.12)",
        "line": {"color": WARNING, "width": 1},
    }
    moving = [
        _dots("radius", [None], {}) | zone | {"name": "safety radius", "showlegend": bool(problem.radius.any())},
        _dots("done", [None], {"color": _GREY, "size": size - 3}),
        _dots("robots", [None] * len(names), robot_marker, names)
        | {"name": "robot", "text": names, "textposition": "top center", "cliponaxis": False}
        | {"mode": "markers+text" if len(names) <= 20 else "markers"},
    ]
    points = np.vstack([day.ground.points, *day.ground.lanes])
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margin = 0.07 * float((high - low).max()) or 1.0
    style = {"zeroline": False, "constrain": "domain"}
    x_axis = style | {"range": [low[0] - margin, high[0] + margin]}
    y_axis = style | {"range": [low[1] - margin, high[1] + margin], "scaleanchor": "x", "constraintoward": "top"}
    layout = {"height": _height(day), "legend": _LEGEND, "xaxis": x_axis, "yaxis": y_axis}
    shown = [trace for trace in fixed if trace["x"] not in ([], [None] * len(names), [None] * len(chargers))]
    return {"data": [*[ground] * bool(lanes), *_routes(day), *shown, *moving], "layout": LAYOUT | layout}


def _playback(day: Day, start: float, end: float) -> dict[str, object]:
    problem = day.problem
    clock = None
    if day.clock is not None:
        origin = day.clock.moment_of(0).replace(tzinfo=datetime.UTC).timestamp()
        clock = {"origin": 1000 * origin, "unit": _milliseconds(day), "dated": day.clock.date is not None}
    shown = gauges(day)
    robots = [
        {
            "name": printable(name),
            "colour": _colour(robot),
            "steps": [each._asdict() for each in statuses(day, robot, start)],
            "gauges": {each.name: each.line(robot, start, end) for each in shown if robot in each.levels},
        }
        for robot, name in enumerate(problem.robot_names.labels())
    ]
    tasks = [
        {
            "at": day.point(0, task),
            "start": day.start[task],
            "finish": day.finish[task],
            "radius": problem.radius[task],
        }
        for task in np.flatnonzero(~np.isnan(day.start + day.ground.points[: problem.shape[0], 0])).tolist()
    ]
    return {
        "start": start,
        "end": end,
        "unit": problem.time_unit or "",
        "clock": clock,
        "robots": robots,
        "tasks": tasks,
    }
