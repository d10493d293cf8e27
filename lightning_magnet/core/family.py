"""All that shared code knows of a problem family."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, cast

from lightning_magnet.core.generator import Generator
from lightning_magnet.core.problem import PlanT, ProblemT, Rules
from lightning_magnet.core.solver import Solver

if TYPE_CHECKING:
    from lightning_magnet.files.formats import Formats
    from lightning_magnet.learning.parts import Learning

# Every family that has been defined, by the class of its problems.
DEFINED: dict[type, "Family"] = {}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Family(Generic[ProblemT, PlanT]):
    """A kind of planning problem, with all that the pipeline needs to solve it, learn it and report on it.

    Once a family is defined, `solve` and `check` accept its problems.

    Attributes:
        name: A short word, for messages and folder names.
        rules: Its problems, and how plans are judged.
        formats: Its problems and plans in files.
        generators: Its kinds of generated problem. The first is the default.
        solvers: Gives its methods by name. It is a function so that their libraries load on first use.
        learning: Gives its networks, losses and decoders, likewise.
        baselines: The methods that every comparison includes.
    """

    name: str
    rules: Rules[ProblemT, PlanT]
    formats: "Formats[ProblemT, PlanT]"
    generators: Mapping[str, Generator[ProblemT]]
    solvers: Callable[[], Mapping[str, Solver[ProblemT, PlanT]]]
    learning: "Callable[[], Learning[ProblemT, PlanT]]"
    baselines: Sequence[str] = ()

    def __post_init__(self) -> None:
        DEFINED[self.rules.problem_type] = cast("Family", self)

    def __repr__(self) -> str:
        return f"Family({self.name!r})"
