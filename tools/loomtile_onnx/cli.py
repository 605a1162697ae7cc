"""The command line."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import onnx

from loomtile_onnx import __version__, loading, output, source, summary
from loomtile_onnx.errors import ImportFailedError
from loomtile_onnx.library import LibraryWriter
from loomtile_onnx.network import Network
from loomtile_onnx.program import ProgramWriter, schedule_for
from loomtile_onnx.spelling import RESERVED
from loomtile_onnx.translation import translate

CPP_NAME = r"[A-Za-z_]\w*(::[A-Za-z_]\w*)*"
IN_CMAKE = "\nIn loomtile_add_model, write such flags after OPTIONS. SHAPES stands for --shape."


def setting(text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} has no NAME=")
    return name, value


def shape_setting(text: str) -> tuple[str, loading.Shape]:
    name, value = setting(text)
    if not re.fullmatch(r"(([0-9]{1,9}|dyn)(,([0-9]{1,9}|dyn))*)?", value):
        raise argparse.ArgumentTypeError(
            f"{value!r} is not a list of extents, such as dyn,3,240,320"
        )
    return name, [None if extent == "dyn" else int(extent) for extent in value.split(",") if extent]


def cpp_name(text: str) -> str:
    if not re.fullmatch(CPP_NAME, text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not a C++ name")
    return text


def namespace_name(text: str) -> str:
    if text in RESERVED:
        raise argparse.ArgumentTypeError(f"{text!r} is taken")
    return cpp_name(text)


def library_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w*", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} is not a C++ name")
    return text if text == "network" else namespace_name(text)


def operator_setting(text: str) -> tuple[str, str]:
    name, function = setting(text)
    return name, cpp_name(function)


def header_name(text: str) -> str:
    if not re.fullmatch(r"[\w./ +-]+", text):
        raise argparse.ArgumentTypeError(f"{text!r} cannot stand in an #include")
    return text


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description="Writes model.hpp, model.safetensors and main.cpp for an ONNX model.",
    )
    parser.add_argument("--version", action="version", version=f"loomtile-import {__version__}")
    parser.add_argument("model", type=Path, metavar="MODEL.onnx")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    for flag, kind, form, purpose in (
        ("--shape", shape_setting, "NAME=1,3,240,320", "fixes an input's symbolic extents"),
        ("--constant", setting, "NAME=FILE.npy", "fixes an input's values"),
        ("--input", str, "NAME", "makes a tensor an input, and drops what computes it"),
        ("--output", str, "NAME", "makes a tensor an output, in place of the model's own"),
        ("--operator", operator_setting, "TYPE=FUNCTION", "maps an operator to your function"),
        ("--include", header_name, "HEADER", "is included by model.hpp, for such functions"),
    ):
        parser.add_argument(
            flag, type=kind, action="append", default=[], metavar=form, help=purpose
        )
    names = parser.add_mutually_exclusive_group()
    names.add_argument(
        "--library",
        type=library_name,
        metavar="NAME",
        help="writes NAME.cpp and a light NAME.hpp instead, as loomtile_add_model does",
    )
    names.add_argument(
        "--namespace",
        type=namespace_name,
        default="model",
        help="of the model's names (default: model)",
    )
    parser.add_argument(
        "--embed", action="store_true", help="also writes the weights as weights.hpp"
    )
    parser.add_argument(
        "--target", choices=("cpu", "cuda"), default="cpu", help="cuda also writes main.cu"
    )
    parser.add_argument(
        "--precision",
        choices=("f32", "bf16", "tf32", "f16"),
        default="f32",
        help="of the factors of convolutions and matrix products (default: f32). "
        "tf32 and f16 are for main.cu alone",
    )
    return parser


def write_programs(options: argparse.Namespace, graph: onnx.GraphProto, network: Network) -> str:
    """Returns the summary."""
    namespace = options.namespace
    header, params = source.model_header(network, namespace, options.include, "model.safetensors")
    weights = output.safetensors_of(params)
    files = {"model.hpp": header.encode(), "model.safetensors": weights}
    writer = ProgramWriter(network, namespace)
    for target, file in (("cpu", "main.cpp"), ("cuda", "main.cu")):
        if target in ("cpu", options.target):
            text = writer.program(target, embeds=options.embed, precision=options.precision)
            files[file] = text.encode()
    if options.embed:
        files["weights.hpp"] = source.weights_header(weights, namespace).encode()
    output.write_all(options.out, files)

    inputs = {place: name.rpartition(":")[2] for place, name in writer.inputs.items()}
    outputs = [name.rpartition(":")[2] for name in writer.outputs.values()]
    return (
        f"Wrote {', '.join(files)} in {options.out}, with namespace {namespace}\n"
        f"{summary.of_model(graph, network, inputs, outputs)}\n"
        f"{summary.commands(options.out, writer.files, options.target)}"
    )


def write_library(
    options: argparse.Namespace, graph: onnx.GraphProto, network: Network, sources: set[Path]
) -> str:
    """Returns the summary. Code that is the same stays as it is, and so is not compiled again."""
    name, folder = options.library, options.out
    writer, stored = LibraryWriter(network, name), f"{name}.safetensors"
    header, params = source.model_header(network, writer.expressions, options.include, stored)
    weights, schedule = output.safetensors_of(params), schedule_for("cpu", options.precision)
    files = writer.files(header, weights, folder, embeds=options.embed, schedule=schedule)
    output.write_all(folder, output.changed(folder, files) | {stored: weights})
    (folder / f"{stored}.d").write_bytes(output.make_rule(folder / stored, sources))
    return (
        f"Wrote {name}::model, in {folder / name}.hpp\n"
        f"{summary.of_model(graph, network, writer.input_names, writer.output_names)}"
    )


def import_model(options: argparse.Namespace) -> str:
    """Returns the summary."""
    constants = {name: Path(file) for name, file in options.constant}
    sources = set(constants.values())
    cuts = {"inputs": options.input, "outputs": options.output}
    model = loading.load(options.model, dict(options.shape), constants, **cuts, files=sources)
    network = translate(model, dict(options.operator), was_given_shapes=bool(options.shape))
    if options.library:
        return write_library(options, model.graph, network, sources)
    return write_programs(options, model.graph, network)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = make_parser()
    options = parser.parse_args(arguments)
    if options.library and options.target == "cuda":
        parser.error("a library runs on the CPU: leave out --target cuda")
    if options.precision in ("tf32", "f16") and options.target != "cuda":
        parser.error(f"--precision {options.precision} is for a GPU: add --target cuda")
    try:
        print(import_model(options))
    except (ImportFailedError, OSError) as error:
        advises_flags = options.library and re.search(r"(^| )--\w", str(error))
        print(f"{options.model}: {error}{IN_CMAKE if advises_flags else ''}", file=sys.stderr)
        return 1
    return 0
