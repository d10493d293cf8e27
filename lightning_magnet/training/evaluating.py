"""Runs and methods side by side, on one set of problems or on several."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from lightning_magnet.core import clock
from lightning_magnet.core.errors import require_known
from lightning_magnet.core.jit.kernels import load_kernels
from lightning_magnet.core.jit.workers import packages
from lightning_magnet.core.settings import Settings
from lightning_magnet.core.terminal import progress, say
from lightning_magnet.datasets.benchmarks import PUBLISHED, Benchmark
from lightning_magnet.datasets.example import SEES_FUTURE, Example
from lightning_magnet.datasets.scored import benchmark_of
from lightning_magnet.datasets.splits import without_seen
from lightning_magnet.evaluation.comparison import compare, enter_all, unfit_rules
from lightning_magnet.evaluation.methods import ComparedMethod
from lightning_magnet.evaluation.records import published_means, published_records
from lightning_magnet.files.settings import shown
from lightning_magnet.learning.costs.decoder import CostDecoder
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.registry import family_named
from lightning_magnet.reports.comparison import Findings, comparison_report
from lightning_magnet.reports.paper_tables import drops_differ
from lightning_magnet.reports.report import Report
from lightning_magnet.training.entrants import compared_methods, row_of, rules_of
from lightning_magnet.training.evaluation_config import DISTURBANCE_KEYS, EvaluationConfig, load_evaluation
from lightning_magnet.training.folder import RunFolder
from lightning_magnet.training.tracking.wandb_settings import resolve_mode


def evaluate(*entrants: object, **settings: object) -> Report:
    """Compare runs and methods, as `magnet evaluate` does, and write the report.

    The problems of `data.source` are all scored, and generated ones by their `split`.
    Problems that any of the runs learned from are left out. The family's baselines and random scores are added.

    Args:
        *entrants: Run folders, what `train` returned, method names, your own solvers and policies, mappings such as
            `{"method": "auto", "time_limit": 5}`, a YAML file of settings, and `key=value` words.
        **settings: The keys of an evaluation config, with a section as a mapping: `data={"size": 500}`.

    Returns:
        The report. Its `records` have a row for each method, seed and problem.

    Example:
        >>> report = lm.evaluate("runs/magnet-gprgnn", "auto", baseline="greedy")
        >>> mean_gaps = report.records.groupby("method")["gap"].mean()
    """
    config, given = load_evaluation(entrants, settings)
    RunFolder(config.output).require_no_run()
    mode = resolve_mode(config.wandb)
    methods = compared_methods(config)
    benchmarks = _benchmarks(config, given)
    baseline = _baseline(config, methods, benchmarks)

    family = family_named(config.family)
    asked_for = {baseline, *config.paces, *(entrant.method for entrant in config.methods)}
    unfit = unfit_rules(family, [example for each in benchmarks.values() for example in each.examples]) - asked_for
    methods = [method for method in methods if method.method not in unfit]
    count = len(methods) * sum(len(benchmark.examples) for benchmark in benchmarks.values())
    parts, means = [], []
    with timing(family, config.on_cpu_time), progress("Scoring", count) as advance:
        for test, benchmark in benchmarks.items():
            entries = enter_all(methods, benchmark.examples, family, advance)
            examples: Sequence[Example] = entries[0].examples
            ours = compare(entries, examples, benchmark.labelled_by, family=family)
            records = pd.concat([ours, published_records(examples, benchmark.published)], ignore_index=True)
            tests = _tests_by_kind(test, benchmark)
            parts.append(records.assign(test=records["kind"].map(tests)))
            quoted = published_means(benchmark.published)
            means.append(quoted.assign(test=quoted["kind"].map(tests)))

    records = pd.concat(parts, ignore_index=True)
    records["solved"] = records["objective"].notna()  # also by a plan that drops more than the best
    if _disturbances(config):  # labels and published plans met none of that
        records.loc[records["series"].isna(), SEES_FUTURE] = True
    findings = Findings(
        records,
        family.rules,
        baseline=baseline,
        measures=config.measures,
        measure=_leading_measure(config, records, benchmarks),
        quoted=pd.concat(means, ignore_index=True),
        note=_note(config),
        leads_with_agreement=any(each.model and isinstance(each.model.decoder, CostDecoder) for each in methods),
    )
    all_brought = all(data.source and "data.source" in keys for data, keys in config.test_sets(given).values())
    report = comparison_report(config.title, None if all_brought else config.split, findings, shown(config))
    report = report.write(Path(config.output))
    if mode != "disabled":
        from lightning_magnet.training.tracking.report_logger import log_report

        log_report(report, config, mode)
    return report


def _benchmarks(config: EvaluationConfig, given: Settings) -> dict[str, Benchmark]:
    seen_by_split = [run.seen() for run in config.runs()]
    seen = {digest for each in seen_by_split for split in each.keys() - {config.split} for digest in each[split]}
    benchmarks = {}
    for test, (data, keys) in config.test_sets(given).items():
        benchmark = benchmark_of(family_named(config.family), data, config.split, keys)
        benchmarks[test] = benchmark.part(without_seen(benchmark.examples, seen, config.split))
    return benchmarks


def _tests_by_kind(test: str, benchmark: Benchmark) -> dict[str, str]:
    """A folder may hold several public sets, and each is then a test of its own."""
    kinds = list(dict.fromkeys(example.kind for example in benchmark.examples))
    if not benchmark.has_known_values or (test and len(kinds) == 1):
        return dict.fromkeys(kinds, test)
    return {kind: f"{test}: {kind}" if test else kind for kind in kinds}


def _baseline(
    config: EvaluationConfig, methods: Sequence[ComparedMethod], benchmarks: dict[str, Benchmark]
) -> str | None:
    word = config.baseline or next(iter(rules_of(config)), None)
    if word is not None and word.endswith(PUBLISHED):
        rows = [each.name for benchmark in benchmarks.values() for each in benchmark.published if each.objectives]
        require_known("method with published results for each problem", word, rows)
        return word
    return word and row_of(word, methods)


@contextmanager
def timing(family: Family, on_cpu_time: bool) -> Iterator[None]:
    """No method's time includes loading a kernel. On CPU time, each has one thread."""
    home = family.rules.problem_type.__module__.rpartition(".")[0]
    load_kernels(*(package for package in packages() if f"{package}.".startswith(f"{home}.")))
    if not on_cpu_time:
        yield
        return
    with clock.on_cpu_time(), threadpool_limits(1):
        yield


def _leading_measure(config: EvaluationConfig, records: pd.DataFrame, benchmarks: dict[str, Benchmark]) -> str:
    """The one that the user names, or else that of the problems' own field."""
    for measure in config.measures:
        if measure not in records or records[measure].isna().all():
            say(f"No method has the measure {measure!r} on these problems.")
        else:
            return measure
    all_may_drop = "dropped_value" in records and records.groupby(["test", "kind"])["dropped_value"].count().all()
    if all_may_drop and (config.simulate or drops_differ(records)):  # a gap ranks only plans that drop the same
        return "dropped_value"
    usual = {benchmark.measure for benchmark in benchmarks.values()}
    return usual.pop() if len(usual) == 1 else "gap"


def _note(config: EvaluationConfig) -> str:
    sentences = ["Times are CPU time on one thread."] if config.on_cpu_time else []
    if config.equal_time is not None:
        each = "decision" if config.simulate else "problem"
        sentences.append(
            f"A method with no budget of its own was allowed the time of {config.equal_time} for each {each}."
        )
    if config.simulate:
        disturbances = _disturbances(config)
        sentences.append(f"Each problem was played through time{f', with {disturbances}' if disturbances else ''}.")
    return " ".join(sentences)


def _disturbances(config: EvaluationConfig) -> str:
    return ", ".join(f"{key}={getattr(config, key):g}" for key in DISTURBANCE_KEYS if getattr(config, key))
