"""The tasks that have arrived, as a sample of those still to come."""

from typing import NamedTuple

import numpy as np

from lightning_magnet.core.arrays import BoolArray, FloatArray, IntArray
from lightning_magnet.core.jit.decorators import inlined, kernel
from lightning_magnet.scheduling.data.problem_data import TimeScale

RECENT_TASKS = 100  # the size of the sample
ARRIVALS_COUNTED = 50  # for the rate at which tasks arrive
LONGEST_LULL = 3.0  # that counts in the rate, in times the next task's own time to its deadline
NOT_IN_SAMPLE = -1
_PATIENCE = 8.0  # steps beyond the backlog, within which a task's last start makes it fully urgent
_LEAST_URGENCY = 0.01
_OUTLIER = 5.0  # usual values, which is the most that one task adds to them
_USUAL_LEG = 0.4  # of the mean distance to a task


class Demand(NamedTuple):
    """Tasks in their order of arrival, seen from a problem's tasks and robots."""

    rate: float  # of arrivals
    quiet: float  # the time since the last one
    duration: FloatArray  # (sample,) on the quickest robot; 0 if none can do it
    value: FloatArray  # (sample,) infinite if it is required
    able: BoolArray  # (sample, robots)
    distance: FloatArray  # (tasks + robots, sample) from each of the problem's tasks and robots
    position: IntArray  # (tasks,) of each of those tasks in the sample, or NOT_IN_SAMPLE

    def in_ticks(self, scale: TimeScale) -> "Demand":
        tick = float(scale.to_time(1.0))
        return self._replace(rate=self.rate * tick, quiet=self.quiet / tick, duration=self.duration / tick)


class Recent(NamedTuple):
    """The part of a demand that one decision may use, with the rate and the quiet at that time."""

    first: int
    end: int
    rate: float
    quiet: float


class Usual(NamedTuple):
    """The scales of a demand."""

    step: float  # the time that a task takes, with the way there
    leg: float  # a distance
    value: float


@inlined
def all_of(demand: Demand) -> Recent:
    return Recent(0, len(demand.value), demand.rate, demand.quiet)


@inlined
def arrival_rate(count: int, span: float, lasted: float, least_patience: float) -> float:
    """Of so many arrivals in a span. A first burst may be all that there is, so the rate is believed in full only once
    arrivals have lasted as long as the most urgent of them could wait."""
    belief = lasted / least_patience if lasted < least_patience < np.inf else 1.0
    return belief * count / span if span else 0.0


@inlined
def urgency(slack: float, backlog: float) -> float:
    """Up to 1, for a task that may start so many steps from now, with so many tasks pending for each robot.

    One that can wait until long after they are done loses little by waiting, and takes no time that others need.
    """
    return max(_LEAST_URGENCY, (_PATIENCE + backlog) / max(slack, _PATIENCE + backlog))


@inlined
def _usual_value(value: FloatArray) -> float:
    """A winsorised mean, so that one great task does not price all others out. 1 if no optional task has a value."""
    usual = np.inf
    for _ in range(4):
        total = 0.0
        optional = 0
        for each in value:
            if each < np.inf:
                total += min(each, _OUTLIER * usual)
                optional += 1
        usual = total / optional if total else 1.0
    return usual


@kernel
def usual_of(
    duration: FloatArray, value: FloatArray, distance: FloatArray, places: IntArray, pace: float, recent: Recent
) -> Usual:
    """From those parts of a demand, as seen from these places by a robot of this pace."""
    work = way = 0.0
    for sample in range(recent.first, recent.end):
        work += duration[sample]
    for place in places:
        for sample in range(recent.first, recent.end):
            way += distance[place, sample]
    count = max(1, recent.end - recent.first)
    leg = _USUAL_LEG * way / (count * len(places))
    step = work / count + leg * pace
    return Usual(step if step else 1.0, leg, _usual_value(value[recent.first : recent.end]))
