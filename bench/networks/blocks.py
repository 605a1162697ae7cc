"""Building blocks of today's networks, as ONNX graphs of primitives with made-up weights."""

from collections.abc import Sequence

from builder import Builder, Recipe
from classifiers import shuffle
from images import SOBEL


def halves(net: Builder, x: str) -> list[str]:
    """Of the channels."""
    half = net.channels[x] // 2
    parts = [
        net.add("Slice", x, *map(net.integers, ([begin], [begin + half], [1])))
        for begin in (0, half)
    ]
    net.channels.update(dict.fromkeys(parts, half))
    return parts


def channel_shuffle(net: Builder) -> str:
    """Two units of ShuffleNet V2."""
    x, (_, channels, *image) = "x", net.shape
    half = channels // 2
    for _ in range(2):
        passed, y = halves(net, x)
        y = net.conv(net.relu(net.conv(y, half, 1)), half, 3, groups=half)
        x = shuffle(net, net.join(passed, net.relu(net.conv(y, half, 1))), *image)
    return x


def cross_stage(net: Builder) -> str:
    """A detector's level: a stride, and then a bottleneck on half of the channels."""
    width = net.channels["x"]

    def layer(x: str, outputs: int, size: int, stride: int = 1) -> str:
        return net.silu(net.conv(x, outputs, size, stride))

    first, second = halves(net, layer(layer("x", 2 * width, 3, 2), 2 * width, 1))
    third = net.add("Add", second, layer(layer(second, width, 3), width, 3))
    return layer(net.join(first, second, third), 2 * width, 1)


def norm(net: Builder, x: str, axes: Sequence[int], *affine_shape: int) -> str:
    """Gives `axes` a mean of 0 and a variance of 1, and then scales and shifts."""

    def mean(values: str) -> str:
        return net.add("ReduceMean", values, axes=axes)

    centred = net.add("Sub", x, mean(x))
    variance = net.add("Add", mean(net.add("Mul", centred, centred)), net.constant(1e-5))
    y = net.add("Div", centred, net.add("Sqrt", variance))
    for kind in ("Mul", "Add"):
        y = net.add(kind, y, net.constant(net.random.normal(0, 0.5, affine_shape)))
    return y


def up_and_join(net: Builder) -> str:
    """A U-Net's level, with its skip connection."""
    width = net.channels["x"]
    coarse = net.relu(net.conv(net.pool("MaxPool", "x", 2, 0), width, 3))
    fine = net.add("Resize", coarse, "", net.constant([1, 1, 2, 2]), mode="linear")
    return net.relu(norm(net, net.conv(net.join("x", fine), width, 3), [2, 3], width, 1, 1))


def squeeze_excite(net: Builder) -> str:
    """An inverted residual of EfficientNet."""
    width = net.channels["x"]
    wide = 6 * width
    y = net.silu(net.conv(net.silu(net.conv("x", wide, 1)), wide, 5, groups=wide))
    squeezed = net.silu(net.conv(net.add("GlobalAveragePool", y), width // 4, 1))
    gated = net.add("Mul", y, net.add("Sigmoid", net.conv(squeezed, wide, 1)))
    return net.add("Add", "x", net.conv(gated, width, 1))


def corners(net: Builder) -> str:
    """Harris's response."""

    def times(a: str, b: str) -> str:
        return net.add("Mul", a, b)

    def box(x: str) -> str:
        return net.add("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1)

    dx, dy = (
        net.add("Conv", "x", net.constant([[taps / 12]]), pads=[1] * 4) for taps in (SOBEL, SOBEL.T)
    )
    xx, yy, xy = box(times(dx, dx)), box(times(dy, dy)), box(times(dx, dy))
    trace = net.add("Add", xx, yy)
    determinant = net.add("Sub", times(xx, yy), times(xy, xy))
    return net.add("Sub", determinant, times(times(trace, trace), net.constant(0.04)))


def layer_norm(net: Builder) -> str:
    return norm(net, "x", [-1], net.shape[-1])


def attention(net: Builder) -> str:
    """A vision transformer's, with heads of 64 features, its four projections and its residual."""
    (items, tokens, width), features = net.shape, 64

    def heads(*order: int) -> str:
        shape = net.integers([items, tokens, width // features, features])
        split = net.add("Reshape", net.linear("x", width, width), shape)
        return net.add("Transpose", split, perm=order)

    queries, keys, values = heads(0, 2, 1, 3), heads(0, 2, 3, 1), heads(0, 2, 1, 3)
    scores = net.add("Mul", net.add("MatMul", queries, keys), net.constant(features**-0.5))
    mixed = net.add("MatMul", net.add("Softmax", scores, axis=-1), values)
    by_token = net.add("Transpose", mixed, perm=[0, 2, 1, 3])
    joined = net.add("Reshape", by_token, net.integers(net.shape))
    return net.add("Add", "x", net.linear(joined, width, width))


def convnext(net: Builder) -> str:
    """A depthwise convolution, and then a norm and two linear layers with channels last."""
    width = net.channels["x"]
    pixels = net.add("Transpose", net.conv("x", width, 7, groups=width), perm=[0, 2, 3, 1])
    wide = net.gelu(net.linear(norm(net, pixels, [-1], width), width, 4 * width))
    planes = net.add("Transpose", net.linear(wide, 4 * width, width), perm=[0, 3, 1, 2])
    return net.add("Add", "x", planes)


BLOCKS: dict[str, Recipe] = {
    "channel_shuffle": ((1, 116, 28, 28), channel_shuffle),
    "cross_stage": ((1, 32, 160, 160), cross_stage),
    "up_and_join": ((1, 16, 256, 256), up_and_join),
    "squeeze_excite": ((1, 40, 28, 28), squeeze_excite),
    "corners": ((1, 1, 1080, 1920), corners),
    "layer_norm": ((1, 1024, 384), layer_norm),
    "attention": ((1, 197, 192), attention),
    "convnext": ((1, 96, 56, 56), convnext),
}
