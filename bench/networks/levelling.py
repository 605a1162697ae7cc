"""Keeps the values of a deep network near 1, as training would have.

Without this, gates and residuals make them die out or blow up, and a check of the result is blind.
"""

import numpy as np
import onnx
import onnxruntime as ort
from onnx import helper, numpy_helper

WEIGHTED = ("Conv", "ConvTranspose", "Gemm")


def evaluate(node: onnx.NodeProto, values: dict[str, np.ndarray], like: onnx.ModelProto) -> None:
    """Adds the node's results to `values`."""
    feeds = {name: values[name] for name in node.input if name}
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feeds.items()
    ]
    outputs = list(map(helper.make_empty_tensor_value_info, node.output))
    graph = helper.make_graph([node], "node", inputs, outputs)
    model = helper.make_model(graph, opset_imports=like.opset_import, ir_version=like.ir_version)
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    results = ort.InferenceSession(model.SerializeToString(), options).run(None, feeds)
    values.update(zip(node.output, results, strict=True))


def level(model: onnx.ModelProto, x: np.ndarray) -> None:
    """Scales each layer that has a bias, so that on `x` its results have a mean square of 1."""
    constants = {each.name: each for each in model.graph.initializer}
    values = {"x": x} | {name: numpy_helper.to_array(each) for name, each in constants.items()}
    for node in model.graph.node:
        evaluate(node, values, model)
        if node.op_type in WEIGHTED and len(node.input) == 3:
            y = node.output[0]
            # With two digits, every processor arrives at the same weights.
            gain = float(f"{np.mean(np.square(values[y], dtype=float)) ** -0.5:.2g}")
            values[y] = values[y] * gain
            for name in node.input[1:]:
                constants[name].CopyFrom(numpy_helper.from_array(values[name] * gain, name))
