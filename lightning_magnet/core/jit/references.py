"""Passing a named tuple of arrays between compiled functions as one pointer.

Numba passes such a tuple as the seven numbers of each of its arrays, which for a problem is hundreds at every call.
Writing out and optimising those calls was most of the time that compiling took.
"""

from collections.abc import Callable
from typing import Protocol, TypeVar, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager, models
from numba.core.imputils import lower_getattr_generic
from numba.core.typing import Context, Signature
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, register_model

Record = TypeVar("Record", bound=tuple[object, ...])
_NamedTuple = types.NamedTuple | types.NamedUniTuple
_Lowering = Callable[[BaseContext, ir.IRBuilder, Signature, list[ir.Value]], ir.Value]


class Reference(types.Type):
    def __init__(self, target: _NamedTuple) -> None:
        self.target = target
        super().__init__(f"reference({target})")

    @property
    def mangling_args(self) -> tuple[str, tuple[types.Type, ...]]:
        return "reference", (self.target,)

    def field(self, name: str) -> types.Type:
        """A field that holds arrays itself is given by reference too."""
        kind = self.target.types[self.target.fields.index(name)]
        if isinstance(kind, _NamedTuple) and any(isinstance(part, types.Array) for part in kind.types):
            return Reference(kind)
        return kind


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, kind: Reference) -> None:
        super().__init__(manager, kind, manager[kind.target].get_data_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> types.Type | None:  # type: ignore[override]
        return kind.field(name) if name in kind.target.fields else None


@lower_getattr_generic(Reference)
def _read_field(context: BaseContext, builder: ir.IRBuilder, kind: Reference, pointer: ir.Value, name: str) -> ir.Value:
    address = cgutils.gep_inbounds(builder, pointer, 0, kind.target.fields.index(name))
    if isinstance(kind.field(name), Reference):
        return address
    return context.data_model_manager[kind.field(name)].load_from_data_pointer(builder, address)


@intrinsic
def _by_reference(typing: Context, kind: _NamedTuple | Reference) -> tuple[Signature, _Lowering]:
    def store(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]) -> ir.Value:
        if isinstance(kind, Reference):
            return values[0]
        return cgutils.alloca_once_value(builder, context.data_model_manager[kind].as_data(builder, values[0]))

    return (kind if isinstance(kind, Reference) else Reference(kind))(kind), store


class _ByReference(Protocol):
    def __call__(self, record: Record) -> Record:
        """In a kernel: the same fields behind a pointer, which is valid until that kernel returns."""


# It must not be wrapped in an overload that Numba inlines: that pass takes writes through the pointer for dead code.
by_reference = cast(_ByReference, _by_reference)
