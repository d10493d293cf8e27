"""The commands that work on users' own problems."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import lightning_magnet as lm
from lightning_magnet.core.errors import InputError, require_known
from lightning_magnet.core.registry import family_of
from lightning_magnet.files.writing import print_table, printable
from lightning_magnet.reports.saving import PICTURE_SUFFIXES, PLAN_SUFFIXES, plan_table

ProblemFile = Annotated[Path, Argument(metavar="FILE", help="The problem: JSON, CSV, xlsx or a text format.")]
PlanFile = Annotated[Path, Argument(metavar="PLAN", help="A plan: JSON, CSV or xlsx.")]
Method = Annotated[str | None, Option(help="auto (the default), exact, learned; search, greedy, quiz; dispatch, edf.")]
Run = Annotated[
    Path | None, Option(metavar="RUN", help="A run folder whose model 'learned' uses, in place of the shipped one.")
]
TimeLimit = Annotated[float | None, Option(metavar="SECONDS", help="Keep improving for this long.")]
Samples = Annotated[int, Option(help="Plans that 'learned' or 'dispatch' draws, of which the best is kept.")]
Seed = Annotated[int, Option(help="Without a time limit, the same seed gives the same answer.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON in place of a table.")]
Output = Annotated[Path | None, Option(metavar="FILE", help="Write the plan as .json, .csv or .xlsx.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the plan as .png, .pdf or .svg.")]


def solve(
    file: ProblemFile,
    method: Method = None,
    model: Run = None,
    time_limit: TimeLimit = None,
    samples: Samples = 1,
    seed: Seed = 0,
    as_json: AsJson = False,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Solve a problem."""
    _require_writable(output, plot, [file])
    result = lm.solve(lm.read(file), _chosen(method, model), time_limit, seed, model=model, samples=samples)
    _deliver(result, as_json, output, plot)


def replan(
    file: ProblemFile,
    plan: PlanFile,
    now: Annotated[
        float | None, Option(help="For a schedule: the time now. Tasks that started before it are kept.")
    ] = None,
    lost: Annotated[
        list[str] | None, Option(metavar="NAME", help="A robot or agent that can do no more. Repeatable.")
    ] = None,
    done: Annotated[
        list[str] | None, Option(metavar="TASK", help="For an assignment: a task that succeeded. Repeatable.")
    ] = None,
    method: Method = None,
    model: Run = None,
    time_limit: TimeLimit = None,
    samples: Samples = 1,
    seed: Seed = 0,
    as_json: AsJson = False,
    output: Output = None,
    plot: Plot = None,
) -> None:
    """Keep what has happened of PLAN, and plan the rest of the changed problem FILE."""
    _require_writable(output, plot, [file, plan])
    settings = {
        "method": _chosen(method, model),
        "time_limit": time_limit,
        "seed": seed,
        "samples": samples,
    }
    _deliver(
        lm.replan(lm.read(file), plan, now, lost=lost or (), done=done or (), model=model, **settings),
        as_json,
        output,
        plot,
    )


def check(file: ProblemFile, plan: PlanFile, as_json: AsJson = False) -> None:
    """Score a plan, and name each constraint that it breaks."""
    problem = lm.read(file)
    verdict = lm.check(problem, plan)
    if as_json:
        print(
            json.dumps(
                {"feasible": verdict.feasible, "objective": verdict.objective, "violations": verdict.violations},
                indent=2,
            )
        )
    else:
        status = "feasible" if verdict.feasible else "infeasible"
        print(f"{status}: {family_of(problem).rules.objective_name} {verdict.objective:.10g}")
        _print_list(verdict.violations)
    raise typer.Exit(0 if verdict.feasible else 1)


def _chosen(method: str | None, model: Path | None) -> str:
    return method or ("learned" if model else "auto")


def _require_writable(output: Path | None, plot: Path | None, inputs: list[Path]) -> None:
    for option, path, suffixes in (("--output", output, PLAN_SUFFIXES), ("--plot", plot, PICTURE_SUFFIXES)):
        if path is not None:
            require_known(f"{option} file ending", path.suffix.lower(), suffixes)
            if path.exists() and any(given.exists() and path.samefile(given) for given in inputs):
                raise InputError(f"{option} {path} would overwrite the input. Give another name.")


def _print_list(lines: tuple[str, ...]) -> None:
    for line in lines:
        print(f"  - {printable(line)}")


def _deliver(result: lm.Result, as_json: bool, output: Path | None, plot: Path | None) -> None:
    if as_json:
        print(json.dumps(result.to_dict(), indent=2))
    elif result.plan is not None:
        headings, rows = plan_table(result)
        cells = [[f"{cell:.12g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
        print_table(
            _headline(result),
            headings,
            cells,
            [heading not in result.family.formats.plan_layout.text for heading in headings],
        )
    elif result.status is lm.Status.INFEASIBLE:
        print("infeasible: these cannot all hold")
        _print_list(result.conflict)
    else:
        print(f"unknown: {result.method} found no plan, though there may be one. Try 'exact', or more time.")
    for path in (output, plot):
        if path is not None and (result.plan is not None or path.suffix.lower() == ".json"):
            lm.save(result, path)
    raise typer.Exit(1 if result.plan is None else 0)


def _headline(result: lm.Result) -> str:
    proof = (
        ""
        if result.gap is None or result.status is lm.Status.OPTIMAL
        else f", within {result.gap:.2%} of the bound {result.bound:.6g}"
    )
    solver = result.method if result.solver == result.method else f"{result.method} on {result.solver}"
    score = f"{result.family.rules.objective_name} {result.objective:.6g}"
    return f"{result.status}: {score}{proof} ({solver}, {result.seconds:.3g} s)"


COMMANDS = (solve, check, replan)
