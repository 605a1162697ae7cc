"""Spells onnxruntime's quantised operators as float ones between DequantizeLinear and
QuantizeLinear, with the same weights and scales. That is the form that OpenVINO reads."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

# For each operator: the float one, its quantised operands, and the place of its bias.
OPERATORS = {
    "QLinearConv": ("Conv", 2, 8),
    "QGemm": ("Gemm", 2, 6),
    "QLinearMatMul": ("MatMul", 2, None),
    "QLinearAdd": ("Add", 2, None),
    "QLinearMul": ("Mul", 2, None),
    "QLinearGlobalAveragePool": ("GlobalAveragePool", 1, None),
}


def spelled_out(node: onnx.NodeProto, graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Adds the constants that the new nodes need to the graph."""
    kind, count, bias_place = OPERATORS[node.op_type]
    result, names = node.output[0], list(node.input)
    bias = names.pop(bias_place) if bias_place and bias_place < len(names) else ""
    operands = [names[3 * place : 3 * place + 3] for place in range(count)]
    if bias:
        constants = {each.name: each for each in graph.initializer}
        scales = [numpy_helper.to_array(constants[scale]) for _, scale, _ in operands]
        product = np.asarray(scales[0] * scales[1])
        graph.initializer.append(numpy_helper.from_array(product, f"{result}/bias_scale"))
        operands.append([bias, f"{result}/bias_scale"])

    attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    attributes.pop("channels_last", None)
    outputs_lead = kind == "Conv" or attributes.get("transB")
    floats = [f"{result}/operand_{place}" for place in range(len(operands))]
    axes = (1, 0 if outputs_lead else 1, 0)
    return [
        *(
            helper.make_node("DequantizeLinear", operand, [name], axis=axis)
            for operand, name, axis in zip(operands, floats, axes, strict=False)
        ),
        helper.make_node(kind, floats, [f"{result}/float"], **attributes),
        helper.make_node("QuantizeLinear", [f"{result}/float", *names[3 * count :]], [result]),
    ]


def as_qdq(model: onnx.ModelProto) -> onnx.ModelProto:
    if next(each.version for each in model.opset_import if not each.domain) < 13:
        model = onnx.version_converter.convert_version(model, 13)  # for scales per channel
    nodes = [
        new
        for node in model.graph.node
        for new in (spelled_out(node, model.graph) if node.op_type in OPERATORS else [node])
    ]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model
