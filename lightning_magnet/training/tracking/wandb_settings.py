"""A run's W&B settings, checked before any work is done."""

import os
from typing import Literal, cast

from pydantic import ValidationError

from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.training.config import WandbConfig

Mode = Literal["offline", "online", "disabled"]


def project_of(config: WandbConfig) -> str:
    return config.project or os.environ.get("WANDB_PROJECT") or "lightning-magnet"


def resolve_mode(config: WandbConfig) -> Mode:
    """The mode to run in. What W&B would refuse only once training had begun is refused here."""
    mode: str = config.mode or os.environ.get("WANDB_MODE") or "offline"
    mode = {"dryrun": "offline", "run": "online"}.get(mode, mode)
    require_known("W&B mode", mode, ("offline", "online", "disabled"))
    if mode == "disabled":
        return "disabled"
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    for key, setting in (("project", {"project": project_of(config)}), ("tags", {"run_tags": tuple(config.tags)})):
        try:
            wandb.Settings.model_validate(setting)
        except (wandb.errors.UsageError, ValueError) as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise InputError(f"wandb.{key}: {cause}") from None
    if mode == "online" and not _has_key():
        raise InputError(
            "W&B is set to online, but has no key. Run `wandb login`, set WANDB_API_KEY, or use wandb.mode=offline."
        )
    return cast(Mode, mode)


def _has_key() -> bool:
    """Asks W&B itself, which knows the host that `wandb login --host` saved."""
    from wandb.sdk import wandb_setup
    from wandb.sdk.lib.wbauth import read_netrc_auth

    settings = wandb_setup.singleton().settings.model_copy()
    settings.update_from_env_vars(dict(os.environ))
    return bool(settings.api_key or settings.identity_token_file or read_netrc_auth(host=settings.base_url))
