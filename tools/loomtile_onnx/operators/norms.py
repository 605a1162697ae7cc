"""Norms that take their statistics from the data."""

import numpy as np

from loomtile_onnx.errors import require
from loomtile_onnx.node import Node, translates
from loomtile_onnx.spelling import axis, call, lit, number, option, pipe

USUAL_EPSILON = np.float32(1e-5)


def epsilon(node: Node) -> str:
    node.ignore("stash_type")  # statistics are always float32
    given = node.attribute("epsilon", USUAL_EPSILON)
    return "" if np.float32(given) == USUAL_EPSILON else option("epsilon", [number(given)])


def first_axis(node: Node) -> int:
    """The first of the axes that are normalised, counted from the end."""
    along, rank = int(node.attribute("axis", -1)), node[0].rank
    require(-rank <= along < rank, f"its input has no axis {along}")
    return along % rank - rank


@translates("LayerNormalization")
def layer_norm(node: Node) -> list[str]:
    x, first = node.floats(), first_axis(node)
    bias = node.floats(2) if node.optional(2) else lit(0.0)
    result = pipe(x, call("layer_norm", node.floats(1), bias, axis(first, -1), epsilon(node)))
    average = call("reduce_mean", option("axes", range(first, 0)))
    mean = node.line("mean", pipe(x, average))
    centred = node.line("centred", f"{x} - {mean}")
    variance = node.line("variance", pipe(f"{centred} * {centred}", average))
    widened = f"{variance} + {lit(node.attribute('epsilon', USUAL_EPSILON))}"
    return [result, mean, pipe(widened, call("sqrt"), call("reciprocal"))]


@translates("RMSNormalization")
def rms_norm(node: Node) -> str:
    along = axis(first_axis(node), -1)
    return pipe(node.floats(), call("rms_norm", node.floats(1), along, epsilon(node)))


@translates("InstanceNormalization")
def instance_norm(node: Node) -> str:
    require(node[0].rank >= 3, "its input has no axis after the channels")
    return pipe(node.floats(), call("instance_norm", node.floats(1), node.floats(2), epsilon(node)))


@translates("GroupNormalization")
def group_norm(node: Node) -> str:
    """Before opset 21, the scale and the bias had a value for each group."""
    x, groups = node[0], node.attribute("num_groups", 0)
    require(2 <= x.rank <= 5, "its input must have from 2 to 5 axes")
    channels = node.static_extent(0, 1)
    require(groups > 0 and channels % groups == 0, "its groups do not divide its channels")
    node.gives(x.shape)

    def for_each_channel(place: int) -> str:
        if node[place].shape != (groups,) or groups == channels:
            return node.floats(place)
        owners = node.made("groups", np.arange(channels) // (channels // groups), np.int64)
        return node.code_of(node.step(f"operand {place}", "Gather", node[place], owners))

    vectors = map(for_each_channel, (1, 2))
    return pipe(
        node.floats(), call("group_norm", *vectors, option("groups", [groups]), epsilon(node))
    )
