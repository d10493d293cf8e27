"""All that determines a dataset, whose digest names its folder."""

from pathlib import Path

from lightning_magnet.core.plugins import is_import_path
from lightning_magnet.core.provenance import code_digest
from lightning_magnet.core.settings import Settings
from lightning_magnet.datasets import store
from lightning_magnet.datasets.config import DataConfig
from lightning_magnet.datasets.own_files import fingerprint
from lightning_magnet.datasets.public_sets import source_path
from lightning_magnet.datasets.recipes import recipes_of
from lightning_magnet.files.text import digest
from lightning_magnet.planning.family import Family
from lightning_magnet.planning.registry import name_of


def is_stored_dataset(data: DataConfig) -> bool:
    return data.source is not None and Path(data.source).suffix == ".parquet"


def own_content(family: Family, data: DataConfig) -> dict[str, str]:
    """What a config cannot tell from the path in `data.source`: which problems are there now."""
    if data.source is None:
        return {}
    if is_stored_dataset(data):
        return {"content": digest([example.digest for example in store.load(Path(data.source), family)])}
    return {"content": fingerprint(family, source_path(data), data)}


def plug_ins(family: Family, data: DataConfig) -> list[str]:
    """The user's own code that draws and labels the problems."""
    kinds = [recipe.kind for recipe in recipes_of(family, data.problems)] if data.source is None else []
    return [path for path in dict.fromkeys([name_of(family), *kinds, data.solver]) if is_import_path(path)]


def identity_of(family: Family, data: DataConfig) -> Settings:
    identity: Settings = {
        "version": store.VERSION,
        "family": family.name,
        "seed": data.seed,
        "solver": data.solver,
        "time_limit": data.time_limit,
    }
    if own_code := plug_ins(family, data):
        identity["code"] = {path: code_digest(path) for path in own_code}
    if data.source is not None:
        breaches = {store.BREACHES: True} if data.allow_breaches else {}
        return identity | own_content(family, data) | {"relabel": data.relabel} | breaches
    recipes = [[recipe.kind, recipe.least, recipe.most] for recipe in recipes_of(family, data.problems)]
    return identity | {"size": data.size, "problems": recipes}


def path_for(family: Family, data: DataConfig, identity: Settings) -> Path:
    return Path(data.root) / f"{family.name}-{digest(identity)}" / store.FILE_NAME
