"""Published classifiers of 1,000 classes, after torchvision, with batch norms folded away."""

from collections.abc import Callable, Sequence

from builder import Builder

Activation = Callable[[str], str]


def features(net: Builder, x: str) -> str:
    return net.add("Flatten", net.add("GlobalAveragePool", x))


def classify(net: Builder, x: str) -> str:
    return net.dense(features(net, x), 1000)


def resnet_stem(net: Builder) -> str:
    return net.pool("MaxPool", net.relu(net.conv("x", 64, 7, 2)), 3, 1)


def resnet(net: Builder, depths: Sequence[int], *, bottlenecks: bool) -> str:
    x = resnet_stem(net)
    for level, depth in enumerate(depths):
        width = 64 << level
        outputs = 4 * width if bottlenecks else width
        for block in range(depth):
            stride = 2 if level > 0 and block == 0 else 1
            y = net.relu(net.conv(x, width, 1)) if bottlenecks else x
            y = net.conv(net.relu(net.conv(y, width, 3, stride)), outputs, 1 if bottlenecks else 3)
            fits = stride == 1 and net.channels[x] == outputs
            x = net.relu(net.add("Add", y, x if fits else net.conv(x, outputs, 1, stride)))
    return classify(net, x)


def mobilenet_v2(net: Builder) -> str:
    x = net.conv(net.relu6(net.conv(net.relu6(net.conv("x", 32, 3, 2)), 32, 3, 1, 32)), 16, 1)
    levels = ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))
    for outputs, depth, first_stride in levels:
        for block in range(depth):
            wide = 6 * net.channels[x]
            y = net.relu6(net.conv(x, wide, 1))
            y = net.conv(
                net.relu6(net.conv(y, wide, 3, 1 if block else first_stride, wide)), outputs, 1
            )
            x = net.add("Add", y, x) if block else y
    return classify(net, net.relu6(net.conv(x, 1280, 1)))


def excite(net: Builder, x: str, narrow: int, inner: Activation, gate: Activation) -> str:
    """Scales each channel by a function of all the channels' means."""
    squeezed = inner(net.conv(net.add("GlobalAveragePool", x), narrow, 1))
    return net.add("Mul", gate(net.conv(squeezed, net.channels[x], 1)), x)


def project(net: Builder, x: str, wide: str, outputs: int, stride: int) -> str:
    """The end of an inverted residual that began at `x`."""
    y = net.conv(wide, outputs, 1)
    return net.add("Add", y, x) if stride == 1 and net.channels[x] == outputs else y


def efficientnet_b0(net: Builder) -> str:
    levels = (  # the expansion, the window, the first stride, the outputs and the depth
        (1, 3, 1, 16, 1),
        (6, 3, 2, 24, 2),
        (6, 5, 2, 40, 2),
        (6, 3, 2, 80, 3),
        (6, 5, 1, 112, 3),
        (6, 5, 2, 192, 4),
        (6, 3, 1, 320, 1),
    )
    x = net.silu(net.conv("x", 32, 3, 2))
    for expansion, size, first_stride, outputs, depth in levels:
        for stride in [first_stride, *[1] * (depth - 1)]:
            width = net.channels[x]
            y = net.silu(net.conv(x, expansion * width, 1)) if expansion > 1 else x
            y = net.silu(net.depthwise(y, size, stride))
            y = excite(net, y, width // 4, net.silu, lambda z: net.add("Sigmoid", z))
            x = project(net, x, y, outputs, stride)
    return classify(net, net.silu(net.conv(x, 1280, 1)))


def mobilenet_v3(net: Builder) -> str:
    """The large one."""
    blocks = (  # the window, the wide channels, the squeezed ones, the outputs and the stride
        (3, 16, 0, 16, 1),
        (3, 64, 0, 24, 2),
        (3, 72, 0, 24, 1),
        (5, 72, 24, 40, 2),
        (5, 120, 32, 40, 1),
        (5, 120, 32, 40, 1),
        (3, 240, 0, 80, 2),
        (3, 200, 0, 80, 1),
        (3, 184, 0, 80, 1),
        (3, 184, 0, 80, 1),
        (3, 480, 120, 112, 1),
        (3, 672, 168, 112, 1),
        (5, 672, 168, 160, 2),
        (5, 960, 240, 160, 1),
        (5, 960, 240, 160, 1),
    )
    x = net.hard_swish(net.conv("x", 16, 3, 2))
    for place, (size, wide, narrow, outputs, stride) in enumerate(blocks):
        activate = net.relu if place < 6 else net.hard_swish
        y = activate(net.conv(x, wide, 1)) if wide > net.channels[x] else x
        y = activate(net.depthwise(y, size, stride))
        if narrow:
            y = excite(net, y, narrow, net.relu, lambda z: net.add("HardSigmoid", z, alpha=1 / 6))
        x = project(net, x, y, outputs, stride)
    x = features(net, net.hard_swish(net.conv(x, 960, 1)))
    return net.dense(net.hard_swish(net.dense(x, 1280)), 1000)


def shuffle(net: Builder, x: str, *image: int) -> str:
    """Deals out the two halves of the channels in turn."""
    width = net.channels[x]
    dealt = net.add("Transpose", net.reshape(x, 1, 2, width // 2, *image), perm=[0, 2, 1, 3, 4])
    return net.reshape(dealt, 1, width, *image)


def shufflenet_v2(net: Builder) -> str:
    """Of width 1.0."""
    x = net.pool("MaxPool", net.relu(net.conv("x", 24, 3, 2)), 3, 1)
    for half, depth, side in ((58, 4, 28), (116, 8, 14), (232, 4, 7)):
        for stride in [2, *[1] * (depth - 1)]:
            if stride == 1:
                passed, x = net.split(x, half, half)
            else:
                passed = net.relu(net.conv(net.depthwise(x, 3, stride), half, 1))
            y = net.depthwise(net.relu(net.conv(x, half, 1)), 3, stride)
            x = shuffle(net, net.join(passed, net.relu(net.conv(y, half, 1))), side, side)
    x = net.relu(net.conv(x, 1024, 1))
    return net.dense(net.add("ReduceMean", x, axes=[2, 3], keepdims=0), 1000)


def convnext_tiny(net: Builder) -> str:
    def normed_pixels(planes: str) -> str:
        width = net.channels[planes]
        affine = [net.constant(net.random.normal(mean, 0.1, width)) for mean in (1, 0)]
        pixels = net.add("Transpose", planes, perm=[0, 2, 3, 1])
        return net.add("LayerNormalization", pixels, *affine, axis=-1, epsilon=1e-6)

    def planes(pixels: str) -> str:
        return net.add("Transpose", pixels, perm=[0, 3, 1, 2])

    x = planes(normed_pixels(net.conv("x", 96, 4, 4, pads=False)))
    for width, depth in ((96, 3), (192, 3), (384, 9), (768, 3)):
        if width > net.channels[x]:
            x = net.conv(planes(normed_pixels(x)), width, 2, 2, pads=False)
        for _ in range(depth):
            wide = net.gelu(net.linear(normed_pixels(net.depthwise(x, 7)), width, 4 * width))
            y = planes(net.linear(wide, 4 * width, width))
            scales = net.constant(net.random.normal(0.5, 0.1, (width, 1, 1)))
            x = net.add("Add", net.add("Mul", scales, y), x)
    pooled = planes(normed_pixels(net.add("GlobalAveragePool", x)))
    return net.dense(net.add("Flatten", pooled), 1000)
