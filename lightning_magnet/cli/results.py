"""Printing a result, or what the checker made of a plan."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from lightning_magnet.cli.watching import number
from lightning_magnet.core.problem import Chances, Problem, Verdict
from lightning_magnet.core.terminal import say
from lightning_magnet.files.plans.presentation import rounded, shown
from lightning_magnet.files.writing import print_table, printable
from lightning_magnet.planning.registry import family_of
from lightning_magnet.planning.result import Result, Status
from lightning_magnet.reports.plans.saving import readable_plan
from lightning_magnet.reports.plans.summary import carryover_lines, chance_lines, figure_name


def _print_list(lines: Iterable[str]) -> None:
    for line in lines:
        print(f"  - {printable(line)}")


def print_result(result: Result, as_json: bool, explain: bool = False) -> None:
    explain = explain and result.plan is not None
    if as_json:
        further = {"explanations": [each.to_dict() for each in result.explain()]} if explain else {}
        print(json.dumps(result.to_dict() | further, indent=2))
        return
    if result.plan is not None:
        _print_plan(result)
        _print_terms_and_dropped(result.problem, result)
        _print_chances(result.chances)
    elif result.status is Status.INFEASIBLE:
        print("infeasible: these cannot all hold")
        _print_list(result.conflict)
        _offer_what_fits(result)
    elif result.figures:
        print(f"unknown: under {result.method}, the day is no plan of this problem, so no plan is written or drawn")
        say("To judge the day as if every task were optional, add --do-what-fits.")
    else:
        print(f"unknown: {result.method} found no plan, though there may be one. {_advice(result.method)}")
        _offer_what_fits(result)
    for line in carryover_lines(result):
        print(printable(f"{line.what}: {line.value}"))
    if result.changes is not None:
        print("Changes:" if result.changes else "No task has changed its robots or its turn.")
        _print_list(map(str, result.changes))
    if result.figures:
        _print_figures({name: figure for name, figure in result.figures.items() if name not in result.terms})
    _print_notes(result.notes)
    if explain:
        _print_explanations(result)


def _print_figures(figures: Mapping[str, float]) -> None:
    texts = {name: shown(rounded(figure)) for name, figure in figures.items()}
    mean, slowest = texts.pop("ms_per_decision", None), texts.pop("ms_per_decision_p99", None)
    print("The day:", ", ".join(f"{figure_name(name)} {text}" for name, text in texts.items()))
    if mean and slowest:
        print(f"A decision took {mean} ms on average, and 99 in 100 took at most {slowest} ms.")


def _offer_what_fits(result: Result) -> None:
    all_optional = result.family.rules.all_optional
    if all_optional is not None and all_optional(result.problem) is not result.problem:
        say("To plan as much as can be done, add --do-what-fits.")


def _print_explanations(result: Result) -> None:
    """Each as soon as it is found, since that takes a search."""
    found = None
    for found in result.family.formats.presentation.explain(result.problem, result.plan, None):
        name = found.task if isinstance(found.task, str) else f"Task {found.task}"
        print(printable(f"{name} is {found.what}: {found.reason}."), flush=True)
        if found.remedies:
            print(f"Any one of these would {'make it punctual' if found.what == 'late' else 'let it in'}:")
            _print_list(remedy.text for remedy in found.remedies)
    if found is None:
        print("No task is dropped or late.")


def _print_plan(result: Result) -> None:
    """Less the columns, such as the unit, that only a file needs."""
    formats = result.family.formats
    table = readable_plan(result)
    kept = [at for at, name in enumerate(table.headings) if name not in formats.presentation.context_keys]
    headings = [table.headings[at] for at in kept]
    rows = [[str(row[at]) for at in kept] for row in table.rows]
    to_the_right = [
        heading not in formats.plan_layout.text and all(re.fullmatch(r"-?[\d.]+", row[at]) for row in rows)
        for at, heading in enumerate(headings)
    ]
    print_table(_headline(result), headings, rows, to_the_right)


def print_verdict(problem: Problem, verdict: Verdict, as_json: bool) -> None:
    if as_json:
        fields: dict[str, object] = {
            "feasible": verdict.feasible,
            "objective": verdict.objective,
            "violations": verdict.violations,
        }
        if verdict.dropped_value is not None or verdict.dropped:
            fields["dropped"] = verdict.dropped
        if verdict.dropped_value is not None:
            fields["dropped_value"] = verdict.dropped_value
        if verdict.terms:
            fields["terms"] = dict(verdict.terms)
        if verdict.chances is not None:
            fields["chances"] = verdict.chances._asdict()
        if verdict.notes:
            fields["notes"] = verdict.notes
        print(json.dumps(fields, indent=2))
        return
    family = family_of(problem)
    name = "objective" if verdict.terms else family.rules.objective_name
    words = family.formats.presentation.objective_words(problem, verdict.objective)
    print(f"{'feasible' if verdict.feasible else 'infeasible'}: {name} {number(problem, verdict.objective)}{words}")
    _print_list(verdict.violations)
    _print_terms_and_dropped(problem, verdict)
    _print_chances(verdict.chances)
    _print_notes(verdict.notes)


def _print_chances(chances: Chances | None) -> None:
    for line in () if chances is None else chance_lines(chances):
        print(f"{line.what}: {shown(line.value)}")


def _print_notes(notes: Sequence[str]) -> None:
    if notes:
        print("Note:")
        _print_list(notes)


def _print_terms_and_dropped(problem: Problem, judged: Result | Verdict) -> None:
    if judged.terms:
        print(f"Totals: {', '.join(f'{name} {number(problem, value)}' for name, value in judged.terms.items())}")
    if judged.dropped:
        print(f"Dropped, worth {number(problem, judged.terms.get('dropped', judged.dropped_value or 0.0))}:")
        _print_list(map(str, judged.dropped))


def _advice(method: str) -> str:
    if method == "auto":
        return "Give it a longer --time-limit, or try --method exact."
    return "Give it a longer --time-limit." if method == "exact" else "Try --method auto."


def _headline(result: Result) -> str:
    objective = result.objective or 0.0
    words = result.family.formats.presentation.objective_words(result.problem, objective)
    line = f"{result.status}: {result.objective_name} {number(result.problem, objective)}{words}"
    if result.bound is not None and result.status is not Status.OPTIMAL:
        line += f", within {result.gap:.2%} of the bound {number(result.problem, result.bound)}"
    if result.missed is not None and result.chances is None:  # in a search it would be taken for the chance of no find
        line += f"; missed {number(result.problem, result.missed)}"
        if result.missed_bound is not None and result.status is not Status.OPTIMAL:
            line += f", of which at most {result.missed_gap:.2%} is avoidable"
    solver = result.method if result.solver == result.method else f"{result.method} on {result.solver}"
    return f"{line} ({solver}, {result.seconds:.3g} s)"
