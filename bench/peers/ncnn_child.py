"""Runs one row in ncnn for ncnn.cpp, which writes to its input and reads its output.

It takes a line with the network, a line with the sizes, then the model's and the input's floats,
and answers with a line on the layouts. After that, `turn WARM_UP TIMED` is answered with the timed
calls' seconds, and `output` with the result's floats as N, C, H, W.
"""

import sys
import tempfile
import time

import ncnn
import numpy as np

FLOAT_BYTES = 4
KEEP_PACKED = 1  # an extractor's `type`
IDENTITY = "7767517;2 2;Input input 0 1 blob0;Pooling copy 1 1 blob0 blob1 0=0 1=1 2=1 5=1;"
NARROW_FLOAT_OPTIONS = (
    "use_fp16_packed",
    "use_fp16_storage",
    "use_fp16_arithmetic",
    "use_bf16_packed",
    "use_bf16_storage",
)


def require_success(status: int, action: str) -> None:
    if status != 0:
        sys.exit(f"ncnn cannot {action}: status {status}")


class Network:
    """One thread, f32 alone, and pooled memory, as in ncnn's own benchmark."""

    def __init__(self, layers: str, model: bytes) -> None:
        self.pools = (ncnn.UnlockedPoolAllocator(), ncnn.UnlockedPoolAllocator())
        for pool in self.pools:
            pool.set_size_compare_ratio(0)
        self.net = ncnn.Net()
        options = self.net.opt
        options.num_threads = 1
        options.use_vulkan_compute = False
        options.blob_allocator, options.workspace_allocator = self.pools
        for name in NARROW_FLOAT_OPTIONS:
            setattr(options, name, False)
        require_success(self.net.load_param_mem(layers.replace(";", "\n")), "read the network")
        with tempfile.NamedTemporaryFile() as file:
            file.write(model)
            file.flush()
            require_success(self.net.load_model(file.name), "read the model")
        self.input_index = self.net.input_indexes()[0]
        self.output_index = self.net.output_indexes()[0]

    def close(self) -> None:
        """The network must go before its pools."""
        self.net.clear()

    def run(self, image: ncnn.Mat, result: ncnn.Mat) -> float:
        """Returns the seconds of the one call that computes. Other overloads copy the result."""
        result.release()
        extractor = self.net.create_extractor()
        extractor.input(self.input_index, image)
        extract, index, clock = extractor.extract, self.output_index, time.perf_counter
        start = clock()
        status = extract(index, result, KEEP_PACKED)
        end = clock()
        require_success(status, "run the network")
        return end - start

    def packed_result(self, image: ncnn.Mat) -> ncnn.Mat:
        """In memory of its own, outside the pools."""
        result = ncnn.Mat()
        self.run(image, result)
        return result.clone()

    def time_calls(self, images: list[ncnn.Mat], count: int) -> float:
        result = ncnn.Mat()
        return sum(self.run(image, result) for _ in range(count) for image in images)


def read_images(extents: list[int]) -> list[ncnn.Mat]:
    """In the layout that ncnn would convert them to, which a layer that only copies reveals."""
    data = sys.stdin.buffer.read(int(np.prod(extents)) * FLOAT_BYTES)
    batch = np.frombuffer(data, np.float32).reshape(extents).copy()
    identity = Network(IDENTITY, b"")
    images = [identity.packed_result(ncnn.Mat(image).clone()) for image in batch]
    identity.close()
    return images


def planar_bytes(packed: ncnn.Mat) -> bytes:
    planar = ncnn.convert_packing(packed, 1)
    return bytes(np.array(planar).tobytes())


def answer(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def main() -> None:
    ncnn.set_omp_num_threads(1)
    requests = sys.stdin.buffer
    layers = requests.readline().decode()
    model_floats, *extents = map(int, requests.readline().split())
    network = Network(layers, requests.read(model_floats * FLOAT_BYTES))
    images = read_images(extents)
    first, result = images[0], network.packed_result(images[0])
    layouts = f"{result.elembits()}-bit, channels packed by {first.elempack} > {result.elempack}"
    answer(f"{layouts}\n".encode())

    for request in requests:
        match request.split():
            case [b"turn", warm_up, timed]:
                network.time_calls(images, int(warm_up))
                answer(f"{network.time_calls(images, int(timed))}\n".encode())
            case [b"output"]:
                answer(b"".join(planar_bytes(network.packed_result(image)) for image in images))
            case _:
                sys.exit(f"no such request: {request!r}")
    network.close()


if __name__ == "__main__":
    main()
