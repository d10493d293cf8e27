"""What happens when Python calls a kernel that is not loaded: it is loaded, interpreted or compiled."""

import functools
import importlib
import multiprocessing
import threading
from collections.abc import Callable
from typing import ClassVar

from numba.core.compiler_lock import global_compiler_lock

from lightning_magnet.core import clock
from lightning_magnet.core.errors import InputError
from lightning_magnet.core.jit import interpreter, workers
from lightning_magnet.core.jit.cache import Files, KernelCache, Signature
from lightning_magnet.core.jit.linking import Callee
from lightning_magnet.core.processes import available_cores
from lightning_magnet.core.terminal import say

_ONE_LAUNCH = threading.Lock()


def _compile_its_package(kernel: "Kernel", signature: Signature) -> None:
    if package := workers.package_of(kernel.__module__):
        with clock.loading(), _ONE_LAUNCH:
            if kernel.files and available_cores() > 1 and _is_main_process():
                _try_workers(package)
    if not kernel.is_cached(signature) and _is_main_process():  # workers would each repeat it
        _announce(is_kept=kernel.files is not None)


class Kernel(Callee):
    """A function that is compiled for the types of its arguments. Once it is loaded, no code of this class runs.

    Attributes:
        files: Its cache. None where no folder can be written to, and each process then compiles for itself.
    """

    defined: ClassVar[list["Kernel"]] = []
    before_compiling: ClassVar[Callable[["Kernel", Signature], None]] = staticmethod(_compile_its_package)

    def __init__(self, function: Callable[..., object], settings: dict[str, object]) -> None:
        super().__init__(function, targetoptions=settings)
        self.files: Files | None
        try:
            self._cache = KernelCache(function, settings)
            self.files = self._cache.files
        except RuntimeError:
            self.files = None
        self.defined.append(self)

    def is_cached(self, signature: Signature) -> bool:
        return self.files is not None and self.files.path(signature).exists()

    def _compile_for_args(self, *arguments: object) -> object:
        """Numba calls this where no loaded version fits, and then calls what it returns."""
        signature = tuple(self.typeof_pyval(argument) for argument in arguments)
        if not (signature in self.overloads or self.is_cached(signature)):
            if interpreter.may_run():
                return functools.partial(interpreter.run, self.py_func)
            Kernel.before_compiling(self, signature)
        return self.load(signature)

    def load(self, signature: Signature) -> object:
        """From the cache, or else by compiling. Waiting for someone else's use of the compiler is on the clock."""
        with global_compiler_lock, clock.loading():
            return self.compile(signature)


def compile_solvers() -> None:
    """Compile every kernel that is not cached yet, on all cores, so that no later solve, fleet or training waits."""
    workers.missing(workers.packages())
    if any(kernel.files is None for kernel in Kernel.defined):
        raise InputError("kernels cannot be kept anywhere. Set NUMBA_CACHE_DIR to a writable folder.")
    workers.compile_packages(workers.packages())


@functools.cache
def load_kernels(*packages: str) -> None:
    """Have all the kernels of these packages in memory, so that no later call compiles or loads one."""
    with clock.loading(), _ONE_LAUNCH:
        if workers.missing(packages) and available_cores() > 1 and _is_main_process():
            _try_workers(*packages)
    kernels = [kernel for kernel in Kernel.defined if workers.package_of(kernel.__module__) in packages]
    for kernel in kernels:
        for signature in kernel.files.signatures() if kernel.files else ():
            kernel.load(signature)
    for package in {workers.package_of(kernel.__module__) for kernel in kernels if not kernel.overloads}:
        for exercise in importlib.import_module(f"{package}.exercises").EXERCISES:
            exercise()


@functools.cache
def _try_workers(*packages: str) -> None:
    try:
        workers.compile_packages(packages, available_cores())
    except (workers.CompileFailed, OSError) as error:
        say(f"This process compiles for itself, since others could not: {error}")


def _is_main_process() -> bool:
    return multiprocessing.parent_process() is None


@functools.cache
def _announce(is_kept: bool) -> None:
    if is_kept:
        say("Compiling the kernels that this needs. They are kept for later, and `magnet compile` does all at once.")
    else:
        say("Compiling the kernels that this needs. To keep them, set NUMBA_CACHE_DIR to a writable folder.")
