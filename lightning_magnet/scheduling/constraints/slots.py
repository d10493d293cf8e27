"""No more robots charge at once than a charger has slots. A robot may give up its slot, and take one again later."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import TYPE_CHECKING, Any

import numpy as np

from lightning_magnet.scheduling.constraints.inspection import Inspection
from lightning_magnet.scheduling.constraints.suspects import Suspects
from lightning_magnet.scheduling.constraints.ways import Slots
from lightning_magnet.scheduling.problem import SchedulingProblem

if TYPE_CHECKING:
    from lightning_magnet.scheduling.constraints.variables import Stay, Variables


def violations(seen: Inspection) -> Iterator[str]:
    stops = seen.plan.charging
    for number, charger in enumerate(seen.problem.chargers):
        if charger.slots is None:
            continue
        here = stops.select((stops.charger == number) & (stops.finish > stops.start + seen.slack))
        starts = np.sort(here.start)
        left = np.searchsorted(np.sort(here.finish), starts + seen.slack, side="right")
        at_once = np.arange(1, len(starts) + 1) - left
        for at in np.flatnonzero((at_once > charger.slots) & (starts >= seen.judged_since))[:1]:
            yield f"{seen.problem.describe_slots(number)}, but has {at_once[at]} at {seen.time(starts[at])}"


def constrain(variables: "Variables") -> None:
    model = variables.model
    for station in variables.stations:
        stays = [stay for stay in variables.stays if stay.station == station]
        slots = len(station.slots)
        if not station.is_contested or len({stay.robot for stay in stays}) <= slots:
            continue
        model.add(sum(stay.plugged for stay in stays) <= slots * variables.makespan)
        if variables.slots is Slots.SHARED:
            _take_turns(variables, stays, slots)
        else:
            _keep_slots(variables, stays, slots)


def _keep_slots(variables: "Variables", stays: list["Stay"], slots: int) -> None:
    """A variable for the order of each pair leaves CP-SAT a linear program, where intervals would not."""
    model = variables.model
    holds = [[model.new_bool_var("") for _ in range(slots)] for _ in stays]
    for stay, held in zip(stays, holds):
        model.add(sum(held) <= stay.made)
        model.add(stay.plugged == 0).only_enforce_if([~each for each in held])
    for (stay, held), (other, also_held) in combinations(zip(stays, holds), 2):
        variables.watch_the_clock()
        if stay.robot != other.robot:
            before, after = model.new_bool_var(""), model.new_bool_var("")
            model.add(stay.go <= other.come).only_enforce_if(before)
            model.add(other.go <= stay.come).only_enforce_if(after)
            for mine, theirs in zip(held, also_held):
                model.add_bool_or([~mine, ~theirs, before, after])


def _take_turns(variables: "Variables", stays: list["Stay"], slots: int) -> None:
    """From each arrival or departure to the next, those that are there may share the slots in any amounts.

    McNaughton's rule, in "Scheduling with deadlines and loss functions", turns such amounts into stops.
    """
    model = variables.model
    events = [time for stay in stays for time in (stay.come, stay.go)]
    periods = [model.new_int_var(0, variables.last, "") for _ in events]
    turns = [model.new_int_var(1, len(events), "") for _ in events]  # which order those at one instant
    precedes: dict[tuple[int, int], Any] = {}
    for first, second in combinations(range(len(events)), 2):
        variables.watch_the_clock()
        precedes[first, second] = in_order = model.new_bool_var("")
        precedes[second, first] = ~in_order
        model.add(events[first] + periods[first] <= events[second]).only_enforce_if(in_order)
        model.add(events[second] + periods[second] <= events[first]).only_enforce_if(~in_order)
        model.add(turns[first] < turns[second]).only_enforce_if(in_order)
        model.add(turns[second] < turns[first]).only_enforce_if(~in_order)
    _leave_out_needless_orders(variables, stays, slots, precedes)
    shares: list[list[Any]] = [[] for _ in events]
    for number, stay in enumerate(stays):
        variables.watch_the_clock()
        come, go = 2 * number, 2 * number + 1
        model.add_bool_and(precedes[come, go])
        for event, period in enumerate(periods):
            if event != come and stays[event // 2].robot == stay.robot:
                continue
            share = model.new_int_var(0, variables.last, "")
            model.add(share <= period)
            if event != come:
                for outside in (precedes[event, come], precedes[go, event], ~stays[event // 2].made):
                    model.add(share == 0).only_enforce_if(outside)
            shares[event].append(share)
            stay.shares.append((events[event], period, share))
        model.add(stay.plugged == sum(share for _, _, share in stay.shares))
    for period, taken in zip(periods, shares):
        model.add(sum(taken) <= slots * period)


def _leave_out_needless_orders(
    variables: "Variables", stays: list["Stay"], slots: int, precedes: dict[tuple[int, int], Any]
) -> None:
    """Stays that are not made come first. At a lone slot, whoever must leave first can have it, so stays nest."""
    model = variables.model
    for (first, stay), (second, other) in permutations(enumerate(stays), 2):
        variables.watch_the_clock()
        come, go, other_comes, other_goes = 2 * first, 2 * first + 1, 2 * second, 2 * second + 1
        model.add_bool_or([stay.made, precedes[go, other_comes], *[~other.made] * (first > second)])
        interrupted = [precedes[come, other_comes], precedes[other_comes, go]]
        if stay.robot == other.robot:
            model.add_bool_or([~each for each in interrupted])
        elif slots == 1 and len(variables.stations) == 1:
            model.add_bool_and(precedes[other_goes, go]).only_enforce_if(interrupted)
            model.add(stay.go >= stay.come + stay.plugged + other.plugged).only_enforce_if(interrupted)


def suspects(problem: SchedulingProblem) -> list[Suspects]:
    def keeping(kept: Sequence[int]) -> dict[str, Any]:
        chargers = enumerate(problem.chargers)
        return {"chargers": [each if at in kept else each._replace(slots=None) for at, each in chargers]}

    limited = [at for at, charger in enumerate(problem.chargers) if charger.slots is not None]
    return [Suspects(0.5, limited, keeping, lambda kept: list(map(problem.describe_slots, kept)))]
