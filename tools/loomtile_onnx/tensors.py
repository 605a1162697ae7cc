"""A model's stored tensors: dense, sparse, or in files beside it."""

import math
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

import numpy as np
import onnx

from loomtile_onnx.errors import ImportFailedError, first_line
from loomtile_onnx.values import MOST_ELEMENTS, Array

LFS_POINTER = b"version https://git-lfs"


def array_of(tensor: onnx.TensorProto | onnx.SparseTensorProto) -> Array:
    """Halves become float32."""
    is_sparse = isinstance(tensor, onnx.SparseTensorProto)
    try:
        data = densely(tensor) if is_sparse else np.asarray(onnx.numpy_helper.to_array(tensor))
        return data.astype(np.float32) if data.dtype == np.float16 else data
    except Exception as error:
        name = tensor.values.name if is_sparse else tensor.name
        raise ImportFailedError(
            f"the tensor {name!a} cannot be read: {first_line(error)}"
        ) from error


def densely(sparse: onnx.SparseTensorProto) -> Array:
    """Expands a sparse tensor, whose indices are either flat positions or rows of coordinates."""
    shape = tuple(sparse.dims)
    if math.prod(shape) > MOST_ELEMENTS:
        raise ValueError("it is sparse, with over 2^28 elements")
    values = onnx.numpy_helper.to_array(sparse.values)
    dense = np.zeros(shape, values.dtype)
    if values.size:
        indices = onnx.numpy_helper.to_array(sparse.indices)
        if len(indices) != len(values):
            raise ValueError(f"it has {len(indices)} indices for {len(values)} values")
        coordinates = indices.T if indices.ndim == 2 else indices[np.newaxis]
        extents = shape if indices.ndim == 2 else (dense.size,)
        dense.flat[np.ravel_multi_index(tuple(coordinates), extents)] = values
    return dense


def tensors_in(graph: onnx.GraphProto | onnx.FunctionProto) -> Iterator[onnx.TensorProto]:
    attributes = [each for node in graph.node for each in node.attribute]
    if isinstance(graph, onnx.FunctionProto):
        attributes += graph.attribute_proto
        sparse = []
    else:
        yield from graph.initializer
        sparse = list(graph.sparse_initializer)
    for each in attributes:
        yield each.t
        sparse.append(each.sparse_tensor)
        yield from tensors_in(each.g)
    for each in sparse:
        yield from (each.values, each.indices)


def links_from(path: Path) -> Iterator[Path]:
    """Yields the path, and then each path along its chain of symbolic links."""
    yield path
    if path.is_symlink():
        yield from links_from(path.parent / path.readlink())


def broken_link(path: Path) -> str:
    """Words to add to "there is no file" if the path is a broken link. Otherwise empty."""
    is_broken = path.is_symlink() and not path.exists()
    return f", only a broken link to {str(path.readlink())!a}" if is_broken else ""


def file_of(location: str, model: Path) -> Path:
    """A model may name only files in its folder and below. Links there may lead anywhere."""
    # Windows' rules know both kinds of slash, and drives.
    parsed = PureWindowsPath(location)
    if parsed.anchor or ".." in parsed.parts:
        raise ValueError(f"{location!a} is absolute, or leaves the model's folder")
    # If the model is a link, its weights may lie beside any file along the chain of links.
    files = [each.parent / location for each in links_from(model)]
    for file in filter(Path.is_file, files):
        return file
    raise ValueError(f"there is no file {location!a} beside the model{broken_link(files[0])}")


def load_external(model: onnx.ModelProto, path: Path) -> set[Path]:
    """Returns the files that it read.

    onnx's own loader refuses links, and Hugging Face's cache consists of them.
    """
    files = set()
    for tensor in (each for part in (model.graph, *model.functions) for each in tensors_in(part)):
        if tensor.data_location != onnx.TensorProto.EXTERNAL:
            continue
        entries = {each.key: each.value for each in tensor.external_data}
        try:
            file = file_of(entries.get("location", ""), path)
            size, offset = file.stat().st_size, int(entries.get("offset", 0))
            # Some writers give the length 0 for the rest of the file.
            rest = size - offset if all(tensor.dims) else 0
            length = int(entries.get("length", 0)) or rest
            with file.open("rb") as opened:
                if opened.read(len(LFS_POINTER)) == LFS_POINTER:
                    raise ValueError(f"{file.name!a} is a Git LFS pointer: run `git lfs pull`")
                if not 0 <= offset <= offset + length <= size:
                    raise ValueError(f"{file.name!a} has only {size} bytes: is it whole?")
                opened.seek(offset)
                tensor.raw_data = opened.read(length)
        except (OSError, TypeError, ValueError) as error:
            raise ImportFailedError(
                f"the external weights of {tensor.name!a} cannot be read: {first_line(error)}"
            ) from error
        tensor.data_location = onnx.TensorProto.DEFAULT
        del tensor.external_data[:]
        files.add(file)
    return files
