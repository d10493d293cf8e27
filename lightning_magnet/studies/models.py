"""Training a study's models: tune each on validation problems, then train the best setting with every seed."""

import os
from collections.abc import Iterable
from dataclasses import asdict, replace

import torch
from joblib import Parallel, delayed

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.processes import available_cores, follow_parent
from lightning_magnet.core.registry import family_named
from lightning_magnet.core.terminal import progress
from lightning_magnet.datasets.labelling import label
from lightning_magnet.files.text import digest
from lightning_magnet.studies.config import Entry, Study
from lightning_magnet.training.config import RunConfig, Settings, flatten, read_settings, run_config, without
from lightning_magnet.training.folder import FREE_KEYS, RunFolder
from lightning_magnet.training.run import train
from lightning_magnet.tuning.space import grid, parse_space

_QUIET = {"test": False, "trainer.enable_progress_bar": False}


def config_of(study: Study, entry: Entry, dataset: str, *layers: Settings) -> RunConfig:
    """A run's config, with a folder named after its content so that any study that needs it finds it."""
    experiment = read_settings(study.home / entry.experiment) if entry.experiment else {}
    config = run_config(
        experiment, study.shared, study.config.datasets[dataset], entry.set, *layers, study.overrides, _QUIET
    )
    if config.trainer.get("devices") != 1 or config.trainer.get("num_nodes", 1) != 1:
        raise InputError("a study trains each run on one device. Use workers=N to train several at once.")
    name = f"{config.model.name}-{digest(without(config.identity(), FREE_KEYS))}"
    return replace(config, output=str(study.models / name.replace(":", "-")))


def _train_all(study: Study, what: str, configs: Iterable[RunConfig]) -> None:
    runs = list({config.output: config for config in configs}.values())
    waiting = [config for config in runs if RunFolder(config.output).metrics() is None]
    if not waiting:
        return
    for config in waiting:
        label(family_named(config.family), config.data)
    workers = 1 if torch.cuda.is_available() else study.config.workers or available_cores()  # one GPU is not shared
    parallel = Parallel(
        workers, return_as="generator_unordered", batch_size=1, initializer=follow_parent, initargs=(os.getpid(),)
    )
    with progress(what, len(runs), len(runs) - len(waiting)) as advance:
        for _ in parallel(delayed(train)(config) for config in waiting):
            advance()


def trained_models(study: Study, entries: list[Entry]) -> dict[tuple[int, str], tuple[Settings, list[RunConfig]]]:
    """For each trained entry (by position) and dataset: the chosen settings, and a finished run per seed."""
    candidates, first_seed = {}, {"seed": study.config.seeds[0]}
    for at, entry in enumerate(entries):
        for dataset in study.config.datasets if entry.experiment and not entry.untrained else ():
            points = grid(
                parse_space(study.config.grid | entry.grid), flatten(asdict(config_of(study, entry, dataset)))
            )
            candidates[at, dataset] = [(point, config_of(study, entry, dataset, point, first_seed)) for point in points]
    _train_all(study, "Tuning", (config for options in candidates.values() for _, config in options))
    chosen = {}
    for (at, dataset), options in candidates.items():
        point = min(options, key=lambda option: (RunFolder(option[1].output).metrics() or {})["val_gap"])[0]
        chosen[at, dataset] = (
            point,
            [config_of(study, entries[at], dataset, point, {"seed": seed}) for seed in study.config.seeds],
        )
    _train_all(study, "Training", (config for _, configs in chosen.values() for config in configs))
    return chosen
