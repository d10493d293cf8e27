"""The columns of a comparison's records that a report can show."""

from typing import NamedTuple


class Measure(NamedTuple):
    heading: str
    factor: float = 1.0  # into the heading's unit
    is_gap: bool = False  # a share over a reference, so that differences are in points and a failure has a value


MEASURES = {
    "gap": Measure("gap (%)", 100, is_gap=True),
    "agreement": Measure("agreement (%)", 100),
    "leg_agreement": Measure("leg agreement (%)", 100),
    "gap_change": Measure("gap change (points)", 100),
    "missed_excess": Measure("excess missed reward (%)", 100, is_gap=True),
    "certified_gap": Measure("certified gap (%)", 100),
    "certified_missed": Measure("certified, of the missed reward (%)", 100),
    "proved": Measure("proved (%)", 100),
    "objective": Measure("objective"),
    "makespan": Measure("makespan"),
    "travel": Measure("travel"),
    "lateness": Measure("lateness"),
    "robots": Measure("robots"),
    "pair_costs": Measure("pair costs"),
    "leg_costs": Measure("leg costs"),
    "dropped": Measure("prizes dropped"),
    "dropped_value": Measure("value dropped"),
    "dropped_tasks": Measure("tasks dropped"),
    "changes": Measure("changes of plan"),
    "steps": Measure("decision steps"),
    "seconds": Measure("time (ms)", 1000),
    "scoring_seconds": Measure("scoring time (ms)", 1000),
    "ms_per_decision": Measure("time per decision (ms)"),
}
