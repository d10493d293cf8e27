"""Running a sweep: workers take trials until all are finished, and then the winner is tested."""

import warnings
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

import optuna
from optuna.trial import TrialState

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.processes import machine_cores
from lightning_magnet.core.registry import family_named
from lightning_magnet.core.terminal import say
from lightning_magnet.datasets.labelling import label
from lightning_magnet.reports.report import Report
from lightning_magnet.reports.sweep import sweep_report
from lightning_magnet.training.config import WandbConfig, to_yaml, write_config
from lightning_magnet.training.folder import RunFolder
from lightning_magnet.training.run import build_module, conclude
from lightning_magnet.training.tracking import resolve_mode
from lightning_magnet.training.trainer import require_known_settings
from lightning_magnet.tuning.config import OBJECTIVES, Sweep
from lightning_magnet.tuning.launcher import Launcher, Stopped, TrialFailed
from lightning_magnet.tuning.ledger import Claim, Ledger
from lightning_magnet.tuning.resources import divide, visible_gpus

_FAILURES_TO_STOP = 3
_POLL_SECONDS = 0.5


class _Workers:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.config, self.launcher = ledger, ledger.sweep.config, Launcher()
        self.failures = 0

    def run(self, environments: list[dict[str, str]]) -> None:
        with ThreadPoolExecutor(len(environments)) as pool:
            try:
                for worker in wait(
                    [pool.submit(self._work, each) for each in environments], return_when=FIRST_EXCEPTION
                ).done:
                    worker.result()
            except BaseException:
                self.launcher.stop()
                raise

    def _work(self, environment: dict[str, str]) -> None:
        """Stay until every trial has finished, in case another worker dies and leaves one."""
        while not (self.launcher.stopping.is_set() or self.ledger.finished):
            with self.ledger.claim() as claim:
                if claim is None:
                    self.launcher.stopping.wait(_POLL_SECONDS)
                    continue
                try:
                    self._run_trial(claim, environment)
                except Stopped:
                    return
            if self.failures >= _FAILURES_TO_STOP:
                _require_a_success(self.ledger)

    def _run_trial(self, claim: Claim, environment: dict[str, str]) -> None:
        trial, study = claim.trial, claim.trial.study

        def should_stop(history: list[dict[str, float]]) -> bool:
            if len(self.config.objectives) == 1:
                # The best so far, since that epoch is the one that the trial would keep.
                trial.report(min(epoch["val/gap"] for epoch in history), len(history) - 1)
                if self.config.stop_early and trial.should_prune():
                    trial.set_user_attr("stopped_early", True)
            return "stopped_early" in trial.user_attrs

        try:
            config = self.ledger.run_of(trial, claim.values)
            trial.set_user_attr("folder", str(Path(config.output).absolute()))
            metrics = self.launcher.run(config, environment, should_stop)
        except (TrialFailed, InputError) as error:
            trial.set_user_attr("reason", str(error))
            study.tell(trial, state=TrialState.FAIL)
            self.failures += 1
            say(f"trial {trial.number} failed: {error}")
            return
        trial.set_user_attr("metrics", metrics)
        if stopped := "stopped_early" in trial.user_attrs:
            study.tell(trial, state=TrialState.PRUNED)
        else:
            study.tell(trial, [metrics[OBJECTIVES[objective]] for objective in self.config.objectives])
        say(f"trial {trial.number}: validation gap {metrics['val_gap']:.3%}" + (", stopped early" if stopped else ""))


def _require_a_success(ledger: Ledger) -> None:
    if not ledger.trials(TrialState.COMPLETE, TrialState.PRUNED):
        failed = ledger.trials(TrialState.FAIL)
        reasons = "; ".join(
            dict.fromkeys(trial.user_attrs.get("reason", "unknown") for trial in failed[-_FAILURES_TO_STOP:])
        )
        raise InputError(
            f"all {len(failed)} trials so far failed (logs in {ledger.sweep.folder / 'trials'}): {reasons}"
        )


def run_sweep(sweep: Sweep) -> Report:
    """Run, resume or join the study. Writes `best.yaml` and the report into the sweep's folder."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.filterwarnings("ignore", module="optuna")
    warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
    require_known_settings(sweep.base)
    resolve_mode(sweep.base.wandb)
    build_module(sweep.base)
    environments = divide(sweep.config.workers, sweep.base.trainer, machine_cores(), visible_gpus())
    if len(environments) < sweep.config.workers:
        say(f"This machine has room for {len(environments)} of the {sweep.config.workers} workers.")
    if RunFolder(sweep.folder).config_file.exists():
        raise InputError(f"{sweep.folder} holds a run, whose report would be lost. Give another output=FOLDER.")
    sweep.folder.mkdir(parents=True, exist_ok=True)
    ledger = Ledger(sweep)
    label(family_named(sweep.base.family), sweep.base.data)
    workers = _Workers(ledger)
    workers.run(environments)
    _require_a_success(ledger)
    with ledger.storage.lock("winner"):
        return _test_winner(ledger, workers.launcher, environments[0])


def _test_winner(ledger: Ledger, launcher: Launcher, environment: dict[str, str]) -> Report:
    sweep, winner = ledger.sweep, min(ledger.trials(TrialState.COMPLETE), key=lambda trial: trial.values)
    config = ledger.run_of(winner, winner.params)
    try:
        if RunFolder(config.output).metrics() is None:  # it ran on a machine whose disk is out of reach
            launcher.run(config, environment, lambda history: False)
    except TrialFailed as error:
        raise InputError(f"the best trial, {winner.number}, could not be trained again here: {error}") from None
    config = replace(
        RunFolder(config.output).config(), output=config.output, test=True, data=config.data, wandb=config.wandb
    )
    metrics = conclude(config)
    alone = WandbConfig(config.wandb.mode, config.wandb.project, config.wandb.entity)
    write_config(
        sweep.folder / "best.yaml", replace(config, output=str(sweep.folder / f"best-{winner.number:03d}"), wandb=alone)
    )
    report = sweep_report(ledger.study, winner.number, metrics, to_yaml(sweep.identity()))
    report.write(sweep.folder)
    return report
