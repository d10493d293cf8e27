"""What a sweep's workers do: take trials from the queue, train them, and tell Optuna."""

import time
from contextlib import nullcontext
from pathlib import Path

from optuna.exceptions import UpdateFinishedTrialError
from optuna.trial import TrialState

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.terminal import say
from lightning_magnet.training.config import RunConfig
from lightning_magnet.training.folder import Metrics, RunFolder
from lightning_magnet.tuning.storage import CONNECTION_ERRORS
from lightning_magnet.tuning.trial_queue import Claim, TrialQueue
from lightning_magnet.tuning.workers.runner import Runner, Stopped, TrainingFailed, Worker
from lightning_magnet.tuning.workers.sharing import training_key

_FAILURES_TO_STOP = 3
_POLL_SECONDS = 0.2
_SECONDS_WITHOUT_DATABASE = 300  # after which a worker gives up


class Trials:
    def __init__(self, queue: TrialQueue, runner: Runner) -> None:
        self.queue, self.runner, self.config = queue, runner, queue.sweep.config
        self.failures = 0

    def run(self) -> None:
        self.runner.on_each_worker(self._work)
        self._require_a_success()

    def _work(self, worker: Worker) -> None:
        """Stay until every trial has finished, in case another worker dies and leaves one."""
        lost_at = None
        while not self.runner.stopping.is_set():
            try:
                if self.queue.finished:
                    return
                lost_at = None
                self._take_a_trial(worker)
            except Stopped:
                return
            except UpdateFinishedTrialError:
                continue  # another worker took the trial over while our connection was down, and has finished it
            except CONNECTION_ERRORS:
                if not self.queue.storage.is_postgres:  # a file has no connection that could come back
                    raise
                # The trial's lock has gone with the connection. Whoever adopts it goes on from its last epoch.
                if lost_at is None:
                    say("The connection to the database was lost. Connecting again.")
                lost_at = lost_at or time.monotonic()
                if time.monotonic() - lost_at > _SECONDS_WITHOUT_DATABASE:
                    raise
                self.runner.stopping.wait(5 * _POLL_SECONDS)

    def _take_a_trial(self, worker: Worker) -> None:
        with self.queue.claim() as claim:
            if claim is not None:
                self._run_trial(claim, worker)
        if claim is None:
            self.runner.stopping.wait(_POLL_SECONDS)
        if self.failures >= _FAILURES_TO_STOP:
            self._require_a_success()

    def _run_trial(self, claim: Claim, worker: Worker) -> None:
        trial = claim.trial
        try:
            config = self.queue.run_of(trial, claim.values)
            if self.queue.sweep.storage is not None:  # commands with other folders may share it
                trial.set_user_attr("folder", str(Path(config.output).absolute()))
            # Siblings wait for the first of them, whose training they then take over.
            shared = self.queue.storage.lock(f"training {training_key(config)}") if config.validate_with else None
            with shared or nullcontext():
                metrics = self._train(claim, config, worker)
                trial.set_user_attr("metrics", metrics)
        except (TrainingFailed, InputError) as error:
            claim.lock.require_held()  # or the failure may be that another worker has the folder
            trial.set_user_attr("reason", str(error))
            trial.study.tell(trial, state=TrialState.FAIL, skip_if_finished=True)
            self.failures += 1
            say(f"trial {trial.number} failed: {error}")
            return
        monitor = config.monitored
        if stopped := metrics.get("stopped_early"):
            trial.study.tell(trial, state=TrialState.PRUNED, skip_if_finished=True)
        else:
            values = [monitor.shortfall(metrics[monitor.metric]), metrics["val_seconds"]][: len(self.config.objectives)]
            trial.study.tell(trial, values, skip_if_finished=True)
        say(f"trial {trial.number}: {monitor.text(metrics[monitor.metric])}" + (", stopped early" if stopped else ""))

    def _train(self, claim: Claim, config: RunConfig, worker: Worker) -> Metrics:
        trial = claim.trial

        def should_stop(validations: list[dict[str, float]]) -> bool:
            claim.lock.require_held()
            if len(self.config.objectives) > 1:
                return False
            # The best so far, since that is the model that the trial would keep.
            monitor = config.monitored
            trial.report(
                monitor.shortfall(validations[monitor.best_of(validations)][monitor.key]), len(validations) - 1
            )
            return self.config.stop_early and trial.should_prune()

        return worker.run(config, should_stop, self._sibling(claim, config), claim.lock.require_held)

    def _sibling(self, claim: Claim, config: RunConfig) -> Path | None:
        """The folder of a finished trial that was trained just as this one would be."""
        if not config.validate_with:
            return None
        key = training_key(config)
        claim.trial.set_user_attr("training", key)
        for other in self.queue.trials():
            facts = other.user_attrs
            if other.number != claim.trial.number and facts.get("training") == key and "metrics" in facts:
                folder = RunFolder(self.queue.folder_of(other))
                if folder.best_checkpoint.exists():
                    return folder.path
        return None

    def _require_a_success(self) -> None:
        if not self.queue.trials(TrialState.COMPLETE, TrialState.PRUNED):
            failed = self.queue.trials(TrialState.FAIL)
            reasons = dict.fromkeys(trial.user_attrs.get("reason", "unknown") for trial in failed[-_FAILURES_TO_STOP:])
            logs = self.queue.sweep.folder / "trials"
            raise InputError(f"all {len(failed)} trials so far failed (logs in {logs}): {'; '.join(reasons)}")
