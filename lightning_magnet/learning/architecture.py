"""From a model's settings to its parts: a scorer, a loss and a decoder."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass

from torch import nn

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.plugins import import_class, is_import_path, path_of
from lightning_magnet.core.provenance import code_digest
from lightning_magnet.learning.config import INFERENCE_SETTINGS, ModelConfig
from lightning_magnet.learning.scorer import Scorer
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.networks import DecoderTraits, LossTraits
from lightning_magnet.planning.registry import families, name_of

_ALWAYS_USED = ("name", "objective", "compile")


@dataclass(frozen=True)
class Architecture:
    family: Family
    config: ModelConfig  # with its name and objective filled in
    scorer_type: type[nn.Module]

    @classmethod
    def of(cls, family: Family, config: ModelConfig) -> "Architecture":
        learning = family.learning()
        name = config.name or next(iter(learning.scorers))
        if is_import_path(name):
            scorer_type = import_class(name, nn.Module)
            if issubclass(scorer_type, LossTraits):
                raise InputError(f"{name} is a loss. Give it as model.objective, and a scorer as model.name.")
        else:
            require_known(f"{family.name} model", name, learning.scorers)
            with warnings.catch_warnings():
                # As PyG is imported, torch warns of a call in it that no user can change.
                warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")
                scorer_type = learning.scorers[name]()
        objective = config.objective or _own_objective(scorer_type) or next(iter(learning.losses))
        if not is_import_path(objective):
            require_known("model.objective", objective, learning.losses)
        return cls(family, config.model_copy(update={"name": name, "objective": objective}), scorer_type)

    def _loss_named(self, name: str) -> type[LossTraits]:
        if is_import_path(name):
            return _own_loss(name)
        learning = self.family.learning()
        usual, other = learning.losses.get(str(_own_objective(self.scorer_type))), learning.other_forms.get(name)
        if usual is not None and other is not None and type(other.decoder) is type(usual.decoder):
            return other
        return learning.losses[name]

    @property
    def decoder(self) -> DecoderTraits:
        """A built-in scorer has one decoder, so its weights load without the loss that trained them."""
        has_one = getattr(self.scorer_type, "has_one_decoder", False) and not is_import_path(str(self.config.objective))
        own = _own_objective(self.scorer_type) if has_one or not is_import_path(str(self.config.name)) else None
        return self._loss_named(own or str(self.config.objective)).decoder

    @property
    def loss_type(self) -> type[LossTraits]:
        loss_type = self._loss_named(str(self.config.objective))
        abstract = sorted(getattr(loss_type, "__abstractmethods__", ()))
        if missing := abstract or ([] if hasattr(loss_type, "decoder") else ["decoder"]):
            raise InputError(f"the loss {self.config.objective} must define {' and '.join(missing)}.")
        if type(loss_type.decoder) is not type(self.decoder):
            raise InputError(
                f"model '{self.config.name}' cannot be trained with the objective '{self.config.objective}'."
            )
        return loss_type

    @property
    def used_by_model(self) -> set[str]:
        """The settings that the scorer and the decoder read."""
        if issubclass(self.scorer_type, Scorer):
            by_scorer = set(self.scorer_type.settings_used(self.config))
        else:  # a plain module does not say, so it may read any but those that a decoder or a loss gives meaning to
            by_scorer = set(ModelConfig.model_fields) - {*INFERENCE_SETTINGS, "samples"}
        if is_import_path(str(self.config.name)):
            by_scorer.add("options")
        return {*_ALWAYS_USED, *by_scorer, *self.decoder.settings}

    @property
    def used(self) -> set[str]:
        by_loss = set(self.loss_type.settings)
        if is_import_path(str(self.config.objective)):
            by_loss.add("options")
        return self.used_by_model | by_loss

    def unused_settings(self) -> list[str]:
        """Those that are set to other than their defaults, and that nothing reads."""
        used = self.used
        return [key for key in self.config.model_dump(exclude_defaults=True) if key not in used]

    def refuse_unused(self, keys: Collection[str]) -> None:
        for key in self.unused_settings():
            if key in keys:
                usable = ", ".join(key for key in ModelConfig.model_fields if key in self.used - set(_ALWAYS_USED))
                raise InputError(f"{self.title} does not use model.{key}. Remove it. Its settings are: {usable}.")

    @property
    def title(self) -> str:
        built_in = not is_import_path(str(self.config.name))
        with_backbone = built_in and "backbone" in self.used_by_model
        return f"{self.config.name}-{self.config.backbone}" if with_backbone else str(self.config.name)

    def model_code(self) -> dict[str, str]:
        """A digest of each piece of code that turns the weights into plans."""
        name = str(self.config.name)
        scorer = name if is_import_path(name) else path_of(self.scorer_type)
        paths = [name_of(self.family), self.config.backbone, scorer, path_of(type(self.decoder))]
        return {path: code_digest(path) for path in paths if is_import_path(path)}

    def loss_code(self) -> dict[str, str]:
        objective = str(self.config.objective)
        path = objective if is_import_path(objective) else path_of(self.loss_type)
        return {path: code_digest(path)}


def _own_loss(path: str) -> type[LossTraits]:
    return import_class(path, LossTraits, called="Loss")


def _own_objective(scorer_type: type[nn.Module]) -> str | None:
    return getattr(scorer_type, "objective", None)  # a plain module may name one too


def family_with_model(name: str | None, objective: str | None) -> Family:
    """The family that has a model of this name, or for a user's own scorer, its loss."""
    if name is not None and not is_import_path(name):
        for family in families():
            if name in family.learning().scorers:
                return family
        require_known("model", name, [known for family in families() for known in family.learning().scorers])
    if name is not None:
        objective = objective or _own_objective(import_class(name, nn.Module))
    for family in families():
        if objective is None or objective in family.learning().losses or _shares_decoder(family, objective):
            return family
    return families()[0]


def _shares_decoder(family: Family, objective: str) -> bool:
    if not is_import_path(objective):
        return False
    decoder = getattr(_own_loss(objective), "decoder", None)
    return any(type(loss.decoder) is type(decoder) for loss in family.learning().losses.values())
