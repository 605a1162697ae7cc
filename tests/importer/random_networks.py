"""Seeded random networks, with onnxruntime's outputs."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

onnxruntime.set_default_logger_severity(4)


def outputs_of(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


class RandomNetwork:
    """Each `add_` method adds a layer on N, C, H, W tensors, unless onnxruntime refuses it."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.opset = self.pick(11, 13, 18, 20, 22)
        shape = [
            self.between(1, 2),
            self.pick(1, 3, 4, 8, 17),
            self.between(1, 13),
            self.between(1, 19),
        ]
        self.input = self.random.normal(size=shape).astype(np.float32)
        self.declared = self.pick(shape, shape, ["N", *shape[1:]], ["N", shape[1], "H", "W"])
        self.nodes, self.constants = [], []
        self.shapes = {"x": shape}
        layers = [getattr(self, name) for name in dir(self) if name.startswith("add_")]
        wanted = self.between(3, 6)
        while len(self.shapes) <= wanted:
            self.try_layer(self.pick(*layers, self.add_conv, self.add_conv, self.add_activation))
        *earlier, last = list(self.shapes)[1:]
        self.model = self.model_of(
            [last, self.pick(*earlier)] if self.between(0, 2) == 0 else [last]
        )
        self.outputs = outputs_of(self.model, {"x": self.input})

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def between(self, low, high, count=None):
        return self.random.integers(low, high + 1, count).tolist()

    def constant(self, values, dtype=np.float32):
        self.constants.append(
            numpy_helper.from_array(np.asarray(values, dtype), f"c{len(self.constants)}")
        )
        return self.constants[-1].name

    def integers(self, *values):
        return self.constant(values, np.int64)

    def weights(self, *shape):
        return self.constant(self.random.normal(size=shape) / np.sqrt(np.prod(shape[1:])))

    def node(self, kind, *inputs, **attributes):
        self.nodes.append(helper.make_node(kind, inputs, [f"t{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def with_axes(self, kind, x, axes, since, **attributes):
        if self.opset < since:
            return self.node(kind, x, axes=axes, **attributes)
        return self.node(kind, x, self.integers(*axes), **attributes)

    def model_of(self, outputs):
        declared = [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs
        ]
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, self.declared)
        graph = helper.make_graph(self.nodes, "random", [x], declared, self.constants)
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10
        )

    def try_layer(self, layer):
        x, count = list(self.shapes)[-1], len(self.nodes)
        y = layer(x, *self.shapes[x])
        try:
            (value,) = outputs_of(self.model_of([y]), {"x": self.input})
        except Exception:
            value = np.zeros(0)
        if y != x and 0 < value.size < 30_000 and np.abs(value).max() < 30:
            self.shapes[y] = list(value.shape)
        else:
            del self.nodes[count:]

    def window(self, rank=2, *, dilates=True):
        sizes = self.pick([3] * rank, [1] * rank, self.between(1, 4, rank))
        options = {
            "kernel_shape": sizes,
            "strides": self.pick([1] * rank, self.between(1, 3, rank)),
        }
        if self.between(0, 4) == 0 and all(np.array(sizes) >= options["strides"]):
            return options | {"auto_pad": self.pick("SAME_UPPER", "SAME_LOWER")}
        if dilates and self.between(0, 3) == 0:
            options["dilations"] = self.between(1, 2, rank)
        return options | {"pads": [self.between(0, size - 1) for size in sizes * 2]}

    def groups(self, channels):
        return self.pick(1, 1, channels, 2 - channels % 2)

    def windowed(self, x, layer):
        """On the image, or on the mean of its rows."""
        if self.between(0, 3):
            return layer(x, 2)
        return self.with_axes(
            "Unsqueeze", layer(self.with_axes("ReduceMean", x, [2], 18, keepdims=0), 1), [2], 13
        )

    def add_conv(self, x, n, c, h, w):
        def layer(x, rank):
            options, groups = self.window(rank), self.groups(c)
            filters = groups * self.pick(1, 2, *([5, 16, 19] if groups < 3 else []))
            bias = [self.weights(filters)] * self.between(0, 1)
            y = self.node(
                "Conv",
                x,
                self.weights(filters, c // groups, *options["kernel_shape"]),
                *bias,
                group=groups,
                **options,
            )
            return self.add_batch_norm(y, n, filters, h, w) if self.between(0, 3) == 0 else y

        return self.windowed(x, layer)

    def add_conv_transpose(self, x, n, c, h, w):
        def layer(x, rank):
            options, groups, each = self.window(rank), self.groups(c), self.between(1, 3)
            if "pads" in options:
                options["output_padding"] = [
                    self.between(0, stride - 1) for stride in options["strides"]
                ]
            return self.node(
                "ConvTranspose",
                x,
                self.weights(c, each, *options["kernel_shape"]),
                self.weights(each * groups),
                group=groups,
                **options,
            )

        return self.windowed(x, layer)

    def add_pool(self, x, n, c, h, w):
        def layer(x, rank):
            options = self.window(rank, dilates=self.opset > 19 and min(h, w) > 3)
            # For a window larger than the padded image, onnxruntime rounds the wrong way.
            if any(
                extent <= (size - 1) * 2
                for extent, size in zip([h, w][-rank:], options["kernel_shape"], strict=True)
            ):
                return x
            options |= {"ceil_mode": self.between(0, 1)} if "pads" in options else {}
            if self.between(0, 1):
                return self.node("MaxPool", x, **options)
            # Before opset 19 onnxruntime counts an overhang, against the specification.
            counts = self.between(0, 1) if self.opset > 19 or not options.get("ceil_mode") else 0
            return self.node("AveragePool", x, count_include_pad=counts, **options)

        return self.windowed(x, layer)

    def add_batch_norm(self, x, n, c, h, w):
        vectors = [self.weights(c) for _ in range(3)]
        return self.node(
            "BatchNormalization",
            x,
            *vectors,
            self.constant(self.random.uniform(0.5, 2, c)),
            epsilon=self.pick(1e-5, 0.01),
        )

    def add_activation(self, x, n, c, h, w):
        return self.pick(
            lambda: self.node(
                self.pick("Relu", "Sigmoid", "Tanh", "Exp", "Erf", "HardSwish", "Neg"), x
            ),
            lambda: self.node("LeakyRelu", x, alpha=self.pick(0.1, -2.0)),
            lambda: self.node("HardSigmoid", x, alpha=0.3, beta=0.4),
            lambda: self.node("Gelu", x, approximate=self.pick("none", "tanh")),
            lambda: self.node("PRelu", x, self.weights(*self.pick([c, 1, 1], [1], [w]))),
            lambda: self.node(
                "Clip", x, self.pick("", self.constant(-0.5)), self.constant(self.pick(0.7, 6))
            ),
        )()

    def add_arithmetic(self, x, n, c, h, w):
        alike = [name for name, shape in self.shapes.items() if shape == [n, c, h, w]]
        other = self.pick(
            self.pick(*alike), self.weights(*self.pick([], [c, 1, 1], [w], [1, 1, h, 1]))
        )
        if self.between(0, 4) == 0:
            return self.node("Where", self.constant(self.between(0, 1, (c, 1, w)), bool), x, other)
        return self.node(self.pick("Add", "Sub", "Mul"), *self.pick([x, other], [other, x]))

    def add_gate(self, x, n, c, h, w):
        pooled = self.node(self.pick("GlobalAveragePool", "GlobalMaxPool"), x)
        return self.node(
            "Mul", x, self.node("Sigmoid", self.node("Conv", pooled, self.weights(c, c, 1, 1)))
        )

    def add_pad(self, x, n, c, h, w):
        mode = self.pick(
            "constant", "constant", "edge", "reflect", "wrap" if self.opset > 19 else "edge"
        )
        low = -1 if mode == "constant" and min(h, w) > 2 else 0
        cells = [
            0,
            self.between(0, 1) * (c > 1),
            self.between(low, min(2, h - 1)),
            self.between(low, min(3, w - 1)),
        ]
        cells += [0, 0, self.between(low, min(2, h - 1)), self.between(low, min(3, w - 1))]
        return self.node(
            "Pad", x, self.integers(*cells), self.constant(self.pick(0, 1.5)), mode=mode
        )

    def add_resize(self, x, n, c, h, w):
        coordinates = self.pick(
            "half_pixel",
            "asymmetric",
            "pytorch_half_pixel",
            "align_corners",
            "half_pixel_symmetric" if self.opset > 19 else "asymmetric",
        )
        options = {
            "mode": self.pick("nearest", "linear"),
            "coordinate_transformation_mode": coordinates,
        }
        options["nearest_mode"] = self.pick(
            "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"
        )
        none = self.constant([])
        # Factors that a float holds, or with `nearest` onnxruntime's rounding would decide ties.
        if options["mode"] == "nearest" or self.between(0, 1):
            if options["mode"] == "nearest" and coordinates in (
                "align_corners",
                "half_pixel_symmetric",
            ):
                return x
            factors = [
                self.pick(1, 2, 4, *([0.5] * (extent % 2 == 0 and extent > 2))) for extent in (h, w)
            ]
            return self.node("Resize", x, none, self.constant([1, 1, *factors]), **options)
        sizes = self.between(2, 15, 2)
        if (
            self.opset >= 18
            and self.declared[2] != "H"
            and self.between(0, 1)
            and coordinates == "half_pixel"
        ):
            options |= {"antialias": 1, "exclude_outside": 1}
        leading = self.node("Slice", self.node("Shape", x), self.integers(0), self.integers(2))
        return self.node(
            "Resize",
            x,
            none,
            none,
            self.node("Concat", leading, self.integers(*sizes), axis=0),
            **options,
        )

    def add_depth_to_space(self, x, n, c, h, w):
        return self.node("DepthToSpace", x, blocksize=2, mode=self.pick("DCR", "CRD"))

    def add_parts(self, x, n, c, h, w):
        axis = self.between(1, 3)
        bounds = self.pick([0, -1, 1], [1, 2**62, 2], [-1, -(2**62), -1], [-2, 99, 1])
        part = self.node("Slice", x, *map(self.integers, [*bounds[:2], axis, bounds[2]]))
        return self.pick(
            part, self.node("Concat", self.node("Relu", part), x, part, axis=axis - self.pick(0, 4))
        )

    def add_gather(self, x, n, c, h, w):
        return self.node("Gather", x, self.integers(*self.between(-c, c - 1, 3)), axis=1)

    def add_shuffle(self, x, n, c, h, w):
        halves = self.node("Reshape", x, self.integers(-1, 2, c // 2, h, w))
        return self.node(
            "Reshape",
            self.node("Transpose", halves, perm=[0, 2, 1, 3, 4]),
            self.integers(0, -1, h, w),
        )

    def add_softmax(self, x, n, c, h, w):
        axis = -1 if self.opset < 13 and self.declared[2] == "H" else self.between(-3, 3) or 1
        return self.node(self.pick("Softmax", "LogSoftmax"), x, axis=axis)

    def add_product(self, x, n, c, h, w):
        outputs = self.pick(1, 7, 20)
        if self.between(0, 1):
            flat = self.node("Flatten", x)
            y = self.node(
                "Gemm",
                flat,
                self.weights(outputs, c * h * w),
                self.weights(outputs),
                transB=1,
                alpha=self.pick(1.0, 0.5),
            )
            return self.with_axes("Unsqueeze", y, [2, 3], 13)
        last = self.node("Transpose", x, perm=[0, 2, 3, 1])
        y = self.node("MatMul", last, self.weights(*self.pick([], [1], [h]), c, outputs))
        return self.node("Transpose", y, perm=[0, 3, 1, 2])

    def add_eight_bits(self, x, n, c, h, w):
        """Only of the input, since another's last bit could change a rounding.

        Scales are powers of two, and weights too small to saturate.
        """
        options, groups, signed = self.window(), self.groups(c), self.between(0, 1)
        filters, kind = groups * self.pick(1, 3), np.int8 if signed else np.uint8
        own = [self.constant(1 / 32), self.constant(self.between(0, 255), np.uint8)]
        result = [self.constant(1 / 16), self.constant(self.between(100, 150), np.uint8)]
        values = self.constant(
            self.between(-60 * signed, 60, (filters, c // groups, *options["kernel_shape"])), kind
        )
        weights = [
            values,
            self.constant(2.0 ** -np.array(self.between(6, 8, filters))),
            self.constant([0 if signed else 30] * filters, kind),
        ]
        bytes_ = self.node("QuantizeLinear", "x", *own)
        if self.between(0, 1):
            y = self.node(
                "QLinearConv",
                bytes_,
                *own,
                *weights,
                *result,
                self.constant(self.between(-999, 999, filters), np.int32),
                group=groups,
                **options,
            )
        else:
            reals = (
                self.node("DequantizeLinear", bytes_, *own),
                self.node("DequantizeLinear", *weights, axis=0),
            )
            y = self.node(
                "QuantizeLinear",
                self.node("Relu", self.node("Conv", *reals, group=groups, **options)),
                *result,
            )
        return self.node("DequantizeLinear", y, *result)
