"""A run of numbers that numba keeps in vector registers.

The compiler will not hold a block of sums in registers by itself, and BLAS spends more on
packing our small matrices than on multiplying them. LLVM maps these operations to whichever
vector instructions the processor has. Nothing here checks bounds.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

TRIPLE, PROCESSOR, FEATURES = cpu_target.target_context.codegen().magic_tuple()


def has(feature: str) -> bool:
    return f"+{feature}" in FEATURES.split(",")


LANES = 32 if has("avx512f") else 16  # six runs of sums, and their operands, fit in the registers


def intrinsic(definition: Any) -> Any:
    """Hides from type checkers that callers do not pass the first argument."""
    return extending.intrinsic(definition)


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Zeroed memory. Lanes that straddle two cache lines take twice as long to load."""
    size, item = math.prod(shape), np.dtype(dtype).itemsize
    memory = np.zeros(size + 64 // item, dtype)
    return memory[-memory.ctypes.data % 64 // item :][:size].reshape(shape)


class Lanes(types.Type):
    """`LANES` numbers of one kind, which can be added, subtracted, and scaled if whole."""

    def __init__(self, number: Any) -> None:
        super().__init__(f"Lanes({number})")
        self.number = number

    @property
    def vector(self) -> Any:
        whole = isinstance(self.number, types.Integer)
        return ir.VectorType(ir.IntType(self.number.bitwidth) if whole else ir.FloatType(), LANES)


register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))
_FLOATS = Lanes(types.float32)


def address(context: Any, builder: Any, kind: Any, to: Any, array: Any, index: Any) -> Any:
    """A pointer to a value of type `to`, at a flat index of a contiguous array."""
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(first, to.as_pointer())


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """One of LLVM's own functions, whose answer is of type `result`."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def in_every_lane(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The lanes that start at a flat index of a contiguous array."""
    lanes = Lanes(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(address(context, builder, array, lanes.vector, *arguments), align=1)

    return lanes(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = address(context, builder, array, lanes.vector, *arguments[:2])
        builder.store(arguments[2], target, align=1)

    return types.void(array, types.intp, Lanes(array.dtype)), emit


@intrinsic
def spread(typing: Any, array: Any, index: Any) -> Any:
    """The float at a flat index, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(address(context, builder, array, ir.FloatType(), *arguments))
        return in_every_lane(builder, value, LANES)

    return _FLOATS(array, types.intp), emit


@intrinsic
def zeros(typing: Any) -> Any:
    return _FLOATS(), lambda *_: _FLOATS.vector(None)


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS.vector, *arguments)

    return _FLOATS(_FLOATS, _FLOATS, _FLOATS), emit


@intrinsic
def larger(typing: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        compare = builder.fcmp_ordered if a == _FLOATS else builder.icmp_signed
        return builder.select(compare(">", *pair), *pair)

    return a(a, a), emit


def _define(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def typed(context: Any) -> Any:
        return lambda a, b: a if isinstance(a, Lanes) and a == b else None

    @lower_builtin(operation, Lanes, Lanes)
    def emit(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        return getattr(builder, "f" * (signature.return_type == _FLOATS) + instruction)(*pair)


_define(operator.add, "add")
_define(operator.sub, "sub")


@type_callable(operator.mul)
def _type_multiple(context: Any) -> Any:
    return lambda a, b: b if isinstance(a, types.Integer) and isinstance(b, Lanes) else None


@lower_builtin(operator.mul, types.Integer, Lanes)
def _multiple(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
    factor = builder.trunc(pair[0], pair[1].type.element)
    return builder.mul(in_every_lane(builder, factor, LANES), pair[1])
