"""Named tuples of one type, in a list from which a kernel takes each by reference.

A `numba.typed.List` would copy each one that is read, and its methods take longer to compile than most kernels.
"""

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, cast

import numpy as np
from llvmlite import ir
from numba import typeof, types
from numba._dispatcher import compute_fingerprint
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager, models
from numba.core.registry import cpu_target
from numba.core.typing import Signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import NativeValue, lower_builtin, register_model, unbox

from lightning_magnet.core.jit.references import Record, Reference


class _ListType(types.Type):
    def __init__(self, target: types.NamedTuple) -> None:
        self.target = target
        super().__init__(f"references({target})")

    @property
    def mangling_args(self) -> tuple[str, tuple[types.Type, ...]]:
        return "references", (self.target,)


class References(Generic[Record]):
    """Only kernels can index it. `store` is the one that does `references[at] = record`."""

    _kinds: ClassVar[dict[bytes, tuple[_ListType, int]]] = {}  # with a record's bytes, as `typeof` takes a millisecond

    def __init__(self, records: Sequence[Record], store: Callable[["References[Record]", int, Record], None]) -> None:
        fingerprint = compute_fingerprint(cast(Any, records[0]))
        if fingerprint not in self._kinds:
            target, context = typeof(records[0]), cpu_target.target_context
            self._kinds[fingerprint] = _ListType(target), context.get_abi_sizeof(context.get_data_type(target))
        self._numba_type_, size = self._kinds[fingerprint]
        self._records = tuple(records)  # which keeps their arrays alive
        self._memory = np.empty(len(records) * size, np.uint8)
        self.address = self._memory.ctypes.data
        for at, record in enumerate(records):
            store(self, at, record)

    if TYPE_CHECKING:

        def __getitem__(self, at: int) -> Record: ...

        def __setitem__(self, at: int, record: Record) -> None: ...


@register_model(_ListType)
class _ListModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, kind: _ListType) -> None:
        super().__init__(manager, kind, manager[kind.target].get_data_type().as_pointer())


@unbox(_ListType)
def _unbox(kind: _ListType, references: ir.Value, boxing: Any) -> NativeValue:
    address = boxing.pyapi.object_getattr_string(references, "address")
    pointer = boxing.pyapi.long_as_voidptr(address)
    boxing.pyapi.decref(address)
    return NativeValue(boxing.builder.bitcast(pointer, boxing.context.get_value_type(kind)))


@infer_global(operator.getitem)
class _Get(AbstractTemplate):
    def generic(self, args: tuple[types.Type, ...], kws: object) -> Signature | None:
        return Reference(args[0].target)(args[0], types.intp) if isinstance(args[0], _ListType) else None


@infer_global(operator.setitem)
class _Set(AbstractTemplate):
    def generic(self, args: tuple[types.Type, ...], kws: object) -> Signature | None:
        return types.none(args[0], types.intp, args[0].target) if isinstance(args[0], _ListType) else None


@lower_builtin(operator.getitem, _ListType, types.intp)
def _get(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]) -> ir.Value:
    return builder.gep(values[0], [values[1]], inbounds=True)


@lower_builtin(operator.setitem, _ListType, types.intp, types.NamedTuple)
def _set(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]) -> ir.Value:
    record = context.data_model_manager[signature.args[2]].as_data(builder, values[2])
    builder.store(record, _get(context, builder, signature, values))
    return context.get_dummy_value()
