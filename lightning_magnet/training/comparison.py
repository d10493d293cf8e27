"""`magnet evaluate`: runs and solvers side by side on one dataset."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pandas as pd

from lightning_magnet.core.errors import require_known
from lightning_magnet.core.registry import families, family_named
from lightning_magnet.datasets.config import DataConfig
from lightning_magnet.datasets.splits import load_splits
from lightning_magnet.learning.model import model_for
from lightning_magnet.reports.comparison import comparison_report
from lightning_magnet.reports.report import Report
from lightning_magnet.training.config import parse_overrides, structure, to_yaml
from lightning_magnet.training.evaluation import Contestant, baselines, compare, label_records, unseen
from lightning_magnet.training.folder import RunFolder


@dataclass
class InferenceConfig:
    pruning_factor: float | None = None
    rounds: int | None = None


@dataclass
class EvaluationConfig:
    family: str = "assignment"  # by default the first run's, as is `data`
    output: str = "runs/evaluation"
    seed: int = 0
    split: str = "test"
    methods: list[str] = field(default_factory=list)
    samples: int = 1
    time_limit: float | None = None
    data: DataConfig = field(default_factory=DataConfig)
    model: InferenceConfig = field(default_factory=InferenceConfig)


def evaluate(contestants: Sequence[str], overrides: Sequence[str] = ()) -> tuple[Report, str]:
    """Compare run folders and methods, given by name, and write the report. Returns it and its folder."""
    every_method = {"learned", *(method for family in families() for method in family.solvers())}
    methods = [name for name in contestants if name in every_method and not Path(name).is_dir()]
    folders = [RunFolder(name) for name in dict.fromkeys(contestants) if name not in methods]
    first = [asdict(folder.config()) for folder in folders][:1]
    inherited = [{key: run[key] for key in ("family", "data", "seed")} for run in first]
    given = parse_overrides(overrides)
    fresh_limit = {"data.time_limit": "default"} if "data.solver" in given else {}
    config = structure(EvaluationConfig, *inherited, fresh_limit, given)
    family, methods = family_named(config.family), list(dict.fromkeys([*methods, *config.methods]))
    require_known("split", config.split, ("val", "test"))
    for method in methods:
        require_known(f"{family.name} method", method, [*family.solvers(), "learned"])
    RunFolder(config.output).require_no_run()

    changes = {key: value for key, value in asdict(config.model).items() if f"model.{key}" in given}
    sources = {str(folder.path): folder.path for folder in folders} | (
        {"learned": None} if "learned" in methods else {}
    )
    models = {name: model_for(family, source).with_settings(**changes) for name, source in sources.items()}
    budget = config.samples, config.time_limit, config.seed
    entered = [Contestant(name, "learned", model, *budget) for name, model in models.items()]
    entered += [Contestant(method, method, None, *budget) for method in methods if method != "learned"]
    entered += [each for each in baselines(family, list(models.values()), config.seed) if each.name not in methods]

    examples = unseen(getattr(load_splits(family, config.data), config.split), folders, config.split)
    records = pd.concat(
        [compare(entered, examples), label_records(family, examples, config.data.solver)], ignore_index=True
    )
    report = comparison_report("Evaluation", config.split, records, to_yaml(config))
    report.write(Path(config.output))
    return report, config.output
