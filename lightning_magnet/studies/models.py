"""Training a study's models: tune each on validation problems, then train the best setting with every seed."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import product

from lightning_magnet.core.errors import InputError, located
from lightning_magnet.core.settings import Settings
from lightning_magnet.files.settings import flatten, merge, read_settings
from lightning_magnet.files.text import digest
from lightning_magnet.studies.chosen import chosen_in
from lightning_magnet.studies.config import Entry, Study
from lightning_magnet.training.config import RunConfig, run_config
from lightning_magnet.training.folder import RunFolder
from lightning_magnet.training.modules import architecture_of, build_data, build_module, code_of
from lightning_magnet.tuning.space import grid, parse_space
from lightning_magnet.tuning.workers import copies
from lightning_magnet.tuning.workers.resources import shares_of_this_machine
from lightning_magnet.tuning.workers.runner import Runner
from lightning_magnet.tuning.workers.sharing import sharing_training

_QUIET = {"test": False, "report": False, "seeds": [], "trainer.enable_progress_bar": False, "wandb.job_type": "study"}


@dataclass(frozen=True)
class Trained:
    """An entry on one dataset."""

    chosen: Settings  # the grid point that was best on validation problems
    runs: list[RunConfig]  # finished, one for each seed


def config_of(study: Study, entry: Entry, dataset: str, *layers: Settings) -> RunConfig:
    if entry.run:
        # Of the study's settings, only those of the problems can still apply.
        own = stored_runs(entry)[0].model_dump(include={"family", "data", "model"})
        of_study = (study.shared, study.config.datasets[dataset], study.overrides)
        return run_config(own, *({"data": merge(layer).get("data", {})} for layer in of_study))
    experiment = read_settings(study.home / entry.experiment) if entry.experiment else {}
    settings = [experiment, study.shared, study.config.datasets[dataset], entry.set, *layers, study.overrides, _QUIET]
    config = run_config(*settings)
    if config.trainer.get("devices") != 1 or config.trainer.get("num_nodes", 1) != 1:
        raise InputError("a study trains each run on one device. Use workers=N to train several at once.")
    return config


def stored_runs(entry: Entry) -> list[RunConfig]:
    """The config of each seed of an entry's `run`, with the folder that it is in now."""
    configs = []
    with located(f"the entry {entry.title!r}"):
        for folder in RunFolder(str(entry.run)).seed_runs():
            configs.append(folder.config().model_copy(update={"output": str(folder.path)}))
            if folder.metrics() is None:
                raise InputError(f"the run in {folder.path} has not finished. Give its `magnet train` command again.")
    return configs


def lead_config(study: Study, dataset: str) -> RunConfig:
    """The config whose family and data every entry is scored on: that of the first experiment, or else run."""
    return config_of(study, min(study.entries, key=lambda entry: (not entry.experiment, not entry.run)), dataset)


def run_of(study: Study, entry: Entry, dataset: str, point: Settings, seed: int) -> RunConfig:
    """A run's config, with a folder named after its content so that any study that needs it finds it."""
    config = config_of(study, entry, dataset, point, {"seed": seed})
    config = sharing_training(config, config_of(study, entry, dataset), point)
    name = f"{config.model.name}-{digest(config.identity())}".replace(":", "-")
    code = code_of(config)
    if RunFolder(study.models / name).changed_code(code):
        name += f"-{digest(code)}"
    return config.model_copy(update={"output": str(study.models / name)})


class _Trainer:
    """Starts its workers only if something is left to train."""

    def __init__(self, study: Study, stack: ExitStack) -> None:
        self._study, self._stack = study, stack
        self._runner: Runner | None = None

    def finish(self, what: str, configs: Iterable[RunConfig]) -> None:
        waiting = [config for config in configs if RunFolder(config.output).metrics() is None]
        if not waiting:
            return
        if self._runner is None:
            shares = shares_of_this_machine(waiting[0].trainer, self._study.config.workers)
            self._runner = self._stack.enter_context(Runner(shares))
        for config in {digest([each.data.model_dump(), each.model.objective]): each for each in waiting}.values():
            copies.pack(config)  # so that what cannot be copied is refused before anything is labelled
            build_data(config).splits_for(build_module(config), fitting=True)  # on all cores, and only once
        self._runner.run_all(what, waiting)


def _grid_of(study: Study, entry: Entry, dataset: str) -> list[Settings]:
    """The points to try. A key that the command line or another study has settled is not searched."""
    base = config_of(study, entry, dataset)
    architecture_of(base).refuse_unused([key.removeprefix("model.") for key in flatten(entry.set)])
    given = flatten(study.overrides)
    earlier = {} if study.config.tuned_in is None else chosen_in(study.config.tuned_in, dataset, entry.title)
    taken = {key: value for key, value in earlier.items() if key not in given}
    space = {key: values for key, values in (study.config.grid | entry.grid).items() if key not in taken | given}
    return [taken | point for point in grid(parse_space(space), flatten(base.model_dump()) | taken)]


def trained_models(study: Study) -> dict[tuple[int, str], Trained]:
    """By the position of each entry with trained weights, and the dataset."""
    candidates: dict[tuple[int, str], list[tuple[Settings, RunConfig]]] = {}
    chosen = {}
    seeds = study.config.seeds
    for (at, entry), dataset in product(enumerate(study.entries), study.config.datasets):
        if entry.run:
            chosen[at, dataset] = Trained({}, stored_runs(entry))
        elif entry.experiment and not entry.untrained:
            points = _grid_of(study, entry, dataset)
            candidates[at, dataset] = [(point, run_of(study, entry, dataset, point, seeds[0])) for point in points]
    with ExitStack() as stack:
        trainer = _Trainer(study, stack)
        trainer.finish("Tuning", (config for options in candidates.values() for _, config in options))
        for (at, dataset), options in candidates.items():
            point = min(options, key=lambda option: (RunFolder(option[1].output).metrics() or {})["val_gap"])[0]
            runs = [run_of(study, study.entries[at], dataset, point, seed) for seed in seeds]
            chosen[at, dataset] = Trained(point, runs)
        trainer.finish("Training", (config for trained in chosen.values() for config in trained.runs))
    return chosen
