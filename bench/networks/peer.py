"""A peer's side of a network: `peer.py NAME FOLDER THREADS`. It speaks as children.py describes.

Each peer is imported only in its own process, since start-up and memory are measured.
"""

import os
import sys
import time
import timeit
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from devtools.network_results import is_bf16, is_quantized, is_recurrence
from devtools.processor import has_vnni

# Runs once and gives the results, which need not be fetched unless they are read.
Run = Callable[[], Iterable[Any]]


def exact_onnxruntime(threads: int) -> Any:
    """Its options. Without VNNI, only its slower 8-bit kernels are exact."""
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if not has_vnni():
        options.add_session_config_entry("session.x64quantprecision", "1")
    return options


def onnxruntime(folder: Path, threads: int, *inputs: np.ndarray) -> Run:
    import onnxruntime as ort

    options = exact_onnxruntime(threads)
    session = ort.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
    feeds = {each.name: x for each, x in zip(session.get_inputs(), inputs, strict=True)}
    if not is_recurrence(folder.name):
        return lambda: session.run(None, feeds)

    # A run is so short that it pays to bind its tensors beforehand.
    results: list[np.ndarray] = session.run(None, feeds)
    binding = session.io_binding()
    for name, x in feeds.items():
        binding.bind_cpu_input(name, x)
    for each, y in zip(session.get_outputs(), results, strict=True):
        y.fill(np.nan)
        binding.bind_ortvalue_output(each.name, ort.OrtValue.ortvalue_from_numpy(y))

    def run() -> Iterable[Any]:
        session.run_with_iobinding(binding)
        return results

    return run


def openvino(folder: Path, threads: int, *inputs: np.ndarray) -> Run:
    import openvino as ov

    core = ov.Core()
    model = core.read_model(folder / ("qdq.onnx" if is_quantized(folder.name) else "model.onnx"))
    model.reshape({place: list(x.shape) for place, x in enumerate(inputs)})
    settings = {
        "INFERENCE_PRECISION_HINT": "bf16" if is_bf16(folder.name) else "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # a virtual machine's two cores may be one core's threads
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    for place, x in enumerate(inputs):
        request.set_input_tensor(place, ov.Tensor(x))
    return lambda: request.infer(share_outputs=True).to_tuple()


def ncnn(folder: Path, threads: int, x: np.ndarray) -> Run:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = threads
    for name in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_packed", "bf16_storage"):
        setattr(net.opt, f"use_{name}", False)
    if net.load_param(str(folder / "ncnn.param")) or net.load_model(str(folder / "ncnn.bin")):
        raise RuntimeError("the converted model does not load")
    image, count = ncnn.Mat(x[0]).clone(), len(list(folder.glob("output_*.npy")))

    def run() -> list[Any]:
        extractor = net.create_extractor()
        extractor.input("in0", image)
        return [extractor.extract(f"out{place}")[1] for place in range(count)]

    return run


def xnnpack(folder: Path, threads: int, x: np.ndarray) -> Run:
    """LiteRT hands it every operator that it has. Both ends keep their channels last for free."""
    from ai_edge_litert.interpreter import Interpreter

    net = Interpreter(str(folder / "model.tflite"), num_threads=threads)
    net.allocate_tensors()
    (given,) = net.get_input_details()
    net.set_tensor(given["index"], x if tuple(given["shape"]) == x.shape else np.moveaxis(x, 1, -1))
    outputs = {each["name"]: each["index"] for each in net.get_output_details()}
    names = (folder / "outputs.txt").read_text().split("\n")

    def result(place: int) -> Any:
        y = net.get_tensor(outputs.get(names[place], list(outputs.values())[place]))
        is_as_expected = y.shape == np.load(folder / f"output_{place}.npy").shape
        return y if is_as_expected else np.moveaxis(y, -1, 1)

    def run() -> Iterable[Any]:
        net.invoke()
        return map(result, range(len(names)))

    return run


def tvm(folder: Path, _threads: int, x: np.ndarray) -> Run:
    import tvm

    machine = tvm.relax.VirtualMachine(tvm.runtime.load_module(str(folder / "tvm.so")), tvm.cpu())
    machine.save_function("main", "bound", tvm.runtime.tensor(x))
    bound = machine["bound"]
    return lambda: [bound()]


def fastest(ways: Sequence[Callable[[], np.ndarray]]) -> Run:
    times = [[timeit.timeit(way, number=3) for way in ways] for _ in range(5)]
    best = ways[int(np.argmin(np.min(times, axis=0)))]
    return lambda: [best()]


def opencv(folder: Path, _threads: int, x: np.ndarray) -> Run:
    import opencv_images

    return fastest(opencv_images.ways(folder.name, x.squeeze()))


def halide(folder: Path, _threads: int, x: np.ndarray, *others: np.ndarray) -> Run:
    if (folder / "halide").is_dir():
        import halide_libraries

        return fastest(list(halide_libraries.ways(folder, [x, *others]).values()))
    import halide

    import halide_images
    from halide_chain import compiled

    if folder.name in halide_images.PIPELINES:
        out = np.empty_like(np.load(folder / "output_0.npy").squeeze())
        return fastest(halide_images.ways(folder.name, x.squeeze(), out))
    function, shape = compiled(folder / "model.onnx")
    y = np.empty(shape, np.float32)
    buffers = halide.Buffer(x), halide.Buffer(y)

    def run() -> list[Any]:
        function(*buffers)
        return [y]

    return run


def main() -> None:
    # What a library prints must not pass for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    name, folder, threads = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    peers: list[Callable[..., Run]] = [onnxruntime, openvino, ncnn, xnnpack, tvm, opencv, halide]
    start = {each.__name__: each for each in peers}[name]
    try:
        run = start(folder, threads, *map(np.load, sorted(folder.glob("input_*.npy"))))
        run()
    except (RuntimeError, ValueError) as error:
        print(" ".join(str(error).split())[-200:], file=answers, flush=True)
        return
    print("ready", file=answers, flush=True)
    for request in sys.stdin:
        results = run()
        if request.strip() == "save":
            for place, result in enumerate(results):
                values = result.numpy() if name == "tvm" else np.array(result)
                np.save(folder / f"result_{place}.npy", values)
            print("saved", file=answers, flush=True)
            continue
        begin = time.perf_counter()
        for _ in range(int(request)):
            run()
        print((time.perf_counter() - begin) / int(request), file=answers, flush=True)


if __name__ == "__main__":
    main()
