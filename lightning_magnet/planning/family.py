"""All that shared code knows of a problem family."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Protocol, cast

from typing_extensions import TypeVar

from lightning_magnet.core.errors import InputError
from lightning_magnet.core.generator import Generator
from lightning_magnet.core.problem import PlanT, ProblemT
from lightning_magnet.core.rules import Rules
from lightning_magnet.core.solver import Solver
from lightning_magnet.files.formats import Formats
from lightning_magnet.planning.live import Live
from lightning_magnet.planning.networks import LossTraits, ModelSource

if TYPE_CHECKING:
    from torch import nn

# By the class of its problems, the family that `solve` and `check` take them for.
DEFINED: dict[type, "Family"] = {}


class Networks(Protocol):
    """An `lm.Learning`, as shared code sees it."""

    @property
    def scorers(self) -> "Mapping[str, Callable[[], type[nn.Module]]]": ...

    @property
    def losses(self) -> Mapping[str, type[LossTraits]]: ...

    @property
    def shipped_model(self) -> Path | None: ...

    def solver(self, family: "Family", source: ModelSource | None, device: str | None = None) -> Solver: ...


LearningT = TypeVar("LearningT", bound=Networks, default=Networks, covariant=True)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Family(Generic[ProblemT, PlanT, LearningT]):
    """A kind of planning problem, with all that the pipeline needs to solve it, learn it and report on it.

    Once a family is defined, `solve` and `check` accept its problems. A variant that `dataclasses.replace` makes, with
    other generators, solvers, networks or baselines, is used only where it is given as `family`.

    Attributes:
        name: A short word, for messages and folder names.
        rules: Its problems, and how plans are judged.
        formats: Its problems and plans in files.
        generators: Its kinds of generated problem. The first is the default.
        solvers: Gives its methods by name. It is a function so that their libraries load on first use.
        learning: Gives its networks, losses and decoders, likewise.
        baselines: The methods that every comparison includes.
        has_arrivals: Whether parts of a problem would become known only as time goes on, so that a method that is
            given all of it sees the future.
        live: Gives its simulator, if its problems can be played through time.
    """

    name: str
    rules: Rules[ProblemT, PlanT]
    formats: Formats[ProblemT, PlanT]
    generators: Mapping[str, Generator[ProblemT]]
    solvers: Callable[[], Mapping[str, Solver[ProblemT, PlanT]]]
    learning: Callable[[], LearningT]
    baselines: Sequence[str] = ()
    has_arrivals: Callable[[ProblemT], bool] = lambda problem: False
    live: Callable[[], Live] | None = None

    def __post_init__(self) -> None:
        kind = self.rules.problem_type
        first = DEFINED.get(kind)
        # A user's own family is defined anew, under its name, whenever a notebook's cell is run again.
        if first is None or (first.name == self.name and not first.is_built_in):
            DEFINED[kind] = cast("Family", self)
        elif first.rules != self.rules or first.formats != self.formats:
            raise InputError(
                f"a {kind.__name__} is checked and read by the family {first.name!r}. "
                "To change its rules or formats, give your family a subclass as its problem_type."
            )

    @property
    def is_built_in(self) -> bool:
        kind = self.rules.problem_type
        return kind.__module__.startswith("lightning_magnet.") and DEFINED[kind] is cast("Family", self)

    def __repr__(self) -> str:
        return f"Family({self.name!r})"
