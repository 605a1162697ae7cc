"""Light headers for the files that include a model's, so that they can be linted without it."""

from pathlib import Path

from devtools import environments
from devtools.shell import ROOT, run

# For each file, the library's name, and in ONNX's text form a graph with its inputs and outputs.
MODELS = {
    "examples/detect_faces/main.cpp": (
        "detector",
        """(float[1, 3, 8, 8] input) => (float[] scores, float[] boxes) {
            scores = Relu(input)  boxes = Neg(input) }""",
    ),
    "examples/embed/main.cpp": (
        "minilm",
        """(int64[n, t] ids, int64[n, t] mask, int64[n, t, 8] segments)
            => (float[] last_hidden_state) <int64[1] last = {2}> {
            both = Add(ids, mask)  spread = Unsqueeze(both, last)  all = Add(spread, segments)
            last_hidden_state = Cast<to = 1>(all) }""",
    ),
    "tests/consumer/interface.cpp": (
        "digits",
        """(float[n, 3] tensor, bool[n, 1] view, float16[h, w] model)
            => (float[] results, bool[] state, float16[] signals, int64[] own) {
            results = Neg(tensor)  state = Not(view)  signals = Neg(model)
            own = ArgMax(tensor) }""",
    ),
}
SAVE = "import sys, onnx; onnx.save(onnx.parser.parse_model(sys.argv[1]), sys.argv[2])"


def flags_for(unit: str, folder: Path) -> list[str]:
    """Writes the header that the unit includes into `folder`."""
    name, graph = MODELS[unit]
    python, model = environments.require("onnx") / "python", folder / f"{name}.onnx"
    run([python, "-c", SAVE, f'<ir_version: 10, opset_import: ["": 22]> g {graph}', model])
    importer = ROOT / "tools/loomtile_import.py"
    run([python, importer, model, f"--out={folder / name}", f"--library={name}"], quiet=True)
    return [f"-isystem{folder / name}", '-DLOOMTILE_VOCABULARY=""']
