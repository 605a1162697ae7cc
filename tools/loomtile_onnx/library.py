"""The text of a library that runs an imported model behind a header with no loomtile in it."""

from pathlib import Path

from loomtile_onnx import source, spelling
from loomtile_onnx.network import Network
from loomtile_onnx.values import Value

# What the header declares, and a tensor's name must not hide.
DECLARED = ("dyn", "extents", "model", "results", "state", "state_", "tensor", "view")
# Macros of Qt, Windows, curses and C, whose headers an app may include first.
MACROS = (
    *("slots", "signals", "emit", "forever", "near", "far", "small", "interface"),
    *("columns", "lines", "complex"),
)
# Halves cross the border as their bits.
ELEMENTS = {"float32": "float", "float16": "std::uint16_t", "bool": "bool"}


def element(tensor: Value) -> str:
    return ELEMENTS.get(tensor.dtype.name, f"std::{tensor.dtype.name}_t")


def listed(items: list[str], indent: int = 6) -> str:
    """A function's parameters or arguments, each on its own line if they are long."""
    line, start = ", ".join(items), "\n" + " " * indent
    return line if len(line) < 60 else start + f",{start}".join(items)


class LibraryWriter:
    """An input that no output needs is left out."""

    def __init__(self, network: Network, name: str) -> None:
        self.network = network
        self.name = name
        self.expressions = f"{name}::expression"
        used = network.used_inputs()
        keys = [*(str(each.code) for each in used.values()), *network.outputs]
        self.nodes = [network.lines[key].identifier for key in keys]
        self.tensors = [*used.values(), *network.results]
        self.names = list(map(spelling.DistinctNames([*DECLARED, *MACROS, name]).take, self.nodes))
        self.input_names = dict(zip(used, self.names, strict=False))
        self.output_names = self.names[len(used) :]

    def files(
        self, header: str, weights: bytes, folder: Path, *, embeds: bool, schedule: str
    ) -> dict[str, bytes]:
        """`header` defines the model's expressions. The library finds its weights in `folder`."""
        name = self.name
        stored = spelling.string(bytes(folder.absolute() / f"{name}.safetensors"))
        own_weights = (
            "lt::weights_in_memory(detail::embedded_weights())"
            if embeds
            else f"lt::load_weights({stored})"
        )
        texts = {
            f"{name}.hpp": self.filled("library.hpp.in"),
            f"{name}.cpp": self.filled("library.cpp.in", weights=own_weights, schedule=schedule),
            f"{name}_expression.hpp": header,
        }
        if embeds:
            texts[f"{name}_weights.cpp"] = source.from_template(
                "library_weights.cpp.in", name=name, bytes=source.string_literals(weights)
            )
        return {f"{name}.safetensors": weights} | {
            file: text.encode() for file, text in texts.items()
        }

    def filled(self, template: str, **parts: str) -> str:
        """The definitions number their parameters, so that no name of ours is hidden there."""
        count = len(self.input_names)
        inputs, outputs = range(count), range(count, len(self.tensors))
        numbered = [f"tensor_{k}" for k in range(len(self.tensors))]
        elements = list(map(element, self.tensors))
        nodes = [f"expression::{each}" for each in self.nodes]

        def parameters(places: range, names: list[str]) -> list[str]:
            kinds = [f"view<{elements[k]}>" for k in inputs]
            kinds += [f"std::span<{elements[k]}>" for k in outputs]
            return [f"{kinds[k]} {names[k]}" for k in places]

        def extents(k: int) -> str:
            return ", ".join(self.tensors[k].extent_texts())

        every = range(len(self.tensors))
        bound = [
            f'{nodes[k]} = dense({nodes[k]}, "{self.names[k]}", {numbered[k]}, '
            f"{self.names[k]}_extents)"
            for k in inputs
        ]
        written = [f"{nodes[k]} = elements_of({nodes[k]}, {numbered[k]})" for k in outputs]
        fresh = [
            f"\n      tensor<{elements[k]}>(light(own.net.extents_of("
            f"{listed([nodes[k], *bound], 10)})))"
            for k in outputs
        ]
        is_single = len(outputs) == 1
        members = "".join(f"  tensor<{elements[k]}> {self.names[k]};\n" for k in outputs)
        places = ["fresh"] if is_single else [f"fresh.{self.names[k]}" for k in outputs]
        return source.from_template(
            template,
            name=self.name,
            extents="".join(
                f"inline constexpr extents {self.names[k]}_extents{{{extents(k)}}};\n"
                for k in every
            ),
            results=f"using results = tensor<{elements[-1]}>;"
            if is_single
            else f"struct results {{\n{members}}};",
            inputs=listed(parameters(inputs, self.names)),
            tensors=listed(parameters(every, self.names)),
            numbered_inputs=listed(parameters(inputs, numbered)),
            numbered_tensors=listed(parameters(every, numbered)),
            fresh=",".join(fresh),
            arguments=listed([*numbered[:count], *places]),
            bindings=listed(["own.pool", *bound, *written]),
            **parts,
        )
