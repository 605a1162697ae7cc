"""The text of the programs that run an imported model."""

from loomtile_onnx import spelling
from loomtile_onnx.network import Network
from loomtile_onnx.source import from_template


def schedule_for(target: str, precision: str) -> str:
    """As a further argument, after its comma. The CPU has only bf16."""
    if precision == "f32" or (target == "cpu" and precision != "bf16"):
        return ""
    schedule = f"lt::everywhere(lt::precision::{precision})"
    if target == "cuda" and precision != "tf32":
        schedule += f" + lt::everywhere(lt::stored_as<lt::{precision}>)"
    return f", {schedule}"


class ProgramWriter:
    """Writes main.cpp and main.cu. An input that no output needs still takes up an argument."""

    def __init__(self, network: Network, namespace: str) -> None:
        self.network = network
        self.namespace = namespace
        self.used = network.used_inputs()
        self.files = [f"{spelling.identifier(each.name, 'input')}.npy" for each in network.inputs]
        self.inputs = {place: self.name_of(str(value.code)) for place, value in self.used.items()}
        self.outputs = dict(enumerate(map(self.name_of, network.outputs)))

    def name_of(self, key: str) -> str:
        return f"::{self.namespace}::{self.network.lines[key].identifier}"

    def saves(self, result: str) -> str:
        return "".join(
            f'  lt::save_npy(folder / "output_{place}.npy", {result.format(place)});\n'
            for place in self.outputs
        )

    def on_cpu(self) -> dict[str, str]:
        result = "std::get<{}>(results)"
        inputs = bindings(self.inputs, "input_{}")
        every = ",\n            ".join(inputs + bindings(self.outputs, result))
        return {
            "headers": "",
            "first_run": f"  auto results = net({', '.join(inputs)});\n",
            "saves": self.saves(result),
            "run": f"net.run({every})",
            "where": "on one thread",
        }

    def on_cuda(self) -> dict[str, str]:
        """The tensors stay on the device. Which branch of an If runs cannot be put in a graph."""
        inputs = bindings(self.inputs, "device_input_{}.view()")
        every = ",\n            ".join(inputs + bindings(self.outputs, "output_{}.view()"))
        lines = [
            f"const lt::device_tensor<{spelling.element(value.dtype)}> "
            f"device_input_{place}(input_{place});"
            for place, value in self.used.items()
        ]
        lines.append(f"net.reserve({', '.join(inputs)});")
        lines += [
            f"lt::device_tensor<lt::element_t<decltype({name})>> "
            f"output_{place}(\n      net.extents_of({', '.join([name, *inputs])}));"
            for place, name in self.outputs.items()
        ]
        if any("lt::if_else(" in line.code for line in self.network.lines.values()):
            lines.append(f"const auto run = [&] {{\n    net.run({every});\n    net.wait();\n  }};")
        else:
            lines += [
                f"const lt::cuda_graph graph([&](auto on) {{\n    net.run(on, {every});\n  }});",
                "const auto run = [&] {\n    graph.replay();\n    net.wait();\n  };",
            ]
        return {
            "headers": "#include <loomtile/cuda.hpp>\n",
            "first_run": "".join(f"  {line}\n" for line in [*lines, "run();"]),
            "saves": self.saves("output_{}.to_host()"),
            "run": "run()",
            "where": "on the GPU",
        }

    def program(self, target: str, *, embeds: bool, precision: str) -> str:
        network = self.network
        weights = "lt::load_weights(arguments[0])"
        embedded = f'std::string_view(arguments[0]) == "-" ? ::{self.namespace}::embedded_weights()'
        return from_template(
            "main.in",
            namespace=self.namespace,
            target=target,
            schedule=schedule_for(target, precision),
            includes='#include "weights.hpp"\n' if embeds else "",
            usage=" ".join(["WEIGHTS|-" if embeds else "WEIGHTS", "OUT_DIR", *self.files]),
            results=", ".join(network.lines[key].identifier for key in network.outputs),
            count=str(2 + len(network.inputs)),
            loads="".join(
                f"  const auto input_{place} = "
                f"lt::load_npy<{spelling.element(value.dtype)}>(arguments[{place + 2}]);\n"
                for place, value in self.used.items()
            ),
            weights=f"{embedded} : {weights}" if embeds else weights,
            **(self.on_cuda() if target == "cuda" else self.on_cpu()),
        )


def bindings(names: dict[int, str], data: str) -> list[str]:
    """`data` has a field for the place."""
    return [f"{name} = {data.format(place)}" for place, name in names.items()]
