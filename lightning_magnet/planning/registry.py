"""From names to families and solvers: a built-in name, or `module:name`."""

import copyreg
import inspect
import sys
from collections.abc import Callable
from typing import cast

from lightning_magnet.core import clock
from lightning_magnet.core.errors import InputError, located, require_known
from lightning_magnet.core.libraries import needing_libraries
from lightning_magnet.core.plugins import as_name, import_object, is_import_path
from lightning_magnet.core.problem import PlanT, Problem, ProblemT, Row
from lightning_magnet.core.solver import Options, Outcome, Solver
from lightning_magnet.planning.family import DEFINED, Family
from lightning_magnet.planning.networks import ModelSource

LEARNED = "learned"


def families() -> list[Family]:
    """The built-in families, and those whose modules have been imported."""
    return list(DEFINED.values())


def family_named(name: str) -> Family:
    if is_import_path(name):
        found = import_object(name)
        if not isinstance(found, Family):
            raise InputError(f"{name!r} is a {type(found).__name__}, but must be an lm.Family.")
        return found
    built_in = {family.name: family for family in families() if family.is_built_in}
    require_known("family", name, built_in)
    return built_in[name]


def name_of(family: Family[ProblemT, PlanT]) -> str:
    """The name under which another process finds the family."""
    if family.is_built_in:
        return family.name
    home = family.rules.problem_type.__module__
    modules = sys.modules.keys() - {"__mp_main__"}  # which is multiprocessing's second name for __main__
    for module in sorted(modules, key=lambda name: (name != home, name == "__main__", name)):
        for name, value in list(getattr(sys.modules.get(module), "__dict__", {}).items()):
            if value is family:
                return f"{module}:{name}"
    raise InputError(f"the family {family.name!r} must be a variable of a module, so that it can be imported again.")


# A family is pickled and copied by name, since there is only ever one of it.
copyreg.pickle(Family, lambda family: (family_named, (name_of(family),)))
as_name.register(Family, name_of)


def family_of(problem: ProblemT) -> Family[ProblemT]:
    return cast("Family[ProblemT]", family_for(type(problem)))


def family_for(problem_type: type) -> Family:
    """The family of a class of problems. A family's own parts find it so, since it imports them."""
    for kind in problem_type.__mro__:
        if kind in DEFINED:
            return DEFINED[kind]
    raise InputError(f"expected a problem, but got a {problem_type.__name__}. Read a file with lm.read.")


def methods_of(family: Family) -> list[str]:
    return [*family.solvers(), LEARNED]


def takes_a_model(method: str, model: ModelSource | None, device: str | None) -> bool:
    """Whether the method runs a model. One that does not is refused any model or device that is given."""
    if method != LEARNED and (model is not None or device not in (None, "cpu")):
        given = "a model" if model is not None else f"the device {device!r}"
        raise InputError(f"{given} is given, but the method is {method!r}. Use the method {LEARNED!r}.")
    return method == LEARNED


def solver_named(family: Family, method: str, model: ModelSource | None = None, device: str | None = None) -> Solver:
    """A solver that is ready to run. Loading it is kept out of any time limit."""
    with clock.loading(), needing_libraries(f"the method {method!r}"):
        if takes_a_model(method, model, device):
            solver = family.learning().solver(family, model, device)
        elif is_import_path(method):
            solver = _own_solver(family, method)
        else:
            require_known(f"{family.name} method", method, methods_of(family))
            solver = family.solvers()[method]
        solver.prepare()
    return solver


def _own_solver(family: Family, path: str) -> Solver:
    """A user's `Solver`, or their function from a problem and options to rows."""
    found = import_object(path)
    if isinstance(found, Solver):
        return found
    if not callable(found):
        raise InputError(f"{path!r} is a {type(found).__name__}, but must be a function or an lm.Solver.")
    if inspect.isfunction(found):
        try:
            inspect.signature(found).bind("problem", "options")
        except TypeError:
            raise InputError(
                f"{path!r} must take a problem and options. A function of a situation goes inside lm.Policy."
            ) from None
    rule = cast("Callable[[Problem, Options], list[Row] | None]", found)

    def solve(problem: Problem, options: Options) -> Outcome:
        rows = rule(problem, options)
        if rows is None:
            return Outcome()
        with located(f"the plan from {path}"):
            plan = family.formats.read_plan(problem, rows)
        violations = family.rules.check(problem, plan).violations
        return Outcome(notes=(f"its plan is infeasible: {violations[0]}",)) if violations else Outcome(plan)

    return Solver(solve)
