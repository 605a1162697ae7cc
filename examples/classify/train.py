"""Train the example's network on Fashion-MNIST, and write the files that it reads."""

import argparse
import gzip
import struct
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import NDArray
from safetensors.numpy import save

Weights = dict[str, jax.Array]

WEIGHT_SHAPES = {
    "conv1": (16, 1, 3, 3),
    "conv2": (32, 16, 3, 3),
    "fc": (10, 32 * 7 * 7),
}
BATCH_SIZE = 128
PEAK_LEARNING_RATE = 5e-3
REQUIRED_ACCURACY = 0.88
SAMPLE_SIZE = 500


class Split(NamedTuple):
    """Images of shape [N, 28, 28], and their N labels."""

    images: NDArray[np.uint8]
    labels: NDArray[np.uint8]


def read_idx(path: Path) -> NDArray[np.uint8]:
    """Read a gzipped IDX file of bytes."""
    data = gzip.decompress(path.read_bytes())
    if data[:3] != b"\0\0\x08":
        raise SystemExit(f"{path} is not an IDX file of bytes")
    rank = data[3]
    shape = struct.unpack_from(f">{rank}I", data, 4)
    return np.frombuffer(data, np.uint8, offset=4 + 4 * rank).reshape(shape)


def read_split(folder: Path, name: str) -> Split:
    """Read the split "train" or "t10k"."""
    try:
        return Split(
            read_idx(folder / f"{name}-images-idx3-ubyte.gz"),
            read_idx(folder / f"{name}-labels-idx1-ubyte.gz"),
        )
    except FileNotFoundError as error:
        raise SystemExit(
            f"{error.filename} is missing: "
            "install Debian's dataset-fashion-mnist, or pass --dataset"
        ) from error


def initial_weights(rng: np.random.Generator) -> Weights:
    """Draw weights by He's rule, with biases of zero."""
    weights = {}
    for layer, shape in WEIGHT_SHAPES.items():
        deviation = np.sqrt(2 / np.prod(shape[1:]))
        values = rng.normal(0, deviation, shape)
        weights[f"{layer}.weight"] = jnp.asarray(values, jnp.float32)
        weights[f"{layer}.bias"] = jnp.zeros(shape[0], jnp.float32)
    return weights


def conv_bias_relu(x: jax.Array, weights: Weights, layer: str) -> jax.Array:
    """Apply a 3x3 convolution with a padding of 1 to N, C, H, W data."""
    y = jax.lax.conv(x, weights[f"{layer}.weight"], (1, 1), "SAME")
    return jnp.maximum(y + weights[f"{layer}.bias"][:, None, None], 0)


def windows(x: jax.Array) -> jax.Array:
    """Put each 2x2 window of N, C, H, W data on the axes 3 and 5."""
    n, c, h, w = x.shape
    return x.reshape(n, c, h // 2, 2, w // 2, 2)


@jax.jit
def forward(weights: Weights, images: jax.Array) -> jax.Array:
    """Give the logits of images of bytes."""
    x = images[:, None].astype(jnp.float32) / 255
    x = windows(conv_bias_relu(x, weights, "conv1")).mean(axis=(3, 5))
    x = windows(conv_bias_relu(x, weights, "conv2")).max(axis=(3, 5))
    return x.reshape(len(x), -1) @ weights["fc.weight"].T + weights["fc.bias"]


def loss_of(weights: Weights, images: jax.Array, labels: jax.Array) -> jax.Array:
    """Give the mean cross-entropy of a batch."""
    logits = forward(weights, images)
    return jnp.mean(optax.softmax_cross_entropy_with_integer_labels(logits, labels))


def train(data: Split, epochs: int, seed: int) -> Weights:
    """Give the weights after the last step of AdamW on a one-cycle schedule."""
    rng = np.random.default_rng(seed)
    steps = len(data.images) // BATCH_SIZE
    schedule = optax.cosine_onecycle_schedule(epochs * steps, PEAK_LEARNING_RATE)
    optimizer = optax.adamw(schedule, weight_decay=0.01)

    @jax.jit
    def step(
        weights: Weights, state: object, images: jax.Array, labels: jax.Array
    ) -> tuple[Weights, object, jax.Array]:
        loss, gradients = jax.value_and_grad(loss_of)(weights, images, labels)
        updates, state = optimizer.update(gradients, state, weights)
        return optax.apply_updates(weights, updates), state, loss

    weights = initial_weights(rng)
    state = optimizer.init(weights)
    for epoch in range(1, epochs + 1):
        order = rng.permutation(len(data.images))[: steps * BATCH_SIZE]
        total = 0.0
        for batch in order.reshape(steps, BATCH_SIZE):
            labels = data.labels[batch].astype(np.int32)
            weights, state, loss = step(weights, state, data.images[batch], labels)
            total += float(loss)
        print(f"epoch {epoch} of {epochs}: loss {total / steps:.4f}", flush=True)
    return weights


def logits_of(weights: Weights, images: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Run the network on any number of images, a few hundred at a time."""
    starts = range(0, len(images), SAMPLE_SIZE)
    parts = [forward(weights, images[at : at + SAMPLE_SIZE]) for at in starts]
    return np.concatenate(parts, dtype=np.float32)


def save_test_set(folder: Path, data: Split) -> None:
    """Write test_images.npy and test_labels.npy."""
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "test_images.npy", data.images)
    np.save(folder / "test_labels.npy", data.labels)


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--dataset",
        type=Path,
        default=Path("/usr/share/datasets/fashion-mnist"),
        metavar="DIR",
        help="the folder of the four gzipped IDX files (default: %(default)s)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path(__file__).parent / "data",
        metavar="DIR",
        help="where the weights and the sample go (default: data/ beside this script)",
    )
    parser.add_argument("--epochs", type=int, default=4, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    parser.add_argument(
        "--export-test-set",
        type=Path,
        metavar="DIR",
        help="write all 10,000 test images and labels to DIR, and do not train",
    )
    arguments = parser.parse_args()
    if arguments.epochs < 1:
        parser.error("--epochs must be at least 1")
    return arguments


def main() -> None:
    """Train and save, or export the test set."""
    arguments = parse_arguments()
    test = read_split(arguments.dataset, "t10k")
    if arguments.export_test_set:
        save_test_set(arguments.export_test_set, test)
        return

    data = read_split(arguments.dataset, "train")
    weights = train(data, arguments.epochs, arguments.seed)
    logits = logits_of(weights, test.images)
    right = logits.argmax(axis=1) == test.labels
    print(f"test set: {right.sum()} of {len(right)} right")
    print(f"sample: {right[:SAMPLE_SIZE].sum()} of {SAMPLE_SIZE} right")
    if right.mean() < REQUIRED_ACCURACY:
        raise SystemExit(f"under {REQUIRED_ACCURACY:.0%}, so nothing was written")

    out = arguments.out
    save_test_set(out, Split(test.images[:SAMPLE_SIZE], test.labels[:SAMPLE_SIZE]))
    np.save(out / "test_logits.npy", logits[:SAMPLE_SIZE])
    arrays = {name: np.asarray(values) for name, values in weights.items()}
    (out / "weights.safetensors").write_bytes(save(arrays))


if __name__ == "__main__":
    main()
