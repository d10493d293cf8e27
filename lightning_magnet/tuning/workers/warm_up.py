"""Loading into a worker that has no GPU, once, all that each of its trainings would otherwise load again."""

import importlib
from contextlib import redirect_stderr, suppress
from io import StringIO

import numpy as np
import pandas as pd
import torch

from lightning_magnet.core.settings import Settings
from lightning_magnet.core.solver import Options
from lightning_magnet.files.text import digest
from lightning_magnet.learning.stored.code_record import release
from lightning_magnet.training.config import RunConfig
from lightning_magnet.training.modules import build_data, build_module, code_of
from lightning_magnet.training.tracking.wandb_settings import resolve_mode
from lightning_magnet.training.trainer import checked_settings

_PREPARED: set[str] = set()


def prepare() -> None:
    torch.set_num_threads(1)
    importlib.import_module("lightning_magnet.training.run")
    importlib.import_module("lightning_magnet.tuning.workers.copies")


def prepare_for(settings: Settings) -> None:
    """Import the model's libraries and kernels, and read its dataset, by putting one problem through it on the CPU."""
    model = settings["model"]
    kind = digest([settings["family"], settings["data"], model["name"], model["backbone"], model["objective"]])
    if kind in _PREPARED:
        return
    _PREPARED.add(kind)
    # Whatever is wrong with the config, the training itself will report.
    with suppress(Exception), redirect_stderr(StringIO()):
        config = RunConfig.of(settings)
        if resolve_mode(config.wandb) != "disabled":
            import wandb

            wandb.Table(dataframe=pd.DataFrame({"size": ["1x1"], "gap": [0.0]}))
        checked_settings(config)
        code_of(config)
        release()
        module = build_module(config)
        torch.optim.SGD(module.parameters()).zero_grad()  # the first optimiser imports torch's compiler
        examples = build_data(config).splits_for(module).val[:1]
        module.model.plan([example.problem for example in examples], Options())
        module.loss.collate(examples, np.random.default_rng(0))
