"""Running kernels as plain Python, which for a small problem is quicker than compiling them first.

They give the same answers: they draw from Numba's random state, and use its mathematical functions.
One difference is left to a kernel's author: NumPy takes the sum of two truth values for their `or`.
"""

import functools
import inspect
import math
import operator
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from lightning_magnet.core.jit import randomness
from lightning_magnet.core.jit.references import by_reference
from lightning_magnet.core.problem import PlanT, ProblemT
from lightning_magnet.core.solver import Options, Outcome
from lightning_magnet.core.terminal import say

Solve = Callable[[ProblemT, Options[PlanT]], Outcome[PlanT]]
_MOST_PAIRS = 100  # of a task and a robot or agent, in a small problem
_SECONDS = 8.0  # of CPU time in a process, past which compiling is likely to pay


class _Thread(threading.local):
    allowed = False

    def __init__(self) -> None:
        self.random = np.random.RandomState(0)


class _Unlike(Exception):
    """Python raised an error where machine code gives infinity or wraps around."""


_THREAD = _Thread()
SPENT = SimpleNamespace(seconds=0.0)
_GLOBALS: dict[str, dict[str, Any]] = {}
_BUILDING = threading.RLock()


def quick_when_small(solve: Solve[ProblemT, PlanT]) -> Solve[ProblemT, PlanT]:
    """The method, which does not wait to compile for a small problem. Under a time limit it does, to search enough."""

    @functools.wraps(solve)
    def quick(problem: ProblemT, options: Options[PlanT]) -> Outcome[PlanT]:
        try:
            with _allowing(math.prod(problem.shape) <= _MOST_PAIRS and not options.deadline.limited):
                return solve(problem, options)
        except _Unlike as error:
            say(f"Starting again with compiled kernels, since Python met {error.__cause__!r}.")
        with compiled_only():
            return solve(problem, options)

    return quick


def compiled_only() -> AbstractContextManager[None]:
    """For work that would take longer in Python than compiling does."""
    return _allowing(False)


@contextmanager
def _allowing(allowed: bool) -> Iterator[None]:
    before, _THREAD.allowed = _THREAD.allowed, allowed
    try:
        yield
    finally:
        _THREAD.allowed = before


def may_run() -> bool:
    return _THREAD.allowed and SPENT.seconds < _SECONDS


def run(function: Callable[..., object], *arguments: object) -> object:
    if not SPENT.seconds:
        say("The solvers are not compiled yet, so this small problem takes longer. `magnet compile` compiles them.")
    began = time.thread_time()
    with _BUILDING:
        plain = _plain(function)
    try:
        with np.errstate(all="ignore", over="raise"), randomness.lent_to(_THREAD.random):
            answer = plain(*map(_argument, arguments))
    except ArithmeticError as error:
        raise _Unlike from error
    finally:
        SPENT.seconds += max(time.thread_time() - began, 1e-6)
    return answer.item() if isinstance(answer, np.generic) else answer


def _argument(value: Any) -> object:
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_argument, value))
    if isinstance(value, np.ndarray) and value.dtype.names:
        return value.view(_with_attributes(value.dtype))
    return np.float64(value) if isinstance(value, float) else value


@functools.cache
def _with_attributes(dtype: np.dtype) -> np.dtype:
    """Kernels read and write a record's fields as attributes. NumPy's own records are several times slower at that."""

    def field(name: str) -> property:
        return property(operator.itemgetter(name), lambda record, value: record.__setitem__(name, value))

    return np.dtype((type("Record", (np.void,), {name: field(name) for name in dtype.names or ()}), dtype))


def _plain(value: Any) -> Any:
    """What an interpreted kernel sees in place of one of its module's names."""
    if value is np:
        return _NUMPY
    if value is by_reference:
        return lambda record: record
    if isinstance(value, ModuleType) and any(map(_is_compiled, vars(value).values())):
        return SimpleNamespace(**_plain_globals(vars(value)))
    if not _is_compiled(value):
        return value
    function = inspect.unwrap(value)
    return FunctionType(function.__code__, _plain_globals(function.__globals__), argdefs=function.__defaults__)


def _is_compiled(value: object) -> bool:
    return callable(value) and "callee" in getattr(inspect.unwrap(value), "__dict__", ())


def _plain_globals(names: dict[str, Any]) -> dict[str, Any]:
    if (module := names["__name__"]) not in _GLOBALS:
        _GLOBALS[module] = dict(names)
        _GLOBALS[module].update({name: _plain(value) for name, value in names.items()})
    return _GLOBALS[module]


def _from_libm(name: str) -> Callable[[float], np.float64]:
    """NumPy's own may differ in the last bit. Only it takes the arguments that give infinity or NaN."""
    exact, lenient = getattr(math, name), getattr(np, name)

    def function(number: float) -> np.float64:
        try:
            return np.float64(exact(number))
        except (ValueError, OverflowError):
            return np.float64(lenient(number))

    return function


class _Random:
    def __getattr__(self, name: str) -> object:
        return getattr(_THREAD.random, name)


_NUMPY = SimpleNamespace(
    **vars(np)
    | {name: _from_libm(name) for name in ("exp", "expm1", "log", "log1p")}
    | {"random": _Random(), "uint32": lambda number: int(number) % 2**32}
)
