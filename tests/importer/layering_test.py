"""The importer's modules import each other in one direction only."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / "tools"
MODULES = {
    ".".join(path.relative_to(TOOLS).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (TOOLS / "loomtile_onnx").rglob("*.py")
}


def imports_of(path):
    """Those inside a function or under `if TYPE_CHECKING` count too."""
    for statement in ast.walk(ast.parse(path.read_text())):
        if isinstance(statement, ast.Import):
            yield from (each.name for each in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            assert statement.level == 0, f"{path} has a relative import"
            for each in statement.names:
                submodule = f"{statement.module}.{each.name}"
                yield submodule if submodule in MODULES else statement.module


def test_no_modules_import_each_other_in_a_circle():
    graph = {name: MODULES.keys() & imports_of(path) for name, path in MODULES.items()}
    assert "loomtile_onnx.values" in graph["loomtile_onnx.node"]
    TopologicalSorter(graph).prepare()  # raises a CycleError that lists the circle
