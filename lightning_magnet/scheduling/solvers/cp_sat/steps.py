"""The tasks and the stops of a CP-SAT solution, in an order in which they can be appended to a schedule."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from ortools.sat.python.cp_model import CpSolver

from lightning_magnet.scheduling.constraints.variables import LegsFrom, Stay, Variables
from lightning_magnet.scheduling.constraints.ways import Station

# Where a step of time gives more units of charge than this, a stop of no steps may be a real one.
_MOST_FREE_GAIN = 2**8


@dataclass(eq=False)
class RouteStep:
    """A task or a stop, with its times on the grid."""

    place: int
    team: list[int]  # with any carrier first
    start: int
    end: int
    station: Station | None = None  # of a stop
    charges: bool = False  # a stop that is only passed through takes no slot
    before: list["RouteStep"] = field(default_factory=list)  # on its robots' routes


def read_steps(variables: Variables, solver: CpSolver) -> list[RouteStep]:
    tasks = {}
    for task, each in variables.tasks.items():
        if solver.boolean_value(each.done):
            team = [robot for robot, chosen in each.robots.items() if solver.boolean_value(chosen)]
            carriers = variables.carriers.get(task, {})
            team.sort(key=lambda robot: not (robot in carriers and solver.boolean_value(carriers[robot])))
            tasks[task] = RouteStep(task, team, solver.value(each.start), solver.value(each.end))
    steps = list(tasks.values())
    turns = _turns(variables, solver)
    for robot, arcs in enumerate(variables.arcs):
        for (origin, target), taken in arcs.items():
            if origin != target and solver.boolean_value(taken):
                legs = variables.legs_from.get((robot, origin))
                stops = [] if legs is None else list(_stops(variables, solver, robot, legs, turns))
                path = [step for step in (tasks.get(origin), *stops, tasks.get(target)) if step is not None]
                for earlier, later in pairwise(path):
                    later.before.append(earlier)
                steps += stops
    return _in_order(variables, steps, tasks)


def _stops(
    variables: Variables, solver: CpSolver, robot: int, legs: LegsFrom, turns: dict[Stay, list[tuple[int, int]]]
) -> Iterator[RouteStep]:
    """Where the model has only the leg's whole time at chargers, that is split evenly."""
    way = next(way for _, way, taken in legs.ways if solver.boolean_value(taken))
    time = solver.value(legs.leave)
    for station, hop in zip(way.stations, way.hops):
        stay = legs.stays.get(station)
        if stay is None:
            start = time + variables.grid.span(hop)
            length = solver.value(legs.charging) // len(way.stations)
        else:
            start = solver.value(stay.come)
            length = solver.value(stay.plugged)
        time = start + length
        charges = length > 0 or legs.gain > _MOST_FREE_GAIN or (legs.gain > 0 and not station.is_contested)
        spells = (stay and turns[stay]) or [(start, time)]
        steps = [RouteStep(station.place, [robot], begin, end, station, charges) for begin, end in spells]
        yield from steps if stay is None else _with_outings(solver, stay, steps, turns)


def _with_outings(
    solver: CpSolver, stay: Stay, steps: list[RouteStep], turns: dict[Stay, list[tuple[int, int]]]
) -> list[RouteStep]:
    away = []
    for outing in stay.outings:
        start, length = solver.value(outing.come), solver.value(outing.plugged)
        spells = turns[outing] or [(start, start + length)] * bool(length)
        away += [RouteStep(outing.station.place, [stay.robot], *spell, outing.station, True) for spell in spells]
    if not away:
        return steps
    come, go = (
        RouteStep(stay.station.place, [stay.robot], time, time, stay.station)
        for time in map(solver.value, (stay.come, stay.go))
    )
    return [come, *sorted(steps + away, key=lambda step: step.start), go]


def _turns(variables: Variables, solver: CpSolver) -> dict[Stay, list[tuple[int, int]]]:
    """When each stay has a slot. A period's shares fill one slot after another, and one that is cut wraps around."""
    dealt: defaultdict[int, int] = defaultdict(int)  # of each period
    turns: dict[Stay, list[tuple[int, int]]] = {}
    for stay in variables.stays:
        spells = []
        for event, period, share in stay.shares:
            if amount := solver.value(share):
                origin, length = solver.value(event), solver.value(period)
                begin = dealt[period.index] % length
                dealt[period.index] += amount
                spells.append((origin + begin, origin + min(length, begin + amount)))
                if begin + amount > length:
                    spells.append((origin, origin + begin + amount - length))
        turns[stay] = []
        for begin, end in sorted(spells):
            goes_on = turns[stay] and turns[stay][-1][1] == begin
            turns[stay].append((turns[stay].pop()[0] if goes_on else begin, end))
    return turns


def _in_order(variables: Variables, steps: list[RouteStep], tasks: dict[int, RouteStep]) -> list[RouteStep]:
    """By time. Among steps at one instant the waits decide, and the routes too unless they go round in a circle."""
    links = variables.data.predecessors
    waits = {
        step: {tasks[other] for other in links.task[links.first[task] : links.first[task + 1]].tolist()}
        for task, step in tasks.items()
    }
    left = dict.fromkeys(sorted(steps, key=lambda step: (step.start, step.end)))
    ordered = []
    while left:
        allowed = (step for step in left if left.keys().isdisjoint(waits.get(step, ())))
        first = next(allowed)
        if not left.keys().isdisjoint(first.before):
            first = next((step for step in allowed if left.keys().isdisjoint(step.before)), first)
        ordered.append(first)
        del left[first]
    return ordered
