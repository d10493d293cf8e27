"""The commands that label, train, compare and tune."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lightning_magnet.core.processes import importing
from lightning_magnet.core.terminal import say
from lightning_magnet.files import starter_files

if TYPE_CHECKING:
    from lightning_magnet.reports.report import Report
    from lightning_magnet.training.config import RunConfig

ConfigFile = Annotated[
    Path, Argument(metavar="CONFIG", help="A YAML file. `magnet init` copies out some to start from.")
]
Overrides = Annotated[list[str] | None, Argument(metavar="[KEY=VALUE]...", help="Settings that override the file's.")]


def demo(
    output: Annotated[Path, Option(metavar="DIR", help="Where the run and its dataset go.")] = Path("runs/demo"),
) -> None:
    """Label problems, train MAGNET, and compare it with greedy and exact."""
    from lightning_magnet.training.config import read_settings, run_config

    settings = {"output": str(output), "data.root": str(output / "data"), "data.size": 100, "wandb.mode": "offline"}
    _train(
        run_config(
            read_settings(starter_files.HOME / "experiments" / "magnet-gprgnn.yaml"),
            settings,
            {"compare_with": ["learned", "auto"]},
        )
    )


def label(config: ConfigFile, overrides: Overrides = None) -> None:
    """Build a config's dataset, or finish one that was interrupted."""
    from lightning_magnet.core.registry import family_named
    from lightning_magnet.datasets import labelling, store
    from lightning_magnet.training.config import load_config

    run = load_config(config, overrides or ())
    path = labelling.label(family_named(run.family), run.data)
    counts = Counter((example.solver, example.status) for example in store.load(path)[1])
    say(", ".join(f"{count} {status} ({solver})" for (solver, status), count in counts.items()))
    print(path)


def train(config: ConfigFile, overrides: Overrides = None) -> None:
    """Train and test a model. The same command again resumes."""
    from lightning_magnet.training.config import load_config

    _train(load_config(config, overrides or ()))


def _train(config: "RunConfig") -> None:
    with importing():
        from lightning_magnet.reports.comparison import stored_results
        from lightning_magnet.training import run

    if run.train(config) is not None:
        _show(stored_results(Path(config.output), "test" if config.test else "val"), config.output)


def evaluate(
    words: Annotated[list[str], Argument(metavar="RUN... [KEY=VALUE]...", help="Run folders, methods and settings.")],
) -> None:
    """Compare runs and solvers on a dataset, by default the first run's."""
    from lightning_magnet.training import comparison

    settings = [word for word in words if "=" in word and not Path(word).is_dir()]
    _show(*comparison.evaluate([word for word in words if word not in settings], settings))


def sweep(config: ConfigFile, overrides: Overrides = None) -> None:
    """Run, resume or join an Optuna study."""
    from lightning_magnet.tuning.config import load_sweep

    loaded = load_sweep(config, overrides or ())
    with importing():
        from lightning_magnet.tuning.sweep import run_sweep

    _show(run_sweep(loaded), loaded.config.output)


def reproduce(config: ConfigFile, overrides: Overrides = None) -> None:
    """Make one of the papers' tables or figures. Add full=true for the papers' sizes."""
    from lightning_magnet.studies.config import load_study

    study = load_study(config, overrides or ())
    from lightning_magnet.studies.run import run_study

    _show(run_study(study), study.config.output)


def _show(report: "Report", folder: str) -> None:
    report.print()
    say(f"Report: {Path(folder) / 'report.html'}")


def dashboards(
    entity: Annotated[str, Option(help="Your W&B user or team.")],
    project: Annotated[str, Option(help="The W&B project.")] = "lightning-magnet",
) -> None:
    """Make the training and sweep views in a W&B project."""
    from lightning_magnet.tuning.dashboards import publish

    print("\n".join(publish(entity, project)))


def init(folder: Annotated[Path, Argument(help="Where to put them.")] = Path()) -> None:
    """Copy out the experiment, sweep and example files to start from."""
    copied, kept = starter_files.copy_to(folder)
    say(
        f"Copied {len(copied)} files to {folder.resolve()}."
        + (f" {len(kept)} were already there, and are unchanged." if kept else "")
    )


COMMANDS = (demo, label, train, evaluate, sweep, reproduce, dashboards, init)
