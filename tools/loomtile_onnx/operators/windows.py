"""Convolutions, the batch norms that fold into them, and pools."""

from dataclasses import dataclass, replace

import numpy as np

from loomtile_onnx.errors import require
from loomtile_onnx.extents import Extent, Symbol
from loomtile_onnx.node import Node, origin_of, registers, translates
from loomtile_onnx.spelling import call, number, option, pipe
from loomtile_onnx.upgrading import UPGRADES
from loomtile_onnx.values import Value

LARGEST = 1 << 15


def short_option(name: str, values: list[int], default: list[int] | None = None) -> str:
    """Spells an option in its shortest form: nothing for the default, and repeats left out."""
    require(all(0 <= each <= LARGEST for each in values), f"its {name} is not from 0 to {LARGEST}")
    if values == default:
        return ""
    half = len(values) // 2
    if values[:half] == values[half:]:
        values = values[:half]
    return option(name, values[:1] if len(set(values)) == 1 else values)


@dataclass
class Window:
    sizes: list[int]
    strides: list[int]
    dilations: list[int]
    pads: list[int]
    mode: str

    @staticmethod
    def of(node: Node, weights: int | None) -> "Window":
        """Reads a node's window. `weights` is the index of that operand, or None for a pool."""
        rank = node[0].rank - 2
        require(rank in (1, 2, 3), f"it has {rank} spatial axes, and only 1 to 3 are imported")
        node.static_extent(0, 1)
        sizes = declared = node.attribute("kernel_shape", None)
        if weights is not None:
            sizes = [node.static_extent(weights, axis) for axis in range(rank + 2)][2:]
            require(declared in (None, sizes), "its kernel_shape is not that of its weights")
        mode = node.attribute("auto_pad", "NOTSET") or "NOTSET"
        require(
            mode in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"), f"its auto_pad is {mode!a}"
        )
        pads = node.attribute("pads", [0] * 2 * rank)
        require(mode == "NOTSET" or not any(pads), "it has both auto_pad and pads")
        return Window(
            sizes,
            node.attribute("strides", [1] * rank),
            node.attribute("dilations", [1] * rank),
            pads,
            mode,
        )

    def reaches(self) -> list[int]:
        return [
            (size - 1) * step + 1 for size, step in zip(self.sizes, self.dilations, strict=True)
        ]

    def counts(self, extents: tuple[Extent, ...], *, ceil: bool = False) -> list[Extent]:
        """The number of windows along each axis."""
        counts: list[Extent] = []
        for axis, (extent, stride, reach) in enumerate(
            zip(extents, self.strides, self.reaches(), strict=True)
        ):
            before, after = self.pads[axis :: len(extents)]
            slack = 0 if "SAME" in self.mode else before + after - reach + 1
            if not isinstance(extent, int):
                counts.append(extent if (stride, slack) == (1, 0) else Symbol())
                continue
            count = (extent + slack - 1 + (stride - 1 if ceil else 0)) // stride + 1
            # Rounding up adds no window that starts past the image.
            starts_past = ceil and (count - 1) * stride - before >= extent
            counts.append(count - starts_past if extent else 0)
        return counts

    def of_one_row(self) -> "Window":
        return Window(
            [1, *self.sizes],
            [1, *self.strides],
            [1, *self.dilations],
            [0, self.pads[0], 0, self.pads[1]],
            self.mode,
        )

    def options(self, default_strides: list[int] | None = None) -> list[str]:
        ones = [1] * len(self.sizes)
        return [
            short_option("stride", self.strides, default_strides or ones),
            f"lt::{self.mode.lower()}"
            if "SAME" in self.mode
            else short_option("padding", self.pads, [0] * len(self.pads)),
            short_option("dilation", self.dilations, ones),
        ]


def gives_image(node: Node, channels: Extent, extents: list[Extent]) -> None:
    require(
        all(not isinstance(each, int) or each > 0 for each in (channels, *extents)),
        "its window does not fit its input",
    )
    node.gives((node[0].shape[0], channels, *extents))


def groups(node: Node, weights: int) -> str:
    count = node.attribute("group", 1)
    filters, channels = (node.static_extent(weights, axis) for axis in (0, 1))
    taken = filters if node.kind == "ConvTranspose" else channels * count
    require(
        count > 0 and filters % count == 0 and taken == node[0].shape[1],
        "its weights do not fit its input and groups",
    )
    return "" if count == 1 else option("groups", [count])


def bias(node: Node, place: int) -> str:
    result, given = node.results[0], node.optional(place)
    require(
        not given or (result and given.shape == result.shape[1:2]),
        "its bias does not fit its channels",
    )
    return call("bias_add", node.code(place)) if given else ""


@translates("Conv")
def conv(node: Node) -> str:
    window = Window.of(node, 1)
    gives_image(node, node[1].shape[0], window.counts(node[0].shape[2:]))
    return pipe(
        node.floats(),
        call(f"conv{len(window.sizes)}d", node.code(1), *window.options(), groups(node, 1)),
        bias(node, 2),
    )


@translates("ConvTranspose")
def conv_transpose(node: Node) -> str:
    window = Window.of(node, 1)
    rank = len(window.sizes)
    require(rank < 3, "it has 3 spatial axes, and only 1 and 2 are imported")
    extras = node.attribute("output_padding", [0] * rank)
    wanted = node.attribute("output_shape", None)
    for axis, (reach, stride) in enumerate(zip(window.reaches(), window.strides, strict=True)):
        total = reach + extras[axis] - stride
        if wanted:
            total += node.static_extent(0, 2 + axis) * stride - wanted[axis - rank]
        elif "SAME" not in window.mode:
            continue
        before = total // 2 if window.mode == "SAME_UPPER" else total - total // 2
        require(before >= 0, "it needs negative padding at the start, on which runtimes disagree")
        window.pads[axis], window.pads[axis + rank] = before, max(total - before, 0)
        extras[axis] += max(before - total, 0)
    extents: list[Extent] = [
        (extent - 1) * stride + reach + extras[axis] - sum(window.pads[axis::rank])
        if isinstance(extent, int)
        else Symbol()
        for axis, (extent, stride, reach) in enumerate(
            zip(node[0].shape[2:], window.strides, window.reaches(), strict=True)
        )
    ]
    gives_image(node, node.static_extent(1, 1) * node.attribute("group", 1), extents)
    window.mode = "NOTSET"
    options = [
        *window.options(),
        short_option("output_padding", extras, [0] * rank),
        groups(node, 1),
    ]
    return pipe(
        node.floats(), call(f"conv_transpose{rank}d", node.code(1), *options), bias(node, 2)
    )


def admit_one_window(window: Window, extents: tuple[Extent, ...]) -> None:
    """Pads an axis whose only window overhangs it by less than a stride.

    Runtimes round the count of windows toward zero, so they give that axis one window.
    """
    rank = len(extents)
    for axis, (extent, reach) in enumerate(zip(extents, window.reaches(), strict=True)):
        overhang = reach - extent - sum(window.pads[axis::rank]) if isinstance(extent, int) else 0
        if 0 < overhang < window.strides[axis]:
            window.pads[axis + rank] += overhang


def over_whole_windows(node: Node) -> Node:
    """Turns a window's overhang into padding, for an AveragePool that counts its padding.

    The average then divides by the whole window.
    """
    peek = replace(node, attributes_read=set())
    if not peek.attribute("count_include_pad", 0) or node[0].rank > 5:
        return node
    window, ceil = Window.of(peek, None), peek.attribute("ceil_mode", 0)
    if "SAME" in window.mode or (ceil and window.mode == "VALID"):
        return node
    if ceil:
        # This padding gives as many windows as ceil_mode does, and none starts past the image.
        rank = len(window.sizes)
        window.pads[rank:] = [
            max(pad, min(pad + stride, reach) - 1)
            for pad, stride, reach in zip(
                window.pads[rank:], window.strides, window.reaches(), strict=True
            )
        ]
    else:
        admit_one_window(window, node[0].shape[2:])
    return node.becomes("AveragePool", node[0], pads=window.pads, auto_pad="NOTSET", ceil_mode=0)


@registers(UPGRADES, "AveragePool")
def old_average_pool(node: Node) -> Node:
    """Before opset 19, onnxruntime counts an overhang that ceil_mode did not ask for."""
    is_ceil = "ceil_mode" in node.attributes and node.attributes["ceil_mode"].i
    return node if node.opset >= 19 or is_ceil else over_whole_windows(node)


@translates("MaxPool", "AveragePool")
def pool(node: Node) -> str:
    node.ignore("storage_order")
    window = Window.of(node, None)
    require(
        all(pad < reach for pad, reach in zip(window.pads, window.reaches() * 2, strict=True)),
        "its padding is not smaller than its window",
    )
    ceil = node.attribute("ceil_mode", 0) and "SAME" not in window.mode and max(window.strides) > 1
    require(
        not ceil or window.mode != "VALID",
        "it has ceil_mode with VALID, on which runtimes disagree",
    )
    counts_padding = node.attribute("count_include_pad", 0)
    require(
        not (ceil and counts_padding and len(window.sizes) == 3 and max(window.dilations) > 1),
        "it dilates a window that counts padding and may overhang, on which runtimes disagree",
    )
    if not ceil and "SAME" not in window.mode and not (counts_padding and any(window.pads)):
        counts_padding = False
        admit_one_window(window, node[0].shape[2:])
    gives_image(node, node[0].shape[1], window.counts(node[0].shape[2:], ceil=bool(ceil)))
    options = [
        short_option("window", window.sizes),
        *window.options(window.sizes),
        "lt::ceil_mode" if ceil else "",
    ]
    options += ["lt::count_padding" if counts_padding else ""]
    return pipe(
        node.code(0),
        call(f"{'max' if node.kind == 'MaxPool' else 'avg'}_pool{len(window.sizes)}d", *options),
    )


def folded_into(before: Node, norm: Node, epsilon: float) -> Node | None:
    """The convolution with the batch norm in its weights and bias, if all of those are constant."""
    operands = [each for each in (*norm.operands[1:], *before.operands[1:]) if each]
    if any(each.data is None for each in operands):
        return None
    scale, shift, mean, variance, weights, *own_bias = (
        np.asarray(each.data, np.float64) for each in operands
    )
    with np.errstate(all="ignore"):
        factor = scale / np.sqrt(variance + epsilon)
        folded = [
            (weights.T * factor).T.astype(np.float32),
            (shift + (sum(own_bias) - mean) * factor).astype(np.float32),
        ]
    names = (f"{each.name}.folded" for each in (before[1], norm[2]))
    return replace(before, operands=[before[0], *map(Value.constant, names, folded)])


@translates("BatchNormalization")
def batch_norm(node: Node) -> str | list[str]:
    node.ignore("momentum")
    require(node[0].rank >= 2, "its input has no channels")
    epsilon, before = node.attribute("epsilon", 1e-5), origin_of(node[0])
    if (
        before
        and before.kind == "Conv"
        and node.has_sole_use_of_input
        and (folded := folded_into(before, node, epsilon))
    ):
        return conv(folded)
    given = "" if np.float32(epsilon) == np.float32(1e-5) else option("epsilon", [number(epsilon)])
    return pipe(
        node.floats(), call("batch_norm", *(node.floats(place) for place in range(1, 5)), given)
    )
