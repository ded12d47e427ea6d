"""A run of float32 lanes that numba keeps in vector registers.

The compiler will not hold a block of sums in registers by itself, and BLAS spends more on
packing our small matrices than on multiplying them. LLVM maps these operations to whichever
vector instructions the processor has. Nothing here checks bounds.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, overload, register_model

TRIPLE, PROCESSOR, FEATURES = cpu_target.target_context.codegen().magic_tuple()


def has(feature: str) -> bool:
    return f"+{feature}" in FEATURES.split(",")


LANES = 32 if has("avx512f") else 16  # six runs of sums, and their operands, fit in the registers
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def intrinsic(definition: Any) -> Any:
    """Hides from type checkers that callers do not pass the first argument."""
    return extending.intrinsic(definition)


@njit(nogil=True, cache=True)
def aligned(size: int) -> np.ndarray:
    """Empty float32 memory. Lanes that straddle two cache lines take twice as long to load."""
    memory = np.empty(size + 16, np.float32)
    return memory[-np.intp(memory.ctypes.data) % 64 // 4 :][:size]


class _Lanes(types.Type):
    pass


_lanes = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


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
    """The lanes that start at a flat index of a contiguous float32 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(address(context, builder, array, _VECTOR, *arguments), align=4)

    return _lanes(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = address(context, builder, array, _VECTOR, *arguments[:2])
        builder.store(arguments[2], target, align=4)

    return types.void(array, types.intp, _lanes), emit


@intrinsic
def spread(typing: Any, array: Any, index: Any) -> Any:
    """The value at a flat index, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = builder.load(address(context, builder, array, ir.FloatType(), *arguments))
        return in_every_lane(builder, value, LANES)

    return _lanes(array, types.intp), emit


@intrinsic
def zeros(typing: Any) -> Any:
    return _lanes(), lambda *_: _VECTOR(None)


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, *arguments)

    return _lanes(_lanes, _lanes, _lanes), emit


@intrinsic
def larger(typing: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *pair), *pair)

    return _lanes(_lanes, _lanes), emit


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
            return getattr(builder, instruction)(*pair)

        return _lanes(_lanes, _lanes), emit

    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _lanes else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
