"""The commands that label, train, compare and tune."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import lightning_magnet as lm
from lightning_magnet.core.processes import importing
from lightning_magnet.core.terminal import say
from lightning_magnet.files import starter_files

if TYPE_CHECKING:
    from lightning_magnet.files.settings import Override
    from lightning_magnet.reports.report import Report

ConfigFile = Annotated[
    Path, Argument(metavar="CONFIG", help="A YAML file. `magnet init` copies out some to start from.")
]
Overrides = Annotated[list[str] | None, Argument(metavar="[KEY=VALUE]...", help="Settings that override the file's.")]
_ENTRANTS = (
    'Run folders, methods, entrants such as "{method: auto, time_limit: 5}", a YAML file, and settings such as '
    "data.source=brandimarte, equal_time=learned or simulate=true."
)


def demo(
    output: Annotated[Path, Option(metavar="DIR", help="Where the run and its dataset go.")] = Path("runs/demo"),
) -> None:
    """Label problems, train MAGNET, and compare it with greedy and exact."""
    experiment = starter_files.HOME / "experiments" / "magnet-gprgnn.yaml"
    settings = {"output": output, "data.root": output / "data", "data.size": 100, "wandb.mode": "offline"}
    report = _train(experiment, settings, {"compare_with": ["learned", "auto"]})
    if report is not None:
        from lightning_magnet.reports.demo import closing_words

        print(f"\n{closing_words(report.table('results'))}")


def label(config: ConfigFile, overrides: Overrides = None) -> None:
    """Build a config's dataset, or finish one that was interrupted."""
    from lightning_magnet.datasets import labelling, store
    from lightning_magnet.planning.registry import family_named
    from lightning_magnet.training.config import load_config

    run = load_config(config, overrides or ())
    family = family_named(run.family)
    path = labelling.label(family, run.data)
    counts = Counter((example.solver, example.status) for example in store.load(path, family))
    say(", ".join(f"{count} {status} ({solver})" for (solver, status), count in counts.items()))
    print(path)


def train(config: ConfigFile, overrides: Overrides = None) -> None:
    """Train and test a model. The same command again resumes, and a higher trainer.max_epochs goes on."""
    _train(config, overrides or ())


def _train(config: Path, *overrides: "Override") -> "Report | None":
    from lightning_magnet.training.config import load_config

    load_config(config, *overrides)  # so that a slip is refused before torch is imported
    with importing():
        train = lm.train
    run = train(config, *overrides)
    if run.report is not None:
        _show(run.report)
    elif run.metrics:
        print(json.dumps(run.metrics, indent=2))
    return run.report


def evaluate(
    words: Annotated[list[str], Argument(metavar="ENTRANT... [KEY=VALUE]...", help=_ENTRANTS)],
) -> None:
    """Compare runs and methods on a dataset or a benchmark, by default the first run's problems."""
    _show(lm.evaluate(*words))


def sweep(config: ConfigFile, overrides: Overrides = None) -> None:
    """Run, resume or join an Optuna study."""
    _show(lm.sweep(config, overrides or ()))


def reproduce(config: ConfigFile, overrides: Overrides = None) -> None:
    """Make one of the papers' tables or figures. Add full=true for the papers' sizes."""
    _show(lm.reproduce(config, overrides or ()))


def _show(report: "Report") -> None:
    report.print()
    say(f"Report: {Path(report.folder or '') / 'report.html'}")


def dashboards(
    entity: Annotated[str, Option(help="Your W&B user or team.")],
    project: Annotated[str | None, Option(help="The W&B project, if not the sweep's.")] = None,
    sweep: Annotated[
        Path | None, Option(metavar="CONFIG", help="The sweep whose space gives the axes; by default MAGNET's.")
    ] = None,
) -> None:
    """Make the training and sweep views in a W&B project."""
    from lightning_magnet.tuning.config import load_sweep
    from lightning_magnet.tuning.dashboards import publish

    print("\n".join(publish(entity, project, load_sweep(sweep or starter_files.HOME / "sweeps" / "magnet.yaml"))))


def init(folder: Annotated[Path, Argument(help="Where to put them.")] = Path()) -> None:
    """Copy out the experiment, sweep and example files to start from."""
    copied, kept = starter_files.copy_to(folder)
    say(
        f"Copied {len(copied)} files to {folder.resolve()}."
        + (f" {len(kept)} were already there, and are unchanged." if kept else "")
    )


def compile() -> None:
    """Compile all kernels now, on all cores, so that no later command waits for it."""
    lm.compile_solvers()


COMMANDS = (compile, demo, label, train, evaluate, sweep, reproduce, dashboards, init)
