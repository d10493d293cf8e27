"""Handing out a study's trials to workers on any number of machines.

A worker holds a lock for as long as it runs a trial. So a RUNNING trial whose lock is free has lost its
worker, and the next one adopts it, with its number, its parameters and its checkpoints.
"""

import random
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import optuna
from optuna.trial import FrozenTrial, TrialState

from lightning_magnet.core import limits
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.settings import Settings
from lightning_magnet.files.settings import first_difference
from lightning_magnet.learning.stored.code_record import CodeRecord, named
from lightning_magnet.training.config import FREE_KEYS, RunConfig
from lightning_magnet.tuning.config import Sweep
from lightning_magnet.tuning.space import grid, nearest, suggest
from lightning_magnet.tuning.storage import Lock, Storage
from lightning_magnet.tuning.workers.sharing import sharing_training

_STARTUP_TRIALS = 8  # drawn at random before TPE steers


@dataclass(frozen=True)
class Claim:
    trial: optuna.Trial
    values: Settings
    lock: Lock


class TrialQueue:
    def __init__(self, sweep: Sweep) -> None:
        self.sweep, self.storage, config = sweep, Storage(sweep), sweep.config
        self.budget = min(config.trials, len(self._grid)) if config.sampler == "grid" else config.trials
        with self.storage.lock("claims"):
            directions = [optuna.study.StudyDirection.MINIMIZE] * len(config.objectives)
            self.study = optuna.create_study(
                storage=self.storage.optuna, study_name=config.study, directions=directions, load_if_exists=True
            )
            if "settings" not in self.study.user_attrs:
                self.study.set_user_attr("settings", sweep.identity())
        begun_with, now = self.study.user_attrs["settings"], sweep.identity()
        # Files may have moved with the study. They are known by their content, here and in the record of the code.
        free = [*FREE_KEYS, "data.source"]
        if "code" in self.study.user_attrs and begun_with.get("start_from") and now["start_from"]:
            free.append("start_from")
        if difference := first_difference(begun_with, now, free):
            if difference.startswith("content="):
                difference = "other problems than data.source gives now"
            raise InputError(
                f"the study '{config.study}' was begun with {difference}. Give another output=FOLDER and study=NAME."
            )

    def require_same_code(self, code: Mapping[str, str]) -> None:
        """Trials of different code must not be ranked as if only their settings differed."""
        with self.storage.lock("claims"):
            if "code" not in self.study.user_attrs:
                self.study.set_user_attr("code", CodeRecord.now(code).to_dict())
        if changed := CodeRecord.from_dict(self.study.user_attrs["code"]).changed(code):
            raise InputError(
                f"{named(changed)} has changed since the study '{self.study.study_name}' was "
                "begun. Give another output=FOLDER and study=NAME."
            )

    @cached_property
    def _grid(self) -> list[Settings]:
        """Shuffled, so that fewer trials than points still cover the space evenly."""
        points = list(islice(grid(self.sweep.space, self.sweep.base_settings), limits.GRID_POINTS + 1))
        limits.require_at_most(len(points), limits.GRID_POINTS, "or more grid points")
        random.Random(self.sweep.base.seed).shuffle(points)
        return points

    def trials(self, *states: TrialState) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False, states=states or None)

    @property
    def finished(self) -> bool:
        trials = self.trials()
        return len(trials) >= self.budget and all(trial.state.is_finished() for trial in trials)

    def _study_for(self, number: int) -> optuna.Study:
        """Each trial has a sampler seeded by its number, so that workers and restarts never repeat a draw."""
        seed = (self.sweep.base.seed * 1_000_003 + number) % 2**32
        sampler: optuna.samplers.BaseSampler = optuna.samplers.RandomSampler(seed)
        if self.sweep.config.sampler == "tpe":
            sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=_STARTUP_TRIALS)
            if not number:  # the experiment as it stands, which is the one to beat
                sampler = optuna.samplers.PartialFixedSampler(
                    nearest(self.sweep.space, self.sweep.base_settings), sampler
                )
        elif self.sweep.config.sampler == "grid":
            sampler = optuna.samplers.PartialFixedSampler(self._grid[number], sampler)
        pruner = optuna.pruners.MedianPruner(n_startup_trials=4, n_warmup_steps=2)
        return optuna.load_study(
            study_name=self.study.study_name, storage=self.storage.optuna, sampler=sampler, pruner=pruner
        )

    @contextmanager
    def claim(self) -> Iterator[Claim | None]:
        """An abandoned trial, or else a new one, or None if there is neither."""
        with ExitStack() as held:
            with self.storage.lock("claims"):
                claim = self._adopt(held) or self._begin(held)
            yield claim

    def _claim_of(self, trial: optuna.Trial, lock: Lock) -> Claim:
        return Claim(trial, suggest(self.sweep.space, trial, self.sweep.base_settings), lock)

    def _adopt(self, held: ExitStack) -> Claim | None:
        database = self.storage.optuna
        for running in self.trials(TrialState.RUNNING):
            with ExitStack() as attempt:
                if lock := attempt.enter_context(self.storage.lock(f"trial {running.number}", wait=False)):
                    study_id = database.get_study_id_from_name(self.study.study_name)
                    trial_id = database.get_trial_id_from_study_id_trial_number(study_id, running.number)
                    # Its worker may have finished it, and let go, since the list was read.
                    if database.get_trial(trial_id).state is TrialState.RUNNING:
                        held.push(attempt.pop_all())
                        return self._claim_of(optuna.Trial(self._study_for(running.number), trial_id), lock)
        return None

    def _begin(self, held: ExitStack) -> Claim | None:
        count = len(self.trials())
        if count >= self.budget and not self.trials(TrialState.WAITING):
            return None
        trial = self._study_for(min(count, self.budget - 1)).ask()
        lock = held.enter_context(self.storage.lock(f"trial {trial.number}"))
        return None if lock is None else self._claim_of(trial, lock)

    def folder_of(self, trial: optuna.Trial | FrozenTrial) -> Path:
        """In ours, unless a command that shares the database began the trial elsewhere, within reach."""
        ours, theirs = self.sweep.folder / "trials" / f"{trial.number:03d}", trial.user_attrs.get("folder")
        if self.sweep.storage is not None and theirs and Path(theirs).exists() and not ours.exists():
            return Path(theirs)
        return ours

    def run_of(self, trial: optuna.Trial | FrozenTrial, values: Settings) -> RunConfig:
        config = self.sweep.base.updated(values, {"output": str(self.folder_of(trial))})
        if self.sweep.config.sampler == "grid":
            config = sharing_training(config, self.sweep.base, values)
        if config.wandb.name is not None:
            config = config.updated({"wandb.name": f"{config.wandb.name}-{trial.number:03d}"})
        return config
