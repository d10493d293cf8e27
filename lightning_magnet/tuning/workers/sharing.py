"""Runs that differ only at inference, such as in their pruning factor, and so need only one training."""

from collections.abc import Collection

from lightning_magnet.files.text import digest
from lightning_magnet.learning.config import INFERENCE_SETTINGS
from lightning_magnet.training.config import RunConfig


def sharing_training(config: RunConfig, base: RunConfig, tuned: Collection[str]) -> RunConfig:
    """A grid point whose best epoch is chosen under the base's inference settings, like those of its siblings."""
    from lightning_magnet.training.modules import architecture_of

    keys = {key for key in INFERENCE_SETTINGS if f"model.{key}" in tuned}
    if keys:
        keys -= set(architecture_of(config).loss_type.settings)  # a loss that decodes plans trains under them too
    return config.model_copy(update={"validate_with": base.model.model_dump(include=keys) | config.validate_with})


def training_key(config: RunConfig) -> str:
    """The same for two runs whose trainings would be."""
    trained = config.model_copy(update={"model": config.model.changed(**config.validate_with), "validate_with": {}})
    return digest(trained.identity())
