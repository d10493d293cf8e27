"""One robot does both ends of a shipment, the pickup first, and no robot carries more than its payload."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from lightning_magnet.core.arrays import IntArray
from lightning_magnet.scheduling.cargo import NO_CARRIER, carriers, on_board, overloads
from lightning_magnet.scheduling.constraints.inspection import Inspection
from lightning_magnet.scheduling.constraints.suspects import Suspects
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
    pass


def suspects(problem: SchedulingProblem) -> list[Suspects]:
    return []
