"""Eight bits, in the QLinear form and the quantise/dequantise form."""

from dataclasses import replace

import numpy as np

from loomtile_onnx.errors import require
from loomtile_onnx.extents import may_equal
from loomtile_onnx.node import Node, origin_of, translates
from loomtile_onnx.operators import windows
from loomtile_onnx.operators.products import transposed
from loomtile_onnx.spelling import axis, call, element, lit, operand, option, pipe
from loomtile_onnx.values import Value

# The most terms that a sum with zero points may have. loomtile refuses more, as they could
# overflow.
MOST_TERMS = 33025
# Each element of these operators' results is one of their data's, which rounding would not change.
PICKING = """Concat DepthToSpace Flatten MaxPool Reshape Slice SpaceToDepth Split Squeeze Transpose
Unsqueeze""".split()  # noqa: SIM905


def zero_point(node: Node, place: int) -> str:
    zero = node.optional(place)
    return node.code(place) if zero and not zero.is_zero() else lit(0)


def scale(node: Node, place: int) -> str:
    data = node[place].data
    require(
        data is None or (np.isfinite(data) & (data != 0)).all(),
        f"its scale {node[place].name!a} is zero or not finite",
    )
    return node.floats(place)


def quantizer(node: Node) -> str:
    result = node.results[0]
    require(
        result and result.dtype.kind in "iu" and result.dtype.itemsize <= 2,
        "only integers of 8 and 16 bits are imported",
    )
    return f"quantize<{element(result.dtype)}>" if result else ""


def byte_steps(node: Node) -> tuple[float, int, str] | None:
    """The scale, zero point and type of a QuantizeLinear's or DequantizeLinear's bytes.

    None unless they are constant, the same for all elements, and keep the order of values.
    """
    held = node[0] if node.kind == "DequantizeLinear" else node.results[0]
    given = node.optional(2)
    scales, zeros = node[1].data, given.data if given else np.zeros(1)
    if scales is None or zeros is None or scales.size != 1 or zeros.size != 1 or scales.ndim > 1:
        return None
    if not held or held.dtype not in (np.uint8, np.int8) or not 1e-30 < scales.item() < 1e30:
        return None
    return scales.item(), int(zeros.item()), held.dtype.name


def picked_operands(node: Node) -> list[Value]:
    return list(filter(None, node.operands)) if node.kind == "Concat" else [node[0]]


def holds_bytes(value: Value) -> bool:
    """Whether all its elements were only moved or picked since they were dequantised."""
    origin = origin_of(value)
    if origin and origin.kind in PICKING:
        return all(map(holds_bytes, picked_operands(origin)))
    return bool(origin and origin.kind == "DequantizeLinear" and byte_steps(origin))


def in_bytes(node: Node, value: Value) -> Value:
    """Quantises a value that `holds_bytes` as `node` does, but before its elements are moved."""
    origin = origin_of(value)
    assert origin
    if origin.kind == "DequantizeLinear":
        if byte_steps(origin) == byte_steps(node):
            return origin[0]
        # It forgets the origin, or this would start again.
        plain = Value(value.name, value.dtype, value.shape, code=value.code, inputs=value.inputs)
        return node.step("part", node.kind, plain, *node.operands[1:], **node.attributes)
    picked = [in_bytes(node, each) for each in picked_operands(origin)]
    operands = [*picked, *origin.operands[len(picked) :]]
    results = node.translate(replace(origin, operands=operands, has_sole_use_of_input=False))
    (result,) = filter(None, [results[origin.outputs.index(value.name)]])
    return result


@translates("QuantizeLinear", "DequantizeLinear")
def scaling(node: Node) -> str:
    node.ignore("output_dtype", "saturate")
    block, along = node.attribute("block_size", 0), node.attribute("axis", 1)
    x, scales = node[0], node[1]
    is_one = scales.size == 1 and scales.rank <= 1
    require(
        is_one or block or (scales.rank == 1 and may_equal(scales.shape[0], x.shape[along])),
        "its scales do not fit its axis",
    )
    options = [] if is_one else [axis(along, 1), option("block_size", [block]) if block else ""]
    if node.kind == "DequantizeLinear":
        return pipe(node.code(0), call("dequantize", scale(node, 1), zero_point(node, 2), *options))
    if byte_steps(node) and holds_bytes(x):
        return node.code_of(in_bytes(node, x))
    return pipe(
        node.code(0),
        "" if x.dtype == np.float32 else call("cast<float>"),
        call(quantizer(node), scale(node, 1), zero_point(node, 2), *options),
    )


@translates("DynamicQuantizeLinear")
def dynamic_scaling(node: Node) -> list[str]:
    """The scale is 1/255 of the range of the input and zero, or 1 for an empty range.

    That is what onnxruntime does.
    """
    x = node.floats()
    above, below = (
        node.line(label, pipe(each, call("reduce_max", "lt::keep_dims<false>"), call("relu")))
        for label, each in (("above", x), ("below", f"-{x}"))
    )
    step = node.line("step", f"({above} + {below}) / {lit(np.float32(255))}")
    scale_ = node.line("scale", call("where", call("cast<bool>", step), step, lit(1)))
    # Divide explicitly: after integer sums, `quantize` would multiply by the scale's reciprocal,
    # which rounds differently.
    to_bytes = "quantize<lt::u8>"
    zero = node.line("zero", pipe(f"{below} / {scale_}", call(to_bytes, lit(1), lit(0))))
    return [pipe(f"{x} / {scale_}", call(to_bytes, lit(1), zero)), scale_, zero]


def integer_product(
    node: Node, function: str, weights: str, places: tuple[int, int, int], *options: str
) -> str:
    """`places` has the operand indices of the weights and of the two zero points."""
    zeros = [
        node.optional(place) or Value.constant("zero", np.zeros((), node[of].dtype))
        for of, place in ((0, places[1]), (places[0], places[2]))
    ]
    require(
        zeros[0].size == 1 and zeros[0].rank <= 1 and zeros[1].rank <= 1,
        "its input has several zero points",
    )
    if all(each.is_zero() for each in zeros):
        return call(function, weights, *options)
    return call(f"{function}_integer", weights, *map(node.code_of, zeros), *options)


def integer_conv(node: Node, places: tuple[int, int, int], *epilogue: str) -> str:
    window, weights = windows.Window.of(node, places[0]), node[places[0]]
    require(len(window.sizes) < 3, "it has 3 spatial axes, and only 1 and 2 are imported")
    windows.gives_image(node, weights.shape[0], window.counts(node[0].shape[2:]))
    groups = windows.groups(node, places[0])
    require(
        (weights.size or 0) // node.static_extent(places[0], 0) <= MOST_TERMS,
        "its sums could overflow int32",
    )
    to_row, from_row = (
        call(name, axis(2)) if len(window.sizes) == 1 else "" for name in ("unsqueeze", "squeeze")
    )
    options = (window.of_one_row() if to_row else window).options()
    return pipe(
        node.code(0),
        to_row,
        integer_product(
            node, "conv2d", pipe(node.code_of(weights), to_row), places, *options, groups
        ),
        *epilogue,
        from_row,
    )


def along_rows(node: Node, place: int) -> str:
    """A vector that goes with the first operand of a product has a value for each row."""
    value = node[place]
    return pipe(
        node.code(place), call("unsqueeze", axis(1)) if value.rank == 1 and value.size != 1 else ""
    )


def is_linear(node: Node, places: tuple[int, int, int]) -> bool:
    b, a_zero, b_zero = map(node.optional, places)
    return bool(
        b
        and b.rank == 2
        and b.size
        and node.static_extent(places[0], 0) <= MOST_TERMS
        and (not a_zero or (a_zero.size == 1 and a_zero.rank <= 1))
        and (not b_zero or b_zero.rank <= 1)
    )


def integer_matmul(node: Node, places: tuple[int, int, int]) -> str:
    if is_linear(node, places):
        return pipe(
            node.code(0), integer_product(node, "linear", transposed(node, node[places[0]]), places)
        )

    def centred(values: str, zero: str) -> str:
        return " - ".join(f"lt::cast<lt::i32>({code})" for code in (values, zero) if code)

    a = centred(node.code(0), along_rows(node, places[1]) if node.optional(places[1]) else "")
    return call(
        "matmul",
        a,
        centred(node.code(places[0]), node.code(places[2]) if node.optional(places[2]) else ""),
    )


def multiplier(node: Node) -> str:
    """The factor that rescales a QLinear operator's integer sums, rounded as in onnxruntime."""
    codes = [scale(node, place) for place in (1, 4, 6)]
    x, w, y = (node[place].data for place in (1, 4, 6))
    if x is None or w is None or y is None or x.size > 1:
        return f"{operand(along_rows(node, 1))} * {codes[1]} / {codes[2]}"
    return node.network.add_param(f"{node[4].name}.multiplier", np.asarray(x * w / y))


def requantize(node: Node) -> str:
    require(node[6].size == 1, "its result has several scales")
    return call(quantizer(node), lit(1), zero_point(node, 7))


@translates("ConvInteger")
def conv_integer(node: Node) -> str:
    return integer_conv(node, (1, 2, 3))


@translates("QLinearConv")
def qlinear_conv(node: Node) -> str:
    require(node[1].size == 1, "its input has several scales")
    return integer_conv(
        node,
        (3, 2, 5),
        windows.bias(node, 8),
        call("dequantize", multiplier(node), lit(0)),
        requantize(node),
    )


@translates("MatMulInteger")
def matmul_integer(node: Node) -> str:
    return integer_matmul(node, (1, 2, 3))


@translates("QLinearMatMul")
def qlinear_matmul(node: Node) -> str:
    if node[1].size == 1 and node[4].rank <= 1 and node[1].rank <= 1:
        return pipe(
            integer_matmul(node, (3, 2, 5)),
            call("dequantize", multiplier(node), lit(0), axis(-1)),
            requantize(node),
        )
    reals = pipe(integer_matmul(node, (3, 2, 5)), call("cast<float>"))
    return pipe(f"({reals}) * {operand(multiplier(node))}", requantize(node))
