"""The problems that were brought for a comparison, with their names and all that is known of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.terminal import say
from lightning_magnet.datasets import known_values
from lightning_magnet.datasets.config import DataConfig
from lightning_magnet.datasets.example import GIVEN, Example, Known, say_breaches
from lightning_magnet.datasets.known_values import NamedRow, known_of, read_citations, read_rows, table_in
from lightning_magnet.datasets.own_files import OwnProblem, own_problems, verdict_of
from lightning_magnet.datasets.public_sets import Citation, PublicFile, PublicSet, public_sets, recognise
from lightning_magnet.files.cells import units
from lightning_magnet.files.cells.headings import parse_heading
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.result import Status

PUBLISHED = " (published)"  # how the name of a paper's row in a comparison ends


@dataclass(frozen=True)
class Published:
    """What a paper reports on one kind of problem: each problem's objective, or else the mean in its citation."""

    citation: Citation
    kind: str
    objectives: Mapping[str, float] = field(default_factory=dict)  # by the problem's name

    @property
    def name(self) -> str:
        return self.citation.method + PUBLISHED


@dataclass(frozen=True)
class Benchmark:
    """Problems to compare methods on.

    Attributes:
        examples: A problem that has neither a label nor a known value is held against the best plan that is found.
        labelled_by: The solver that made their labels, if one did.
        measure: The column of a comparison that is usual for these problems.
    """

    examples: list[Example]
    published: Sequence[Published] = ()
    labelled_by: str | None = None
    measure: str = "gap"

    @property
    def has_known_values(self) -> bool:
        return any(example.known is not None for example in self.examples)

    def part(self, examples: list[Example]) -> "Benchmark":
        """Some of the problems. A published mean stays only if all the problems of its kind do."""
        before, after = (Counter(example.kind for example in each) for each in (self.examples, examples))
        published = [
            each for each in self.published if after[each.kind] >= (1 if each.objectives else before[each.kind])
        ]
        return replace(self, examples=examples, published=published)


def read_benchmark(family: Family, source: Path, data: DataConfig | None = None) -> Benchmark:
    """A file or folder of problems. Their values are those of the tables beside them, or of the public sets."""
    data = data or DataConfig()
    folder = source if source.is_dir() else source.parent
    best_known = table_in(folder, known_values.BEST_KNOWN) if source.exists() else None
    problems = list(own_problems(family, source, data))
    if not problems:
        raise InputError(f"{source}: no problems were found.")
    own_kind = source.resolve().stem if source.is_file() else source.resolve().name
    copies = {path: recognise(path) for path in {problem.path for problem in problems}}
    examples = []
    for index, problem in enumerate(problems):
        public, file = copies[problem.path] or (None, None)
        known = None if file is None else _known_of_copy(family, file, problem)
        kind = public.name if public else own_kind
        example = Example(problem.problem, index=index, kind=kind, name=problem.name, known=known)
        examples.append(example if data.relabel else _with_plan(family, example, problem, data))
    say_breaches(examples)

    whole = source.is_dir()
    if best_known is not None:
        rows, whole = _matched(best_known, examples, whole)
        for at, row in rows.items():
            examples[at] = replace(examples[at], known=known_of(row, examples[at].problem) or examples[at].known)

    sets = [public_sets()[kind] for kind in dict.fromkeys(each.kind for each in examples) if kind in public_sets()]
    found = {copy[1].sha256 for copy in copies.values() if copy is not None}
    whole_sets = [public for public in sets if found >= {file.sha256 for file in public.files}]
    published = _published(folder, examples, whole_sets, whole)
    examples = [_with_best_published(family, example, published) for example in examples]
    measures = {public.measure for public in whole_sets}
    return Benchmark(examples, published, measure=measures.pop() if len(measures) == 1 else "gap")


def _known_of_copy(family: Family, file: PublicFile, copy: OwnProblem) -> Known | None:
    if not file.terms:
        return None if file.best is None else Known(file.best)
    weights = family.rules.weights(copy.problem)
    return Known(sum(weights[term] * amount for term, amount in file.terms.items()), terms=file.terms)


def _with_plan(family: Family, example: Example, problem: OwnProblem, data: DataConfig) -> Example:
    if problem.plan is None:
        return example
    verdict = verdict_of(family, problem, data)
    given = replace(example, plan=problem.plan, objective=verdict.objective, solver=GIVEN, breaches=verdict.violations)
    return replace(given, status=Status.FEASIBLE) if verdict.feasible else given


def _matched(path: Path, examples: Sequence[Example], whole: bool) -> tuple[dict[int, NamedRow], bool]:
    """A table's row for each problem that has one, and whether all that it lists are here."""
    rows = read_rows(path, "problem")
    names = [example.name.lower() for example in examples]
    unlisted = [example.name for example in examples if example.name.lower() not in rows]
    here = set(names)
    spare = [row for name, row in rows.items() if whole and name not in here]
    if spare and unlisted:
        raise InputError(
            f"{spare[0].place}: there is no problem {spare[0].name!r}, and {unlisted[0]!r} has no row. "
            "Mend the name, or give that problem a row with no value."
        )
    if spare:
        say(f"{path} also lists {len(spare)} problems that are not here, such as {spare[0].name!r}.")
    return {at: rows[name] for at, name in enumerate(names) if name in rows}, whole and not spare


def _published(folder: Path, examples: Sequence[Example], sets: Sequence[PublicSet], whole: bool) -> list[Published]:
    cited = [Published(citation, public.name) for public in sets for citation in public.published]
    own: list[Citation] = []
    if (path := table_in(folder, known_values.SOURCES)) is not None:
        own = read_citations(path)
    citations = {each.method.lower(): each for each in [*(each.citation for each in cited), *own]}

    objectives: dict[tuple[str, str], dict[str, float]] = {}
    if (table := table_in(folder, known_values.PUBLISHED)) is not None:
        rows, whole = _matched(table, examples, whole)
        for at, row in rows.items():
            for method in row.cells:
                if parse_heading(method).unit in units.TIME:
                    raise InputError(f"{table}: {method!r} has a unit, but each column must be a method's objectives.")
                objectives.setdefault((method, examples[at].kind), {})[examples[at].name] = row.number(method)
    published = [
        Published(citations.get(method.lower(), Citation(method=method)), kind, values)
        for (method, kind), values in objectives.items()
    ]

    listed = {method.lower() for method, _ in objectives}
    kinds = list(dict.fromkeys(example.kind for example in examples))
    for citation in (citation for citation in own if whole and citation.method.lower() not in listed):
        if citation.gap is None:
            raise InputError(f"{path}: {citation.method!r} has no gap here, and no column in {known_values.PUBLISHED}.")
        if len(kinds) > 1:
            raise InputError(
                f"{path}: {citation.method!r} has one gap, but the folder holds problems of {' and of '.join(kinds)}. "
                "Give each set a folder of its own."
            )
        published.append(Published(citation, kinds[0]))
    names = {each.name for each in published}
    return published + [each for each in cited if each.citation.gap is not None and each.name not in names]


def _with_best_published(family: Family, example: Example, published: Sequence[Published]) -> Example:
    values = [each.objectives[example.name] for each in published if example.name in each.objectives]
    if example.known is not None or not values:
        return example
    return replace(example, known=Known(max(values) if family.rules.maximise else min(values), what="best published"))
