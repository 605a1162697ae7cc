"""Published networks that say where things are: a detector and a segmenter."""

import numpy as np

from builder import Builder

YOLO_STRIDES = (8, 16, 32)
YOLO_BINS = 16
YOLO_CLASSES = 80


def layer(net: Builder, x: str, outputs: int, size: int, stride: int = 1) -> str:
    return net.silu(net.conv(x, outputs, size, stride))


def cross_stage(net: Builder, x: str, outputs: int, depth: int, *, adds: bool) -> str:
    """Ultralytics' C2f: bottlenecks on half of the channels, and a join of all that they made."""
    half = outputs // 2
    parts = net.split(layer(net, x, outputs, 1), half, half)
    for _ in range(depth):
        y = layer(net, layer(net, parts[-1], half, 3), half, 3)
        parts.append(net.add("Add", parts[-1], y) if adds else y)
    return layer(net, net.join(*parts), outputs, 1)


def pyramid_pool(net: Builder, x: str) -> str:
    """Its SPPF."""
    parts = [layer(net, x, net.channels[x] // 2, 1)]
    for _ in range(3):
        parts.append(net.add("MaxPool", parts[-1], kernel_shape=[5, 5], pads=[2] * 4))
    return layer(net, net.join(*parts), net.channels[x], 1)


def predictions(net: Builder, x: str) -> str:
    """For each pixel of a level: the bins of the four distances to a box, and the classes."""
    widths = (4 * YOLO_BINS, YOLO_CLASSES)
    heads = [net.conv(layer(net, layer(net, x, n, 3), n, 3), n, 1) for n in widths]
    return net.reshape(net.join(*heads), 1, sum(widths), -1)


def decode_boxes(net: Builder, bins: str) -> str:
    """Centres and sizes in pixels. A distance is the mean of a distribution over its bins."""
    sides = [net.shape[-1] // stride for stride in YOLO_STRIDES]
    anchors = np.hstack([np.indices((n, n))[::-1].reshape(2, -1) + 0.5 for n in sides])
    strides = np.repeat(YOLO_STRIDES, np.square(sides))

    by_bin = net.add("Transpose", net.reshape(bins, 1, 4, YOLO_BINS, -1), perm=[0, 2, 1, 3])
    steps = net.constant(np.arange(YOLO_BINS).reshape(1, -1, 1, 1))
    means = net.add("Conv", net.add("Softmax", by_bin, axis=1), steps, kernel_shape=[1, 1])
    before, after = net.split(net.reshape(means, 1, 4, -1), 2, 2)
    low = net.add("Sub", net.constant([anchors]), before)
    high = net.add("Add", net.constant([anchors]), after)
    centres = net.add("Div", net.add("Add", low, high), net.constant(2))
    return net.add("Mul", net.join(centres, net.add("Sub", high, low)), net.constant([strides]))


def yolov8n(net: Builder) -> str:
    def doubled(x: str) -> str:
        how = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return net.add("Resize", x, "", net.constant([1, 1, 2, 2]), mode="nearest", **how)

    def merge(a: str, b: str, outputs: int) -> str:
        return cross_stage(net, net.join(a, b), outputs, 1, adds=False)

    levels = [layer(net, "x", 16, 3, 2)]
    for width, depth in ((32, 1), (64, 2), (128, 2), (256, 1)):
        halved = layer(net, levels[-1], width, 3, 2)
        levels.append(cross_stage(net, halved, width, depth, adds=True))
    fine, middle, coarse = levels[2], levels[3], pyramid_pool(net, levels[4])

    middle = merge(doubled(coarse), middle, 128)
    fine = merge(doubled(middle), fine, 64)
    middle = merge(layer(net, fine, 64, 3, 2), middle, 128)
    coarse = merge(layer(net, middle, 128, 3, 2), coarse, 256)

    pixels = net.add("Concat", *(predictions(net, x) for x in (fine, middle, coarse)), axis=2)
    bins, classes = net.split(pixels, 4 * YOLO_BINS, YOLO_CLASSES)
    return net.join(decode_boxes(net, bins), net.add("Sigmoid", classes))


def unet(net: Builder) -> str:
    """Ronneberger's five levels and two classes, padded, and a quarter as wide."""

    def twice(x: str, width: int) -> str:
        return net.relu(net.conv(net.relu(net.conv(x, width, 3)), width, 3))

    def doubled(x: str, outputs: int) -> str:
        inputs = net.channels[x]
        taps = net.constant(net.random.normal(0, inputs**-0.5, (inputs, outputs, 2, 2)))
        bias = net.constant(net.random.normal(0, 0.1, outputs))
        y = net.add("ConvTranspose", x, taps, bias, kernel_shape=[2, 2], strides=[2, 2])
        net.channels[y] = outputs
        return y

    x, skips = twice("x", 16), []
    for width in (32, 64, 128, 256):
        skips.append(x)
        x = twice(net.pool("MaxPool", x, 2, 0), width)
    for skip in reversed(skips):
        width = net.channels[skip]
        x = twice(net.join(skip, doubled(x, width)), width)
    return net.conv(x, 2, 1)
