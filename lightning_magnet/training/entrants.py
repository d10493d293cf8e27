"""From an evaluation's entrants to the methods that are run: one for each of an entrant's models and seeds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.plugins import title_of
from lightning_magnet.datasets.benchmarks import PUBLISHED
from lightning_magnet.evaluation.comparison import RANDOM_SCORES, random_scores
from lightning_magnet.evaluation.methods import ComparedMethod, SimulatedMethod
from lightning_magnet.learning.costs.rivals import PAST_COUNTS, PLAIN_SEARCH
from lightning_magnet.learning.model import Model
from lightning_magnet.learning.stored.code_record import CodeRecord
from lightning_magnet.learning.stored.models import model_for
from lightning_magnet.learning.stored.paths import model_path
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.registry import LEARNED, family_named, solver_named
from lightning_magnet.training.evaluation_config import SIMULATION_KEYS, Entrant, EvaluationConfig
from lightning_magnet.training.folder import RunFolder

_CHANGED = " (code changed since training)"


def rules_of(config: EvaluationConfig) -> Sequence[str]:
    """The methods that every such comparison includes."""
    family = family_named(config.family)
    if not config.add_baselines:
        return ()
    return family.live().baselines if config.simulate and family.live else family.baselines


def compared_methods(config: EvaluationConfig) -> list[ComparedMethod]:
    """With the baselines, and any method that the config names but does not list. Wrong names are refused."""
    methods = [method for entrant in _entrants(config) for method in _methods(config, entrant)]
    if config.add_baselines and not config.simulate:
        models = [method.model for method in methods if method.model is not None]
        methods += [replace(each, equal_time=config.equal_time) for each in random_scores(models, _seeds(config))]
    methods = [replace(each, threads=1) if config.on_cpu_time else each for each in methods]
    methods = [replace(each, equal_time=each.equal_time and row_of(each.equal_time, methods)) for each in methods]
    for method in methods:
        if any(other.equal_time == method.name for other in methods) and method.equal_time is not None:
            raise InputError(f"{method.name} sets the time of others, so it cannot have that of {method.equal_time}.")
    return methods


def _entrants(config: EvaluationConfig) -> list[Entrant]:
    entrants = list({entrant.model_dump_json(exclude_unset=True): entrant for entrant in config.methods}.values())
    named = list(config.paces)
    if config.baseline is not None and not (
        config.baseline.endswith(PUBLISHED) or config.baseline.startswith((RANDOM_SCORES, PLAIN_SEARCH, PAST_COUNTS))
    ):
        named.append(config.baseline)
    for word in dict.fromkeys([*named, *rules_of(config)]):
        if any(_goes_by(entrant, word) for entrant in entrants):
            continue
        if word in named or config.equal_time is not None:
            entrants.append(Entrant.model_validate(word))
        else:  # a rule that is merely added runs once, whatever the budget of the rest
            entrants.append(Entrant(name=word, method=word, samples=1, time_limit=None))
    if not entrants:
        raise InputError("there is nothing to compare. Name a run or a method.")
    for name, count in Counter(map(_name, entrants)).items():
        if count > 1:
            raise InputError(f"two entrants are called {name!r}. Give each a `name` of its own.")
    return entrants


def row_of(word: str, methods: Sequence[ComparedMethod]) -> str:
    """The name in the report of what a setting such as `baseline` names."""
    rows = {method.name.removesuffix(_CHANGED): method.name for method in methods}
    name = word if word in rows else _name(Entrant.model_validate(word))
    require_known("entrant", name, rows)
    return rows[name]


def _goes_by(entrant: Entrant, word: str) -> bool:
    return _name(entrant) in (word, _name(Entrant.model_validate(word)))


def _series(entrant: Entrant) -> str:
    bare = title_of(entrant.method) if entrant.model is None else str(Path(entrant.model))
    return ", ".join([bare, *(f"{key}={value}" for key, value in entrant.settings.items())])


def _name(entrant: Entrant) -> str:
    parts = [_series(entrant)]
    if entrant.samples is not None:
        parts.append(f"{entrant.samples} samples" if entrant.samples > 1 else "1 sample")
    if entrant.time_limit is not None:
        parts.append(f"{entrant.time_limit:g} s")
    if entrant.equal_time is not None:
        parts.append(f"in the time of {entrant.equal_time}")
    return entrant.name or ", ".join(parts)


def _seeds(config: EvaluationConfig) -> list[int]:
    return config.seeds or [config.seed]


def _methods(config: EvaluationConfig, entrant: Entrant) -> list[ComparedMethod]:
    plain = ComparedMethod(_name(entrant), entrant.method, series=_series(entrant))
    own = entrant.model_dump(include=entrant.model_fields_set & {"samples", "time_limit", "equal_time"})
    if entrant.equal_time is not None:
        plain = replace(plain, equal_time=entrant.equal_time)
    elif config.equal_time is not None and not own and not _goes_by(entrant, config.equal_time):
        plain = replace(plain, equal_time=config.equal_time)
    else:
        samples, time_limit = entrant.samples or config.samples, own.get("time_limit", config.time_limit)
        plain = replace(plain, samples=samples, time_limit=time_limit)
    models = _models(config, entrant)
    if any(changed for _, _, changed in models):
        plain = replace(plain, name=plain.name + _CHANGED)
    if config.simulate:
        plain = SimulatedMethod(**vars(plain), **config.model_dump(include={*SIMULATION_KEYS, "device"}))
    methods = []
    for model, run_seed, _ in models:
        # By default each of a run's models plans with its own seed, as in the run's report.
        seeds = _seeds(config) if run_seed is None or config.seeds or config.simulate else [run_seed]
        methods += [replace(plain, model=model, seed=seed, run_seed=run_seed) for seed in seeds]
    return methods


def _models(config: EvaluationConfig, entrant: Entrant) -> list[tuple[Model | None, int | None, bool]]:
    """Each model, the seed that trained it if there are several, and whether its code has changed since."""
    family, settings = family_named(config.family), config.model | entrant.settings
    if entrant.method != LEARNED or (entrant.model is None and config.simulate):
        if entrant.method == LEARNED and settings:
            raise InputError("a simulation chooses among shipped models. For settings, name one: shipped:dispatcher.")
        _require_method(family, entrant.method, config.simulate)
        return [(None, None, False)]
    if entrant.model is None:
        return [(model_for(family, None, config.device).with_settings(**settings), None, False)]
    runs = RunFolder(model_path(entrant.model)).seed_runs()
    models: list[tuple[Model | None, int | None, bool]] = []
    for run in runs:
        model = model_for(family, run.path, config.device).with_settings(**settings)
        record = CodeRecord.read(run.path) if run.path.is_dir() else None
        changed = record is not None and bool(record.changed(model.architecture.model_code()))
        models.append((model, run.config().seed if len(runs) > 1 else None, changed))
    return models


def _require_method(family: Family, method: str, simulate: bool) -> None:
    """So that a wrong name is refused before anything is labelled or run."""
    if family.live is not None and simulate:
        family.live().prepare(method)
    elif family.live is not None and method not in family.solvers() and family.live().is_policy(method):
        raise InputError(f"{title_of(method)!r} is a policy for tasks that arrive. Add simulate=true.")
    else:
        solver_named(family, method)
