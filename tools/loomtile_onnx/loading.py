"""Reading a model, and fixing the inputs that the user names."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from loomtile_onnx.cutting import cut
from loomtile_onnx.errors import ImportFailedError, first_line
from loomtile_onnx.tensors import LFS_POINTER, broken_link, load_external

# None leaves an extent as it is.
Shape = list[int | None]

OTHER_FORMATS = {
    LFS_POINTER: "a Git LFS pointer, not the model itself: run `git lfs pull`",
    b"PK\3\4": "a zip archive, such as a PyTorch .pt: export it with torch.onnx.export",
    b"\x80": "a Python pickle: export the model to ONNX",
    b"\x1f\x8b": "compressed with gzip: decompress it first",
    b"<": "a web page: download the file that it describes",
}


def read(path: Path, files: set[Path] | None = None) -> onnx.ModelProto:
    """Adds the files that hold the model to `files`."""
    if not path.is_file():
        raise ImportFailedError(f"there is no such file{broken_link(path)}")
    with path.open("rb") as file:
        start = file.read(64)
    for magic, what in OTHER_FORMATS.items():
        if start.startswith(magic):
            raise ImportFailedError(f"it is {what}")
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except Exception as error:
        raise ImportFailedError(f"it is truncated, or not ONNX: {first_line(error)}") from error
    if not model.graph.output or not model.opset_import:
        raise ImportFailedError("it is truncated, or not ONNX: it lacks outputs or an opset")
    external = load_external(model, path)
    if files is not None:
        files |= {path, *external}
    return model


def inputs_of(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """An input that has an initializer is a constant."""
    constants = {each.name for each in graph.initializer}
    constants |= {each.values.name for each in graph.sparse_initializer}
    return [each for each in graph.input if each.name not in constants]


def find_input(graph: onnx.GraphProto, flag: str, name: str) -> onnx.ValueInfoProto:
    inputs = {each.name: each for each in inputs_of(graph)}
    if name not in inputs:
        raise ImportFailedError(f"{flag}: there is no input {name!a}. There are {list(inputs)!a}")
    return inputs[name]


def is_static(extent: onnx.TensorShapeProto.Dimension) -> bool:
    return bool(extent.HasField("dim_value") and extent.dim_value >= 0)


def fix_shape(graph: onnx.GraphProto, flag: str, name: str, shape: Shape) -> set[tuple[str, int]]:
    """Gives the names of the axes that it has fixed, with their extents."""
    tensor = find_input(graph, flag, name).type.tensor_type
    if not tensor.HasField("shape"):
        tensor.shape.SetInParent()
        tensor.shape.dim.extend(onnx.TensorShapeProto.Dimension() for _ in shape)
    own = [each.dim_value if is_static(each) else None for each in tensor.shape.dim]
    if len(own) != len(shape) or any(
        None not in (a, b) and a != b for a, b in zip(own, shape, strict=True)
    ):
        declared = ", ".join("any" if extent is None else str(extent) for extent in own)
        raise ImportFailedError(f"{flag}: the input {name!a} is [{declared}], not {shape}")
    pairs = [pair for pair in zip(tensor.shape.dim, shape, strict=True) if pair[1] is not None]
    symbols = {(each.dim_param, size) for each, size in pairs if size is not None}
    for each, size in pairs:
        each.dim_value = size
    return symbols


def fix_value(graph: onnx.GraphProto, name: str, file: Path) -> set[tuple[str, int]]:
    given = find_input(graph, "--constant", name)
    try:
        data = np.load(file)
        wanted = onnx.helper.tensor_dtype_to_np_dtype(given.type.tensor_type.elem_type)
        converted = data.astype(wanted, casting="same_kind")
    except Exception as error:
        raise ImportFailedError(f"--constant: {file}: {first_line(error)}") from error
    if wanted.kind in "iu" and (converted != data).any():
        raise ImportFailedError(f"--constant: {file} has values that are not {wanted}")
    symbols = fix_shape(graph, "--constant", name, list(data.shape))
    graph.initializer.append(onnx.numpy_helper.from_array(converted, name))
    return symbols


def load(
    path: Path,
    shapes: dict[str, Shape],
    constants: dict[str, Path],
    *,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    files: set[Path] | None = None,
) -> onnx.ModelProto:
    """Reads a model, cuts it, and fixes the shapes and values of the inputs that the user named.

    If that gives a named axis one extent, axes of that name in the other inputs get it too.
    """
    model = read(path, files)
    if inputs or outputs:
        cut(model, inputs, outputs)
    symbols: set[tuple[str, int]] = set()
    for name, shape in shapes.items():
        symbols |= fix_shape(model.graph, "--shape", name, shape)
    for name, file in constants.items():
        symbols |= fix_value(model.graph, name, file)
    for other in inputs_of(model.graph):
        for axis in [] if other.name in shapes else other.type.tensor_type.shape.dim:
            sizes = [size for symbol, size in symbols if symbol == axis.dim_param]
            if len(sizes) == 1 and axis.dim_param not in ("", "?"):
                axis.dim_value = sizes[0]
    return model
