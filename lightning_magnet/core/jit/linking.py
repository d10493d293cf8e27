"""Compiling a function that only kernels call: once for its types, and no further than its callers need.

Numba would compile it again for each integer constant, width of integer and kind of caller. It would also optimise it
and make its machine code, with all that it calls, although each kernel does that again for its own copy.
"""

from types import SimpleNamespace
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.typing import make_concrete_template


class Callee(CPUDispatcher):
    """A function that takes any narrow or constant integer from another as an int64."""

    def get_call_template(self: Any, args: Any, kws: Any) -> Any:
        parameters, args = self._compiler.fold_argument_types(args, kws)
        args = tuple(_widened(kind) for kind in args)
        self.compile(args)
        name = self.py_func.__name__
        return make_concrete_template(name, key=name, signatures=[self.overloads[args].signature]), parameters, args, {}


def _widened(kind: types.Type) -> types.Type:
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind != types.uint64 else kind


class _LinkedLibrary(JITCodeLibrary):
    """Code that is only ever copied into its callers."""

    @property
    def codegen(self) -> SimpleNamespace:
        """Numba would tell the machine code of its Python environment, but there is none to tell."""
        return SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_functions(self, module: Any) -> None:
        """Numba would also set up its passes for each function that is only declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        """Left to the kernel."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class ForLinking(Compiler):
    """Numba's pipeline, up to the optimiser."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state.library = _LinkedLibrary(self.state.targetctx.codegen(), "subroutine")
