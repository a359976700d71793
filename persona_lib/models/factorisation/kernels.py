"""The solver's inner loops, and the vector type that they are written in.

Left to itself, the compiler vectorises a loop over k factors well for some k and badly for others. So rows
are padded to a multiple of 16 floats and held in a `Vector`, which lives in SIMD registers. A kernel learns
the row length from the *type* of its `width` argument, a tuple with an entry per 16 floats, and is compiled
once for each. All of this stays in one file because numba's cache misses edits to another.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import models, register_model

from persona_lib.threads import kernel

LANES = 16
Width = tuple[int, ...]
Csr = tuple[np.ndarray, np.ndarray, np.ndarray]  # indptr, indices and values
GATHER, SCATTER, BOTH = range(3)  # M V, Mᵀ V and MᵀM V

_LOOKAHEAD = 12
_SETTLED = 1e-12
_FAST = ("contract", "reassoc", "nsz")
_CHUNK = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)

intrinsic: Any = extending.intrinsic  # its stubs miss that callers leave out the first argument


class Vector(types.Type):
    """A row of factors as one value."""

    def __init__(self, chunks: int) -> None:
        self.chunks = chunks
        super().__init__(f"Vector({chunks})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.ArrayType(_CHUNK, vector.chunks))


def _operation(result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """What numba asks of an intrinsic, from `emit(builder, *values)`. Arrays arrive as pointers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        values = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(arguments, values, strict=True)
        ]
        return emit(builder, *values)

    return result(*arguments), generate


def _addresses(builder: Any, data: Any, row: Any, chunks: int) -> list[Any]:
    first = builder.gep(builder.bitcast(data, _CHUNK.as_pointer()), [builder.mul(row, row.type(chunks))])
    return [builder.gep(first, [_INT(chunk)]) for chunk in range(chunks)]


@intrinsic
def load(_: Any, matrix: Any, row: Any, width: Any) -> Any:
    """`matrix[row]`."""

    def emit(builder: Any, data: Any, index: Any, _: Any) -> Any:
        addresses = _addresses(builder, data, index, len(width))
        return cgutils.pack_array(builder, [builder.load(address, align=4) for address in addresses])

    return _operation(Vector(len(width)), (matrix, types.intp, width), emit)


@intrinsic
def store(_: Any, matrix: Any, row: Any, vector: Any) -> Any:
    """`matrix[row] = vector`."""

    def emit(builder: Any, data: Any, index: Any, value: Any) -> None:
        for chunk, address in enumerate(_addresses(builder, data, index, vector.chunks)):
            builder.store(builder.extract_value(value, chunk), address, align=4)

    return _operation(types.void, (matrix, types.intp, vector), emit)


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, width: Any) -> Any:
    """Start bringing `matrix[row]` into the cache."""

    def emit(builder: Any, data: Any, index: Any, _: Any) -> None:
        shape = ir.FunctionType(ir.VoidType(), [_CHUNK.as_pointer(), _INT, _INT, _INT])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for address in _addresses(builder, data, index, len(width)):
            builder.call(hint, [address, _INT(0), _INT(3), _INT(1)])  # for reading, all cache levels, data

    return _operation(types.void, (matrix, types.intp, width), emit)


@intrinsic
def zero(_: Any, width: Any) -> Any:
    """A row of zeros."""
    return _operation(Vector(len(width)), (width,), lambda *_: ir.ArrayType(_CHUNK, len(width))(None))


@intrinsic
def plus(_: Any, base: Any, scale: Any, vector: Any) -> Any:
    """`base + scale * vector`."""

    def emit(builder: Any, left: Any, factor: Any, right: Any) -> Any:
        lane = builder.insert_element(_CHUNK(None), factor, _INT(0))
        factors = builder.shuffle_vector(lane, lane, ir.VectorType(_INT, LANES)(None))
        pairs = zip(cgutils.unpack_tuple(builder, left), cgutils.unpack_tuple(builder, right), strict=True)
        sums = [builder.fadd(a, builder.fmul(factors, b, flags=_FAST), flags=_FAST) for a, b in pairs]
        return cgutils.pack_array(builder, sums)

    return _operation(base, (base, types.float32, vector), emit)


@intrinsic
def dot(_: Any, first: Any, second: Any) -> Any:
    """`first @ second`."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        total = _CHUNK(None)
        for a, b in zip(
            cgutils.unpack_tuple(builder, left), cgutils.unpack_tuple(builder, right), strict=True
        ):
            total = builder.fadd(total, builder.fmul(a, b, flags=_FAST), flags=_FAST)
        shape = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _CHUNK])
        reduce = cgutils.get_or_insert_function(builder.module, shape, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(reduce, [ir.FloatType()(0), total], fastmath=_FAST)

    return _operation(types.float32, (first, second), emit)


@njit(inline="always")
def _weighted_sum(matrix: Csr, row: int, vectors: np.ndarray, width: Width) -> Any:
    """Row `row` of `matrix @ vectors`."""
    indptr, indices, values = matrix
    total = zero(width)
    for entry in range(indptr[row], indptr[row + 1]):
        total = plus(total, values[entry], load(vectors, indices[entry], width))
    return total


@kernel
def solve_rows(
    own: np.ndarray,
    other: np.ndarray,
    likes: Csr,
    attributes: Csr,
    prior: np.ndarray,
    rows: tuple[int, int],
    steps: int,
    relaxation: float,
    width: Width,
) -> None:
    """Eqs. 4 and 5 in the whitened basis, by conjugate gradients from the current value of each row.

    With w = c − 1 as the values of `likes`, a row z of `own` solves, over its liked rows q of `other`,
    (I + Σ w q qᵀ) z = Σ (1 + w) q + (attributes @ prior)[row].
    """
    indptr, indices, weights = likes
    one, last = np.float32(1), np.uint64(max(len(indices) - 1, 0))
    for row in range(*rows):
        entries = range(indptr[row], indptr[row + 1])
        z = load(own, row, width)
        residual = plus(_weighted_sum(attributes, row, prior, width), -one, z)
        for entry in entries:
            prefetch(other, indices[min(np.uint64(entry + _LOOKAHEAD), last)], width)
            q = load(other, indices[entry], width)
            residual = plus(residual, one + weights[entry] * (one - dot(q, z)), q)
        direction, error, change = residual, dot(residual, residual), zero(width)
        settled = max(_SETTLED * error, 1e-30)
        for _ in range(steps):
            if error <= settled:
                break
            product = direction
            for entry in entries:
                q = load(other, indices[entry], width)
                product = plus(product, weights[entry] * dot(q, direction), q)
            length = error / dot(direction, product)
            change, residual = plus(change, length, direction), plus(residual, -length, product)
            previous, error = error, dot(residual, residual)
            direction = plus(residual, error / previous, direction)
        store(own, row, plus(z, relaxation, change))


@kernel
def multiply(
    totals: np.ndarray, matrix: Csr, vectors: np.ndarray, how: int, rows: tuple[int, int], width: Width
) -> None:
    """Add these rows' part of a product with `vectors` to `totals`."""
    indptr, indices, values = matrix
    last = np.uint64(max(len(indices) - 1, 0))
    for row in range(*rows):
        entries = range(indptr[row], indptr[row + 1])
        vector = load(vectors, row, width) if how == SCATTER else zero(width)
        if how != SCATTER:
            for entry in entries:
                prefetch(vectors, indices[min(np.uint64(entry + _LOOKAHEAD), last)], width)
                vector = plus(vector, values[entry], load(vectors, indices[entry], width))
        if how == GATHER:
            store(totals, row, vector)
            continue
        for entry in entries:
            prefetch(totals, indices[min(np.uint64(entry + _LOOKAHEAD), last)], width)
            store(totals, indices[entry], plus(load(totals, indices[entry], width), values[entry], vector))
