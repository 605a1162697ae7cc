"""The text of the generated headers."""

from pathlib import Path
from string import Template

from loomtile_onnx import spelling
from loomtile_onnx.network import PARAMETER, REFERENCE, Line, Network
from loomtile_onnx.spelling import split_outside_brackets
from loomtile_onnx.values import Array

MARK = "Written by loomtile_import.py"
WIDTH = 100
LONGEST_NAME = 120


class HeaderWriter:
    def __init__(self, network: Network) -> None:
        self.network = network
        self.leaves = spelling.DistinctNames(["__metadata__"])
        self.tensors: dict[str, Array] = {}
        self.texts = {key: line.identifier for key, line in network.lines.items()}
        self.owners = network.owners()
        self.inputs = {
            key: self.leaf("input", line.name, line.code)[1]
            for key, line in network.lines.items()
            if line.kind == "input"
        }
        for key, (name, data) in network.params.items():
            stored, self.texts[key] = self.leaf(
                "param", name, spelling.tensor_type(data.dtype, data.shape)
            )
            self.tensors[stored] = data

    def leaf(self, kind: str, wanted: str, tensor_type: str) -> tuple[str, str]:
        name = self.leaves.take(spelling.as_text(wanted)[-LONGEST_NAME:])
        return name, f"lt::{kind}<{spelling.string(name.encode())}, {tensor_type}>"

    def spelled(self, code: str) -> str:
        return REFERENCE.sub(lambda match: self.texts[match[0]], code)

    def filled(self, pieces: list[str], separator: str, indent: int) -> list[str]:
        """As many pieces to a line as fit. One that is too long is broken at its arguments."""
        lines = [" " * indent]
        for piece in [*(each + separator for each in pieces[:-1]), pieces[-1]]:
            text = self.spelled(piece)
            function, bracket, arguments = piece.partition("(")
            if len(lines[-1] + text.rstrip()) <= WIDTH:
                lines[-1] += text
            elif indent + len(text) <= WIDTH or not (function and bracket) or separator != " | ":
                lines.append(" " * indent + text)
            else:
                lines += [
                    " " * indent + self.spelled(function) + bracket,
                    *self.filled(split_outside_brackets(arguments, ", "), ", ", indent + 4),
                    " " * indent,
                ]
        return [line for line in lines if line.strip()]

    def statement(self, identifier: str, code: str, *, is_local: bool = False) -> str:
        start = f"{'  const' if is_local else 'constexpr'} auto {identifier} ="
        indent = 6 if is_local else 4
        if len(whole := f"{start} {self.spelled(code)};") <= WIDTH:
            return whole
        stages = split_outside_brackets(code + ";", " | ")
        return "\n".join([start, *(line.rstrip() for line in self.filled(stages, " | ", indent))])

    def function(self, key: str, line: Line) -> str:
        parameters = ", ".join(f"auto {self.texts[each]}" for each in line.parameters)
        body = [
            self.statement(local.identifier, local.code, is_local=True)
            for each, local in self.network.lines.items()
            if self.owners.get(each) == key and local.kind != PARAMETER
        ]
        start = f"constexpr auto {line.identifier} = []({parameters}) {{"
        return "\n".join([start, *body, f"  return {self.spelled(line.code)};", "};"])

    def definition(self, key: str, line: Line) -> str:
        if key in self.inputs:
            return f"constexpr auto {line.identifier} = {self.inputs[key]};"
        if line.parameters:
            return self.function(key, line)
        claim = line.claim.replace("T>", f"decltype({line.identifier})>")
        return self.statement(line.identifier, line.code) + (
            claim
            and f"\nstatic_assert({claim},\n"
            '              "the function must give the type that the model expects");'
        )


def model_header(
    network: Network, namespace: str, includes: list[str], weights: str
) -> tuple[str, dict[str, Array]]:
    """The text of model.hpp, and the params' data by the names that they have there."""
    writer = HeaderWriter(network)
    lines = [
        f"// {MARK}. Its params are in {weights}.",
        "#pragma once\n",
        "#include <loomtile/loomtile.hpp>",
        *(f'#include "{header}"' for header in includes),
        "\n#include <loomtile/core/header_begin.inc>",  # a tensor may have a macro's name
        f"\nnamespace {namespace} {{\n",
        "namespace lt = loomtile;\n",
        *(
            writer.definition(key, line)
            for key, line in network.lines.items()
            if key not in writer.owners
        ),
        "\n" + writer.statement("network", spelling.call("outputs", *network.outputs)),
        f"\n}}  // namespace {namespace}\n",
        "#include <loomtile/core/header_end.inc>\n",
    ]
    return "\n".join(lines), writer.tensors


def string_literals(data: bytes) -> str:
    step = 256
    return "\n".join(
        f"      {spelling.string(data[at : at + step])}" for at in range(0, len(data), step)
    )


def weights_header(weights: bytes, namespace: str) -> str:
    return from_template("weights.hpp.in", namespace=namespace, bytes=string_literals(weights))


def from_template(file: str, **parts: str) -> str:
    return Template(Path(__file__).with_name(file).read_text()).substitute(parts, mark=MARK)
