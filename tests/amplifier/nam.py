"""Neural Amp Modeler's standard WaveNet in NumPy, and .nam files that hold one."""

import numpy as np

DILATIONS = [2**i for i in range(10)]
REACH = 2 * 2 * sum(DILATIONS)


def model(seed=0):
    """As version 0.5 spells it."""
    common = {"condition_size": 1, "kernel_size": 3, "activation": "Tanh", "gated": False}
    stacks = [
        {"input_size": 1, "channels": 16, "head_size": 8, "head_bias": False},
        {"input_size": 16, "channels": 8, "head_size": 1, "head_bias": True},
    ]
    weights = np.random.default_rng(seed).normal(0, 0.15, 13801).astype(np.float32)
    return {
        "version": "0.5.4",
        "metadata": {"name": "Röhre"},
        "architecture": "WaveNet",
        "config": {
            "layers": [stack | common | {"dilations": list(DILATIONS)} for stack in stacks],
            "head": None,
            "head_scale": 0.75,
        },
        "weights": [*weights.tolist(), 0.75],
        "sample_rate": 48000.0,
    }


def later_model(seed=0):
    """The same, as version 0.7 spells it."""
    result = model(seed) | {"version": "0.7.0"}
    for stack in result["config"]["layers"]:
        del stack["gated"]
        head = {"out_channels": stack.pop("head_size"), "bias": stack.pop("head_bias")}
        stack |= {
            "head": head | {"kernel_size": 1},
            "kernel_sizes": [stack.pop("kernel_size")] * 10,
            "activation": [{"type": "Tanh"} for _ in DILATIONS],
            "gating_mode": ["none"] * 10,
            "secondary_activation": [None] * 10,
            "bottleneck": stack["channels"],
            "head1x1": {"active": False, "out_channels": 1, "groups": 1},
            "layer1x1": {"active": True, "groups": 1},
            "groups_input": 1,
            "groups_input_mixin": 1,
            "conv_pre_film": {"active": False, "shift": True, "groups": 1},
            "conv_post_film": False,
            "slimmable": None,
        }
    return result


def play(nam, signal):
    """In doubles. Silence goes before the signal, and each window shortens it by its reach."""
    weights = iter(nam["weights"])

    def take(*shape):
        return np.fromiter(weights, float, count=int(np.prod(shape))).reshape(shape)

    condition = np.concatenate([np.zeros(REACH), signal])[None]
    hidden, head = condition, 0
    for stack in nam["config"]["layers"]:
        channels = stack["channels"]
        hidden = take(channels, stack["input_size"]) @ hidden
        for dilation in stack["dilations"]:
            length = hidden.shape[1] - 2 * dilation
            window = take(channels, channels, 3)
            z = sum(window[..., k] @ hidden[:, k * dilation :][:, :length] for k in range(3))
            z = np.tanh(z + take(channels, 1) + take(channels, 1) @ condition[:, -length:])
            head = head + z[:, -len(signal) :]
            hidden = hidden[:, -length:] + take(channels, channels) @ z + take(channels, 1)
        head = take(stack["head_size"], channels) @ head
        if stack["head_bias"]:
            head += take(stack["head_size"], 1)
    (head_scale,) = weights
    return head_scale * head[0]
