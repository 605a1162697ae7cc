"""What an operator meant in an older opset, in the terms of the current one."""

from dataclasses import replace

import numpy as np
import onnx

from loomtile_onnx.errors import require
from loomtile_onnx.node import TRANSLATORS, Lowering, Node, registers
from loomtile_onnx.values import Array, Value

OLDEST_OPSET = 6
# A newer onnx package may have operators that have changed since.
NEWEST_OPSET = 29
# For each operator, the opset from which these attributes are its operands after the first.
BECAME_OPERANDS = {
    "Clip": (11, ["min", "max"]),
    "Pad": (11, ["pads", "value"]),
    "ReduceSum": (13, ["axes"]),
    "Slice": (10, ["starts", "ends", "axes"]),
    "Split": (13, ["split"]),
    "Squeeze": (13, ["axes"]),
    "TopK": (10, ["k"]),
    "Unsqueeze": (13, ["axes"]),
    "Upsample": (9, ["scales"]),
} | {
    f"Reduce{how}": (18, ["axes"])
    for how in ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "SumSquare")
}
# For each operator, a function that restates an old node in the current opset. It returns the same
# node if nothing needs to change.
UPGRADES: dict[str, Lowering] = {}


def upgraded(node: Node) -> Node:
    """Restates a node in the current opset.

    An operator that can only be folded keeps its opset, unless its form has changed.
    """
    version = onnx.defs.get_schema(node.kind, node.opset).since_version
    if node.opset < OLDEST_OPSET:
        require(
            version == onnx.defs.get_schema(node.kind, OLDEST_OPSET).since_version,
            f"its opset is {node.opset}, and it is imported from opset {OLDEST_OPSET} on",
        )
    require(
        version <= NEWEST_OPSET or node.kind not in TRANSLATORS,
        f"it has changed in opset {version}, and is imported up to opset {NEWEST_OPSET}",
    )
    changes = node.kind in BECAME_OPERANDS or (node.opset < 7 and "broadcast" in node.attributes)
    node = with_operands(with_broadcast(node) if node.opset < 7 else node)
    if node.kind in UPGRADES:
        node = UPGRADES[node.kind](node)
    return node.becomes(node.kind, *node.operands) if changes or node.kind in TRANSLATORS else node


def with_operands(node: Node) -> Node:
    since, names = BECAME_OPERANDS.get(node.kind, (0, []))
    if node.opset >= since:
        return node
    types = {
        "min": node[0].dtype,
        "max": node[0].dtype,
        "value": node[0].dtype,
        "scales": np.float32,
    }
    given = {name: node.attribute(name, None) for name in names}
    moved = [
        None
        if value is None
        else node.made(name, [value] if name == "k" else value, types.get(name, np.int64))
        for name, value in given.items()
    ]
    return replace(node, operands=[node[0], *moved])


def along(node: Node, axis: int) -> Node:
    """Gives the second operand axes of extent 1, so that it lines up with the first from `axis`."""
    whole, part = node[0].rank, node[1].rank
    missing = range(part, whole - (axis + whole if axis < 0 else axis))
    if not missing or node[1].size == 1:
        return node
    widened = node.step("operand", "Unsqueeze", node[1], node.made("axes", missing, np.int64))
    return replace(node, operands=[node[0], widened])


def with_broadcast(node: Node) -> Node:
    """Before opset 7, arithmetic said along which axis it broadcasts."""
    if "broadcast" not in onnx.defs.get_schema(node.kind, node.opset).attributes:
        return node
    broadcasts, axis = node.attribute("broadcast", 0), node.attribute("axis", None)
    return along(node, axis) if broadcasts and axis is not None else node


@registers(UPGRADES, "PRelu")
def prelu(node: Node) -> Node:
    return along(node, 1) if node.opset < 7 and node[1].rank == 1 else node


@registers(UPGRADES, "Dropout")
def dropout(node: Node) -> Node:
    node.ignore("ratio")
    require(node.attribute("is_test", 1), "it is in training mode")
    return node


@registers(UPGRADES, "GRU", "LSTM", "RNN")
def recurrent(node: Node) -> Node:
    """Before opset 7, an attribute said whether the first output may be left out."""
    node.ignore("output_sequence")
    return node


@registers(UPGRADES, "BatchNormalization")
def batch_norm(node: Node) -> Node:
    """Before opset 14, more outputs meant training. Before 9, each cell could have statistics."""
    require(
        node.attribute("is_test", 1)
        and not node.attribute("training_mode", 0)
        and not any(node.outputs[1:]),
        "it is in training mode",
    )
    if node.attribute("spatial", 1) or node[1].rank == 1:
        return node
    node.ignore("momentum")
    x, scale, shift, mean, variance = (node[place] for place in range(5))
    epsilon = node.made("epsilon", node.attribute("epsilon", 1e-5), variance.dtype)
    deviation = node.step("deviation", "Sqrt", node.step("variance", "Add", variance, epsilon))
    factor = node.step("factor", "Div", scale, deviation)
    scaled = node.step("scaled", "Mul", node.step("centred", "Sub", x, mean), factor)
    return node.becomes("Add", scaled, shift)


@registers(UPGRADES, "Pad")
def pad(node: Node) -> Node:
    """Its axes may hold int32, which onnx's rule cannot read."""
    if not node.optional(3):
        return node
    return replace(
        node, operands=[*node.operands[:3], node.made("axes", node.integers(3), np.int64)]
    )


@registers(UPGRADES, "Split")
def split(node: Node) -> Node:
    sizes = node.optional(1)
    if node.opset >= 18 or (sizes and sizes.size != 0):
        return node
    return node.becomes("Split", node[0], num_outputs=len(node.outputs))


def over_last_axes(node: Node, kind: str, x: Value, axis: int) -> Node:
    """A softmax or the like over all axes from `axis` on, as one."""
    require(-x.rank <= axis < x.rank, f"its input has no axis {axis}")
    if all(extent == 1 for extent in x.shape[axis % x.rank + 1 :]):
        return node.becomes(kind, x, axis=axis)
    rows = node.step("intermediate", kind, node.step("flat", "Flatten", x, axis=axis), axis=-1)
    return node.becomes("Reshape", rows, node.step("shape", "Shape", x), allowzero=1)


@registers(UPGRADES, "Softmax", "LogSoftmax", "Hardmax")
def softmax(node: Node) -> Node:
    if node.opset >= 13:
        return node
    return over_last_axes(node, node.kind, node[0], node.attribute("axis", 1))


@registers(UPGRADES, "Upsample", "Resize")
def resize(node: Node) -> Node:
    """Before opset 11, output i lies at i / scale. The nearest input is the one before that, or
    along an axis that shrinks the one after it."""
    if node.kind == "Resize" and node.opset >= 11:
        # In opset 11, an operand that is left out is an empty tensor.
        others = [None if each and each.size == 0 else each for each in node.operands[1:]]
        return replace(node, operands=[node[0], *others])
    x, mode = node[0], node.attribute("mode", "nearest").replace("bilinear", "linear")
    if node.opset < 7:
        factors = np.array(
            [1, 1, node.attribute("height_scale", 1), node.attribute("width_scale", 1)]
        )
    else:
        factors = node.constant(1)
    options = {"mode": mode, "coordinate_transformation_mode": "asymmetric"}

    def resized(label: str, source: Value, by: Array, rounding: str) -> Value:
        scales = node.made(f"{label} by", by, np.float32)
        return node.step(label, "Resize", source, None, scales, nearest_mode=rounding, **options)

    shrinks = factors < 1
    if mode == "nearest" and shrinks.any():
        x, factors = resized("shrunk", x, np.minimum(factors, 1), "ceil"), np.maximum(factors, 1)
        if 1 < factors.max() < 1.5:
            # So small a factor may change no extent, and runtimes would then copy the input. To
            # prevent that, double the axes that shrank, and halve them again below.
            x = resized("doubled", x, np.where(shrinks, 2, factors), "floor")
            factors = np.where(shrinks, 0.5, 1)
    scales = node.made("scales", factors, np.float32)
    return node.becomes("Resize", x, None, scales, nearest_mode="floor", **options)
