"""Running a sweep: its trials, then its finalists under other seeds, and last the winner on the test split."""

import itertools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean

import optuna
from optuna.trial import FrozenTrial, TrialState

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.processes import importing
from lightning_magnet.files.settings import ConfigSource, Override, shown, write_config
from lightning_magnet.reports.report import Report
from lightning_magnet.training.config import CHOICES_OF_MODEL, RunConfig
from lightning_magnet.training.folder import RunFolder
from lightning_magnet.tuning.config import Sweep, load_sweep
from lightning_magnet.tuning.storage import CONNECTION_ERRORS, outage_of
from lightning_magnet.tuning.trial_queue import TrialQueue
from lightning_magnet.tuning.trials import Trials
from lightning_magnet.tuning.workers import copies
from lightning_magnet.tuning.workers.resources import shares_of_this_machine
from lightning_magnet.tuning.workers.runner import Runner, TrainingFailed


def sweep(config: ConfigSource, *overrides: Override, **settings: object) -> Report:
    """Run, resume or join an Optuna study, as `magnet sweep` does.

    Args:
        config: A sweep file, or a mapping of its keys.
        *overrides: `key=value` words or mappings, whose keys may be dotted.
        **settings: More of the same, such as `trials=10` or `trainer={"max_epochs": 5}`.

    Returns:
        The report, with a record for each trial. The winner's config is `best.yaml` in its `folder`.

    Example:
        >>> report = lm.sweep("sweeps/magnet.yaml", trials=6, workers=2)
        >>> run = lm.train(report.folder / "best.yaml")
    """
    loaded = load_sweep(config, *overrides, settings)
    if RunFolder(loaded.folder).config_file.exists():
        raise InputError(f"{loaded.folder} holds a run, whose report would be lost. Give another output=FOLDER.")
    copies.pack(loaded.base)  # so that what cannot be copied is refused before any work
    with _quiet_optuna(), Runner(shares_of_this_machine(loaded.base.trainer, loaded.config.workers)) as runner:
        code = _prepare(loaded)
        loaded.folder.mkdir(parents=True, exist_ok=True)
        try:
            queue = TrialQueue(loaded)
            queue.require_same_code(code)
            Trials(queue, runner).run()
            with queue.storage.lock("winner"):
                return _conclude(queue, runner)
        except CONNECTION_ERRORS as error:
            raise outage_of(loaded, error) from None


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="optuna")
        warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
        try:
            yield
        finally:
            optuna.logging.set_verbosity(level)


def _prepare(loaded: Sweep) -> dict[str, str]:
    """Check the settings and label the data, while the workers warm up. Returns the digests of the trials' code."""
    with importing():
        from lightning_magnet.training.modules import architecture_of, build_data, build_module, code_of
        from lightning_magnet.training.tracking.wandb_settings import resolve_mode
        from lightning_magnet.training.trainer import checked_settings

    checked_settings(loaded.base)
    resolve_mode(loaded.base.wandb)
    choices = [[{each.key: value} for value in each.values()] for each in loaded.space if each.key in CHOICES_OF_MODEL]
    models = [loaded.base.updated(*chosen) for chosen in itertools.product(*choices)]
    used = {f"model.{key}" for model in models for key in architecture_of(model).used}
    for parameter in loaded.space:
        key = ".".join(parameter.key.split(".")[:2])
        if key.startswith("model.") and key not in used and not parameter.when:
            raise InputError(f"space: no model of this sweep uses {key}. Remove it, as with space.{key}=null.")
    for model in {model.model.objective: model for model in models}.values():
        build_data(model).splits_for(build_module(model), fitting=True)
    return {path: digest for model in models for path, digest in code_of(model).items()}


def _conclude(queue: TrialQueue, runner: Runner) -> Report:
    from lightning_magnet.reports.sweep import sweep_report

    folder, monitor = queue.sweep.folder, queue.sweep.base.monitored
    ranked = sorted(queue.trials(TrialState.COMPLETE), key=lambda trial: trial.values)
    if not ranked:
        raise InputError("every trial was stopped early or failed. Raise trials, or set stop_early=false.")
    scores = _scores_by_seed(queue, runner, ranked[: queue.sweep.config.finalists])
    winner = min(
        ranked[: len(scores)],
        key=lambda trial: monitor.shortfall(fmean(scores[trial.number].values())),
        default=ranked[0],
    )
    config = _as_trained(queue, winner).updated({"test": True, "report": True})
    try:
        metrics = runner.workers[0].run(config)
    except TrainingFailed as error:
        raise InputError(f"the best trial, {winner.number}, could not be tested here: {error}") from None
    alone = {"output": str(folder / f"best-{winner.number:03d}"), "wandb.group": None, "wandb.job_type": "train"}
    write_config(folder / "best.yaml", config.updated(alone))
    report = sweep_report(queue.study, winner.number, metrics, scores, shown(queue.sweep.identity()), monitor)
    return report.write(folder)


def _as_trained(queue: TrialQueue, trial: FrozenTrial) -> RunConfig:
    """The trial's config as its folder has it, if that is within reach. Otherwise it will be trained again."""
    config = queue.run_of(trial, trial.params)
    folder = RunFolder(config.output)
    if not folder.config_file.exists():
        return config
    return config.model_copy(update={"model": folder.config().model, "validate_with": folder.config().validate_with})


def _scores_by_seed(queue: TrialQueue, runner: Runner, finalists: list[FrozenTrial]) -> dict[int, dict[int, float]]:
    """Each finalist's monitored figure under each of the sweep's `seeds`."""
    runs: dict[tuple[int, int], RunConfig] = {}
    for trial, seed in itertools.product(finalists, queue.sweep.config.seeds):
        config = _as_trained(queue, trial)
        if seed != config.seed:
            output = queue.sweep.folder / "finalists" / f"{trial.number:03d}-seed-{seed}"
            config = config.updated({"seed": seed, "output": output, "wandb.job_type": "finalist"})
        runs[trial.number, seed] = config
    if waiting := [config for config in runs.values() if RunFolder(config.output).metrics() is None]:
        runner.run_all("Training the finalists", waiting)
    scores: dict[int, dict[int, float]] = {}
    for (number, seed), config in runs.items():
        scores.setdefault(number, {})[seed] = (RunFolder(config.output).metrics() or {})[config.monitored.metric]
    return scores
