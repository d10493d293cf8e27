"""One robot does both ends of a shipment, the pickup first, and no robot carries more than its payload."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.scheduling.cargo import NO_CARRIER, carriers, on_board, overloads
from lightning_magnet.scheduling.constraints.inspection import Inspection
from lightning_magnet.scheduling.constraints.suspects import Suspects
from lightning_magnet.scheduling.constraints.travel import HOME
from lightning_magnet.scheduling.equipment import Delivery
from lightning_magnet.scheduling.plan import Schedule
from lightning_magnet.scheduling.problem import SchedulingProblem

if TYPE_CHECKING:
    from lightning_magnet.scheduling.constraints.variables import Variables


def violations(seen: Inspection) -> Iterator[str]:
    problem = seen.problem
    if not (problem.shipments or problem.deliveries):
        return
    carrier = carriers(problem, seen.plan)
    loads = on_board(problem, seen.plan, carrier)
    yield from _shipments(seen, loads.entries, carrier)
    too_much = overloads(problem, loads)
    too_much = too_much[seen.judged[loads.entries.task[too_much]]]
    for at in too_much[np.unique(loads.entries.robot[too_much], return_index=True)[1]]:
        robot, task = loads.entries.robot[at], seen.task(loads.entries.task[at])
        moment = f"after {task}" if loads.after[at] > loads.before[at] else f"on the way to {task}"
        yield f"{problem.describe_payload(robot)}, but has {max(loads.before[at], loads.after[at]):.12g} {moment}"


def _shipments(seen: Inspection, routes: Schedule, carrier: IntArray) -> Iterator[str]:
    problem = seen.problem
    done = seen.start < np.inf
    carried = np.flatnonzero(carrier[routes.task] == routes.robot)
    position = np.zeros(problem.shape[0], np.int64)
    position[routes.task[carried]] = carried
    for shipment in problem.shipments:
        pickup, dropoff, _ = shipment
        if not (seen.judged[pickup] or seen.judged[dropoff] or (done[pickup] and not done[dropoff])):
            continue
        if seen.plan.turn is not None and dropoff in seen.plan.turn.undelivered:
            continue
        if not done[pickup]:
            yield f"{problem.describe_shipment(shipment)}, but the drop-off is done without the pickup"
        elif not done[dropoff]:
            if seen.complete:
                yield f"{problem.describe_shipment(shipment)}, but the pickup is done without the drop-off"
        elif carrier[pickup] == NO_CARRIER:
            yield f"{problem.describe_shipment(shipment)}, but different robots do them"
        elif position[dropoff] < position[pickup]:
            yield f"{problem.describe_shipment(shipment)}, but the drop-off comes first"


def constrain(variables: "Variables") -> None:
    data = variables.data
    if not data.loads.apply:
        return
    _choose_carriers(variables)
    for robot in range(len(data.available)):
        variables.watch_the_clock()
        carried = {task: robots[robot] for task, robots in variables.carriers.items() if robot in robots}
        _keep_the_payload(variables, robot, carried)
        _pick_up_first(variables, robot, carried)


def _choose_carriers(variables: "Variables") -> None:
    """Both ends of a shipment have the same variables."""
    model, loads = variables.model, variables.data.loads
    could_carry = loads.could_carry(variables.data.duration)
    for task, each in variables.each_task():
        handling = loads.of[task]
        if not handling["carries"] or handling["is_dropoff"]:
            continue
        tasks = [task, int(handling["partner"])] if handling["is_pickup"] else [task]
        ends = [variables.tasks[end] for end in tasks]
        able = [robot for robot in each.robots if could_carry[task, robot] and robot in ends[-1].robots]
        carries = {robot: each.robots[robot] if each.most == 1 else model.new_bool_var("") for robot in able}
        variables.carriers |= dict.fromkeys(tasks, carries)
        for end in ends:
            model.add(sum(carries.values()) == end.done)
            for robot, chosen in carries.items():
                if end.most == 1:
                    model.add(end.robots[robot] == chosen)
                else:
                    model.add_implication(chosen, end.robots[robot])


def _keep_the_payload(variables: "Variables", robot: int, carried: dict[int, Any]) -> None:
    """A robot has the most on board as it leaves home, or after a pickup."""
    model, loads, steps = variables.model, variables.data.loads, variables.grid.loads
    handling = loads.of[list(carried)]
    if (handling["delivered"] + np.maximum(0, handling["change"])).sum() <= loads.payload[robot]:
        return
    payload = steps.at_most(loads.payload[robot])
    delivered = {task: steps.down(load) for task, load in zip(carried, handling["delivered"].tolist())}
    after = {HOME: model.new_int_var(0, payload, "")}
    model.add(after[HOME] == sum(delivered[task] * chosen for task, chosen in carried.items()))
    if not handling["change"].any():
        return
    change = {
        task: (steps.down(abs(load)) * (1 if load > 0 else -1) - delivered[task]) * carried[task]
        for task, load in zip(carried, handling["change"].tolist())
    }
    after |= {task: model.new_int_var(0, payload, "") for task, each in variables.tasks.items() if robot in each.robots}
    for (origin, target), taken in variables.arcs[robot].items():
        if target != HOME:
            model.add(after[target] >= after[origin] + change.get(target, 0)).only_enforce_if(taken)


def _pick_up_first(variables: "Variables", robot: int, carried: dict[int, Any]) -> None:
    """The drop-off's wait sees to that, unless both ends can be done in one instant."""
    model, loads = variables.model, variables.data.loads.of
    instant = {task for task, each in variables.tasks.items() if each.durations.get(robot) == 0}
    pickups = [task for task in carried if loads["is_pickup"][task] and {task, loads["partner"][task]} <= instant]
    if not pickups:
        return
    turn = {task: model.new_int_var(0, len(instant), "") for task in sorted(instant)}
    for (origin, target), taken in variables.arcs[robot].items():
        if origin in turn and target in turn:
            model.add(turn[target] > turn[origin]).only_enforce_if(taken)
    for pickup in pickups:
        model.add(turn[loads["partner"][pickup]] > turn[pickup]).only_enforce_if(carried[pickup])


def describe_delivery(problem: SchedulingProblem, delivery: Delivery) -> str:
    return f"a load of {delivery.load:.12g} must be brought from home to {problem.task_names.describe(delivery.task)}"


def suspects(problem: SchedulingProblem) -> list[Suspects]:
    payload = problem.numbers("payload")

    def keeping(kept: Sequence[int]) -> dict[str, Any]:
        return {"payload": [payload[robot] if robot in kept else None for robot in range(len(payload))]}

    return [
        Suspects(
            5,
            np.flatnonzero(payload < np.inf).tolist(),
            keeping,
            lambda kept: list(map(problem.describe_payload, kept)),
        ),
        Suspects(
            6,
            problem.shipments,
            lambda kept: {"shipments": kept},
            lambda kept: list(map(problem.describe_shipment, kept)),
        ),
        Suspects(
            7,
            sorted(problem.deliveries, key=lambda delivery: delivery.load),
            lambda kept: {"deliveries": kept},
            lambda kept: [describe_delivery(problem, delivery) for delivery in sorted(kept)],
        ),
    ]
