"""Matrix products of floats."""

import numpy as np

from loomtile_onnx.node import Node, origin_of, translates
from loomtile_onnx.spelling import axis, call, lit, operand, option, pipe
from loomtile_onnx.values import Value

TRANSPOSE = call("transpose")


def transposed(node: Node, matrix: Value) -> str:
    """The code of a matrix's transpose. A constant, quantised or not, is stored transposed."""
    if matrix.data is not None:
        return node.code_of(Value.constant(f"{matrix.name}.transposed", matrix.data.T))
    origin = origin_of(matrix)
    if (
        not origin
        or origin.kind != "DequantizeLinear"
        or origin[0].data is None
        or origin.attribute("block_size", 0)
    ):
        return pipe(node.code_of(matrix), TRANSPOSE)
    zero = origin.optional(2)
    along = "" if origin[1].size == 1 else axis(1 - origin.attribute("axis", 1) % 2)
    return pipe(
        transposed(node, origin[0]),
        call(
            "dequantize",
            origin.code(1),
            origin.code(2) if zero and not zero.is_zero() else lit(0),
            along,
        ),
    )


def times(node: Node, b: Value, *, is_transposed: bool = False) -> str:
    if b.rank == 2 and b.size and b.dtype == np.float32:
        return call("linear", node.code_of(b) if is_transposed else transposed(node, b))
    return call("matmul", transposed(node, b) if is_transposed else node.code_of(b))


@translates("MatMul")
def matmul(node: Node) -> str:
    return pipe(node.code(0), times(node, node[1]))


@translates("Gemm")
def gemm(node: Node) -> str:
    def scaled(code: str, name: str) -> str:
        factor = node.attribute(name, 1.0)
        return code if factor == 1 else f"{operand(code)} * {lit(factor)}"

    node.ignore("beta")
    rank = node[0].rank  # which is 2 before opset 29
    swap = (
        TRANSPOSE
        if rank == 2
        else call("transpose", option("perm", [*range(rank - 2), rank - 1, rank - 2]))
    )
    a = pipe(node.floats(), swap if node.attribute("transA", 0) and rank > 1 else "")
    product = scaled(
        pipe(a, times(node, node[1], is_transposed=node.attribute("transB", 0))), "alpha"
    )
    c, result = node.optional(2), node.results[0]
    if not c or node.attribute("beta", 1.0) == 0:
        return product
    addend = scaled(node.code(2), "beta")
    if rank == 2 and result and c.shape == result.shape[1:]:
        return pipe(product, call("bias_add", addend))
    return f"{node.line('product', product)} + {addend}"
