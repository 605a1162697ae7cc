"""Small ONNX models for a user's project, and what onnxruntime makes of them."""

import numpy as np
import onnx
import onnxruntime

CLASSIFIER = """(float[1, 1, 28, 28] image) => (float[1, 10] scores) {
    edges = Conv(image, filters)  rising = Relu(edges)
    flat = Flatten(rising)  scores = MatMul(flat, dense) }"""
CLASSIFIER_WEIGHTS = {"filters": (2, 1, 3, 3), "dense": (2 * 26 * 26, 10)}


def save(path, graph=CLASSIFIER, weights=CLASSIFIER_WEIGHTS, *, seed=0, external=False):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 22, "my": 1]> g {graph}')
    random = np.random.default_rng(seed)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(random.normal(size=shape).astype(np.float32), name)
        for name, shape in weights.items()
    )
    onnx.save(model, path, save_as_external_data=external, location="w 1.bin", size_threshold=0)


def expected(path, **inputs):
    return onnxruntime.InferenceSession(path).run(None, inputs)


def assert_near(printed, wanted):
    numbers = np.array(printed.split(), np.float64)
    np.testing.assert_allclose(numbers, np.ravel(wanted), atol=1e-4 * np.abs(wanted).max())
