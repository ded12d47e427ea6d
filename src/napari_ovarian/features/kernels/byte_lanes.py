"""A run of int32 sums in vector registers, to which products of bytes are added four at a time.

Most processors have one instruction for this, four times as fast as multiplying floats, but LLVM
does not find it by itself. Codes stop at 127, so that every one of these instructions gives the
exact sum, whether it takes them as signed or would saturate. Nothing here checks bounds.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import binding, ir
from numba import types

from napari_ovarian.features.kernels.simd import (
    FEATURES,
    LANES,
    PROCESSOR,
    TRIPLE,
    Lanes,
    address,
    call,
    has,
    in_every_lane,
    intrinsic,
)

LARGEST_CODE = 127


def _integers(bits: int, count: int) -> Any:
    return ir.VectorType(ir.IntType(bits), count)


def _pick(builder: Any, first: Any, second: Any, lanes: range) -> Any:
    return builder.shuffle_vector(first, second, _integers(32, len(lanes))(list(lanes)))


def _vnni(kind: str, builder: Any, sums: Any, codes: Any, weights: Any) -> Any:
    name = f"llvm.x86.avx512.vpdp{kind}.{32 * sums.type.count}"
    words = (builder.bitcast(part, sums.type) for part in (codes, weights))
    return call(builder, name, sums.type, sums, *words)


def _shorts(builder: Any, sums: Any, codes: Any, weights: Any) -> Any:
    name = {4: "sse2.pmadd.wd", 8: "avx2.pmadd.wd", 16: "avx512.pmaddw.d.512"}[sums.type.count]
    return builder.add(sums, call(builder, f"llvm.x86.{name}", sums.type, codes, weights))


def _in_pairs(name: str, builder: Any, sums: Any, codes: Any, weights: Any) -> Any:
    shorts = _integers(16, 2 * sums.type.count)
    pairs = call(builder, f"llvm.x86.{name}", shorts, codes, weights)
    return _shorts(builder, sums, pairs, shorts(1))


def _arm(builder: Any, sums: Any, codes: Any, weights: Any) -> Any:
    return call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, codes, weights)


def _portable(builder: Any, sums: Any, codes: Any, weights: Any) -> Any:
    shorts = _integers(16, codes.type.count)
    products = builder.mul(builder.sext(codes, shorts), builder.sext(weights, shorts))
    for bits in 16, 32:
        count = products.type.count
        halves = [_pick(builder, products, products, range(k, count, 2)) for k in (0, 1)]
        products = builder.add(*(builder.sext(h, _integers(bits, count // 2)) for h in halves))
    return builder.add(sums, products)


_PROBE = """
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
define i32 @probe(<16 x i8> %bytes) {
  %wide = sext <16 x i8> %bytes to <16 x i32>
  %squares = mul <16 x i32> %wide, %wide
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %squares)
  ret i32 %sum
}"""


def _has_arm_dot_product() -> bool:
    """LLVM knows from the processor's name, but does not list it among the features."""
    if not TRIPLE.startswith(("aarch64", "arm64")):
        return False
    machine = binding.Target.from_triple(TRIPLE).create_target_machine(PROCESSOR, FEATURES)
    return "sdot" in machine.emit_assembly(binding.parse_assembly(_PROBE))


_VNNI = partial(_vnni, "busd"), partial(_vnni, "wssd")
# Each has the sums in a register, and the ways to add products of bytes and of 16-bit numbers.
_CHOICES: list[tuple[bool, str, int, Callable[..., Any], Callable[..., Any] | None]] = [
    (has("avx512vnni"), "AVX-512 VNNI", 16, *_VNNI),
    (has("avx512bw"), "AVX-512", 16, partial(_in_pairs, "avx512.pmaddubs.w.512"), _shorts),
    (has("avxvnni"), "AVX-VNNI", 8, *_VNNI),
    (has("avx2"), "AVX2", 8, partial(_in_pairs, "avx2.pmadd.ub.sw"), _shorts),
    (has("ssse3"), "SSSE3", 4, partial(_in_pairs, "ssse3.pmadd.ub.sw.128"), _shorts),
    (_has_arm_dot_product(), "Arm dot product", 4, _arm, None),
    (True, "portable", 4, _portable, None),
]
INSTRUCTIONS, _WIDTH, _of_bytes, _of_shorts = next(one[1:] for one in _CHOICES if one[0])
SUMS, _FLOATS = Lanes(types.int32), Lanes(types.float32).vector


@intrinsic
def no_sums(typing: Any) -> Any:
    return SUMS(), lambda *_: SUMS.vector(None)


def _accumulation(add: Callable[..., Any]) -> Any:
    """An intrinsic that adds to each lane's sum the products of 32 bits of codes and of weights.

    The codes are the same in every lane. Both are found by a flat index.
    """

    @intrinsic
    def accumulate(typing: Any, sums: Any, codes: Any, at: Any, filters: Any, start: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            word = address(context, builder, codes, ir.IntType(32), *arguments[1:3])
            bits = filters.dtype.bitwidth
            register = _integers(bits, 32 * _WIDTH // bits)
            words = in_every_lane(builder, builder.load(word, align=1), _WIDTH)
            first, parts = address(context, builder, filters, register, *arguments[3:]), []
            for k in range(LANES // _WIDTH):
                weights = builder.load(builder.gep(first, [ir.IntType(32)(k)]), align=1)
                part = _pick(
                    builder, arguments[0], arguments[0], range(k * _WIDTH, (k + 1) * _WIDTH)
                )
                parts.append(add(builder, part, builder.bitcast(words, register), weights))
            while parts[1:]:
                both, pairs = range(2 * parts[0].type.count), range(0, len(parts), 2)
                parts = [_pick(builder, parts[k], parts[k + 1], both) for k in pairs]
            return parts[0]

        return SUMS(SUMS, codes, types.intp, filters, types.intp), emit

    return accumulate


add_products = _accumulation(_of_bytes)  # of four uint8 codes and four int8 weights
add_pairs: Any = _accumulation(_of_shorts) if _of_shorts else None  # of two int16 and two int16


@intrinsic
def store_codes(typing: Any, codes: Any, at: Any, sums: Any, shrinkage: Any, start: Any) -> Any:
    """The nearest codes to sums × gains − thresholds. `shrinkage` holds a run of each."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = address(context, builder, shrinkage, _FLOATS, *arguments[3:])
        gains, thresholds = (
            builder.load(builder.gep(first, [ir.IntType(32)(k)]), align=4) for k in (0, 1)
        )
        values = builder.fsub(
            builder.fmul(builder.sitofp(arguments[2], _FLOATS), gains), thresholds
        )
        for test, limit in (">", _FLOATS(0.0)), ("<", _FLOATS(float(LARGEST_CODE))):
            values = builder.select(builder.fcmp_ordered(test, values, limit), values, limit)
        whole = builder.fptosi(builder.fadd(values, _FLOATS(0.5)), SUMS.vector)
        small = builder.trunc(whole, _integers(8, LANES))
        builder.store(small, address(context, builder, codes, small.type, *arguments[:2]), align=1)

    return types.void(codes, types.intp, SUMS, shrinkage, types.intp), emit
