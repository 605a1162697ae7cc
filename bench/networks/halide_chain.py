"""A chain of convolutions, ReLUs and pools in Halide, scheduled by its Adams2019 autoscheduler."""

from pathlib import Path
from typing import Any

import halide as hl
import onnx

from halide_compiling import fix_shapes, to_callable

X, Y, C, N = (hl.Var(name) for name in "xycn")


def padded(source: Any, shape: list[int], padding: int, value: float) -> Any:
    bounds = [hl.Range(0, extent) for extent in reversed(shape)]
    return hl.BoundaryConditions.constant_exterior(source, value, bounds) if padding else source


def layer(node: onnx.NodeProto, source: Any, shape: list[int], constants: dict[str, Any]) -> Any:
    result = hl.Func(node.output[0])
    if node.op_type == "Relu":
        result[X, Y, C, N] = hl.max(source[X, Y, C, N], 0.0)
        return result
    given = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    size, stride, padding = (given[name][0] for name in ("kernel_shape", "strides", "pads"))
    groups = given.get("group", 1)
    inputs = shape[1] // groups if node.op_type == "Conv" else 1
    taps = hl.RDom([hl.Range(0, size), hl.Range(0, size), hl.Range(0, inputs)])
    cells = padded(source, shape, padding, -3e38 if node.op_type == "MaxPool" else 0.0)
    channel = taps.z if node.op_type == "Conv" and groups == 1 else C
    cell = cells[X * stride + taps.x - padding, Y * stride + taps.y - padding, channel, N]
    if node.op_type == "Conv":
        weights, bias = (constants[name] for name in node.input[1:])
        result[X, Y, C, N] = bias[C]
        result[X, Y, C, N] += cell * weights[taps.x, taps.y, taps.z, C]
    elif node.op_type == "MaxPool":
        result[X, Y, C, N] = hl.maximum(cell)
    else:
        result[X, Y, C, N] = hl.sum(cell) * (1 / size**2)
    return result


def compiled(path: Path) -> tuple[Any, list[int]]:
    """A function of an input and an output, with every extent fixed, and the output's shape."""
    graph = onnx.load(path).graph
    shapes = {
        each.name: [extent.dim_value for extent in each.type.tensor_type.shape.dim]
        for each in (*graph.input, *graph.value_info, *graph.output)
    }
    constants = {
        each.name: hl.Buffer(onnx.numpy_helper.to_array(each).copy()).copy()
        for each in graph.initializer
    }
    value = image = hl.ImageParam(hl.Float(32), 4)
    for node in graph.node:
        value = layer(node, value, shapes[node.input[0]], constants)
    result_shape = shapes[graph.output[0].name]
    fix_shapes(image, shapes["x"], value, result_shape)
    return to_callable(image, value, "Adams2019"), result_shape
