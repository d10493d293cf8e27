"""What is said of a plan in a few lines: first what a crew asks, and then how the plan was made."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lightning_magnet.core.problem import Chances, PlanT, ProblemT
from lightning_magnet.files.plans.presentation import Percentage, PlanReport, SummaryLine, rounded
from lightning_magnet.planning.result import Result, Status

_STATUSES = {
    Status.OPTIMAL: "The plan keeps every rule, and it is proved that none is better.",
    Status.FEASIBLE: "The plan keeps every rule. There may be a better one.",
}
_AS_IT_WENT = "The day passes the checker. The notes name any limit that a delay or a failure broke."
_OBJECTIVES = {
    "makespan": "The time until all is done. Less is better.",
    "expected reward": "The sum of each task's reward times its chance of success. More is better.",
    "objective": "The weighted sum by which plans are compared.",
}
_FIGURE_NAMES = {
    "not_on_time": "late or not done",
    "changes": "changes of plan",
    "ms_per_decision": "mean time to decide (ms)",
    "ms_per_decision_p99": "slow time to decide (ms)",
}
_FIGURES = {
    "tasks_done": "How many tasks were finished.",
    "value_done": "What the optional tasks that were finished are worth.",
    "not_on_time": "How many tasks were late or not done. A shipment counts once.",
    "lowest_charge": "The least that any battery held.",
    "lateness": "The time by which tasks were late, in all.",
    "travel": "The robots' time on the way to tasks that they did.",
    "changes": "How often a planned task was moved, reordered or left out by the next plan.",
    "decisions": "How often the planner was asked what to do.",
    "ms_per_decision": "The mean time that the planner took to answer.",
    "ms_per_decision_p99": "99 answers in 100 took no longer than this.",
}


class Summary(NamedTuple):
    headline: Sequence[SummaryLine]
    details: Sequence[SummaryLine]


def summary_of(result: Result[ProblemT, PlanT], report: PlanReport) -> Summary:
    headline = [] if result.chances is None else chance_lines(result.chances)
    headline += report.headline
    if result.changes is not None:
        kinds = Counter(change.kind for change in result.changes)
        meaning = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
        headline.append(SummaryLine("Changes", len(result.changes), meaning))
    headline += carryover_lines(result)
    details = [*report.details, *_quality(result)]
    for name, figure in result.figures.items():
        details.append(SummaryLine(f"Simulated: {figure_name(name)}", rounded(figure), _FIGURES.get(name, "")))
    details.append(SummaryLine("Method", result.method, "What made the plan."))
    details.append(SummaryLine("Seconds", round(result.seconds, 2), "How long that took."))
    return Summary(headline, details)


def figure_name(key: str) -> str:
    """What a figure of a simulated day is called."""
    return _FIGURE_NAMES.get(key, key.replace("_", " "))


def chance_lines(chances: Chances) -> list[SummaryLine]:
    return [
        SummaryLine("Chance of a find", Percentage(chances.find), "if all the attempts are made"),
        SummaryLine("Chance of no find", Percentage(chances.no_find), "as it is missed, or is somewhere else"),
        SummaryLine("Chance that it is in none of the sectors", Percentage(chances.elsewhere), "a part of no find"),
    ]


def carryover_lines(result: Result[ProblemT, PlanT]) -> list[SummaryLine]:
    lists = result.carryover.lists()
    return [SummaryLine(part.capitalize(), "; ".join(map(str, names))) for part, names in lists.items() if names]


def _quality(result: Result[ProblemT, PlanT]) -> list[SummaryLine]:
    """How good the plan is known to be."""
    name = result.objective_name
    meaning = _AS_IT_WENT if result.figures else _STATUSES.get(result.status, "")
    lines = [SummaryLine("Status", result.status.value, meaning)]
    if result.objective is not None:
        lines.append(SummaryLine(name.capitalize(), rounded(result.objective), _OBJECTIVES.get(name, "")))
    if result.bound is not None and result.gap is not None:
        unless = "" if result.dropped_value is None else ", unless it leaves out more"
        lines.append(SummaryLine("Bound", rounded(result.bound), f"No plan has a better {name} than this{unless}."))
        meaning = "How far this plan is from the bound, as a share of the bound. The best plan lies between the two."
        lines.append(SummaryLine("Gap", Percentage(result.gap), meaning))
    if result.missed is not None:
        where = "" if result.chances is None else " within the sectors"
        meaning = "The reward at stake, less the expected reward."
        lines.append(SummaryLine(f"Reward missed{where}", rounded(result.missed), meaning))
    if result.missed_bound is not None and result.missed_gap is not None:
        meaning = "The reward at stake, less the bound."
        lines.append(SummaryLine("No plan misses less than", rounded(result.missed_bound), meaning))
        meaning = "What a better plan could save of the reward that this one misses."
        lines.append(SummaryLine("Avoidable share of the missed, at most", Percentage(result.missed_gap), meaning))
    return lines
