"""Methods on the same problems."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.terminal import say
from lightning_magnet.datasets.example import Example, Known
from lightning_magnet.evaluation.methods import ComparedMethod, MethodResults, SimulatedMethod, best_of
from lightning_magnet.evaluation.records import label_records, method_records
from lightning_magnet.learning.costs.decoder import CostDecoder
from lightning_magnet.learning.costs.rivals import rivals_of
from lightning_magnet.learning.model import Model
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.registry import family_of
from lightning_magnet.planning.result import Result, Status

RANDOM_SCORES = "random scores"
_ROUNDING = 1e-3  # of a published value


def random_scores(models: Sequence[Model], seeds: Sequence[int]) -> list[ComparedMethod]:
    """Each decoder in use, with nothing to go on. For a network that sets costs, that is two rivals."""
    compared_methods = []
    by_decoder = {type(model.decoder): model for model in reversed(models)}
    for model in by_decoder.values():
        name = RANDOM_SCORES + (f" ({model.config.name})" if len(by_decoder) > 1 else "")
        if (random := model.with_random_scores()) is not None:
            compared_methods += [ComparedMethod(name, model=random, seed=seed) for seed in seeds]
        if isinstance(model.decoder, CostDecoder):
            compared_methods += [
                ComparedMethod(name, model=each, seed=seeds[0]) for name, each in rivals_of(model).items()
            ]
    return compared_methods


def baselines(family: Family, models: Sequence[Model], seeds: Sequence[int]) -> list[ComparedMethod]:
    """What every comparison includes: the family's rules, and random scores under each decoder in use."""
    return [ComparedMethod(method, method, seed=seeds[0]) for method in family.baselines] + random_scores(models, seeds)


def unfit_rules(family: Family, examples: Sequence[Example]) -> set[str]:
    """The family's rules that do not support all of these problems. A comparison does not add them."""
    used = {feature for example in examples for feature in family.rules.features(example.problem)}
    supported = {rule: family.solvers()[rule].supports for rule in family.baselines}
    return {rule for rule, features in supported.items() if features is not None and not used <= set(features)}


def compare(
    compared_methods: Iterable[ComparedMethod | MethodResults],
    examples: Sequence[Example],
    labelled_by: str | None = None,
    seeds: Sequence[int] = (),
    models: Sequence[Model] = (),
    family: Family | None = None,
) -> pd.DataFrame:
    """Every method's records on labelled problems.

    With `seeds`, the baselines are added, with random scores for the methods' models and for `models`.
    With `labelled_by`, so is the solver that made the labels. Methods are those of `family`, by default the problems'.
    """
    family = family or family_of(examples[0].problem)
    entries = [each if isinstance(each, MethodResults) else each.enter(examples, family) for each in compared_methods]
    if seeds:
        entered = [entry.compared_method for entry in entries]
        in_use = [*models, *(each.model for each in entered if each.model is not None)]
        added = baselines(family, in_use, seeds)
        names = {each.name for each in entered} | unfit_rules(family, examples)
        entries += [each.enter(examples, family) for each in added if each.name not in names]
    parts = [method_records(entry) for entry in entries]
    if labelled_by is not None:
        parts.append(label_records(examples, labelled_by))
    return pd.concat(parts, ignore_index=True)


def enter_all(
    compared_methods: Sequence[ComparedMethod], examples: Sequence[Example], family: Family, advance: Callable[[], None]
) -> list[MethodResults]:
    """Run each method, those that have another's time after the rest. Every problem then has a reference."""
    entries: dict[int, MethodResults] = {}
    for at, method in sorted(enumerate(compared_methods), key=lambda each: each[1].equal_time is not None):
        paces = [entry for entry in entries.values() if entry.compared_method.name == method.equal_time]
        seconds = [[pace.compared_method.seconds_to_match(result) for result in pace.results] for pace in paces]
        entries[at] = method.enter(examples, family, np.mean(seconds, axis=0).tolist() if paces else None, advance)
    return _against_the_best([entries[at] for at in sorted(entries)], examples)


def _against_the_best(entries: Sequence[MethodResults], examples: Sequence[Example]) -> list[MethodResults]:
    referenced = {}
    for at, example in enumerate(examples):
        results = [entry.results[at] for entry in entries]
        if example.known is not None:
            _doubt_what_is_disproved(example, example.known, results)
        if example.has_reference:
            referenced[at] = example
        elif not any(result.status is Status.INFEASIBLE for result in results):
            referenced[at] = replace(example, known=_best_found(results))
    if all(math.isnan(example.reference[0]) for example in referenced.values()):
        advice = " Add do_what_fits=true." if isinstance(entries[0].compared_method, SimulatedMethod) else ""
        raise InputError(f"no method has a plan for any of the problems, so there is nothing to compare.{advice}")
    if len(referenced) < len(examples):
        say(f"{len(examples) - len(referenced)} problems that were proved infeasible are left out.")
    return [
        MethodResults(
            entry.compared_method,
            list(referenced.values()),
            [entry.results[at] for at in referenced],
            [entry.scoring_seconds[at] for at in referenced],
        )
        for entry in entries
    ]


def _best_found(results: Sequence[Result]) -> Known:
    best = best_of(results)
    if best.objective is None:
        return Known(math.nan, what="no plan")
    proved = any(result.status is Status.OPTIMAL for result in results)
    return Known(best.objective, best.dropped_value or 0.0, what="optimum" if proved else "best found")


def _doubt_what_is_disproved(example: Example, known: Known, results: Sequence[Result]) -> None:
    """A value that no plan can have is of another problem, or in another unit."""
    for result in results:
        if result.bound is None:
            continue
        dropped = result.dropped_value or 0.0
        if result.status is Status.OPTIMAL and dropped > known.dropped_value * (1 + _ROUNDING):
            proved = f"every plan drops a value of {dropped:g}, where its dropped_value is {known.dropped_value:g}"
        elif dropped >= known.dropped_value and result.family.rules.gap(known.objective, result.bound) < -_ROUNDING:
            proved = f"no plan is better than {result.bound:g}"
        else:
            continue
        say(f"The {known.what} value of {example.name}, {known.objective:g}, cannot be right: {proved}.")
        return
