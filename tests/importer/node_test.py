"""Each of the onnx package's node tests is either refused clearly, or right."""

import re
import shutil
import warnings
from dataclasses import dataclass

import numpy as np
import onnx
import pytest
from harness import BUILD, ROOT, Case, check_all, import_as_advised
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator

pytestmark = pytest.mark.long
NAMES_A_NODE = re.compile(r"  ([\w.]+) (?:\(\d+ nodes, first )?'(.*?)'\)?: [a-z].{10,}")
RAW = re.compile(r"Traceback|Assertion|assert|\.(cc|h|py):\d|malformed")


@dataclass
class Trial:
    case: Case
    model: onnx.ModelProto
    fixed: set  # the inputs that `--constant` had to fix
    refusal: str


def as_array(value):
    """None for what no .npy file holds."""
    if isinstance(value, onnx.TensorProto):
        value = onnx.numpy_helper.to_array(value)
    is_plain = isinstance(value, np.ndarray | np.generic) and value.dtype.isbuiltin == 1
    return value if is_plain and value.dtype != object else None


def trial_of(test):
    folder = BUILD / "node_cases" / test.name
    folder.mkdir(parents=True)
    onnx.save(test.model, folder / "model.onnx")
    ((inputs, outputs),) = test.data_sets
    if re.match(r"test_logsoftmax_small_log_probability_float32.*_expanded", test.name):
        # They hold LogSoftmax's results, but their graphs round a sum to 1 before its logarithm.
        outputs = ReferenceEvaluator(test.model).run(
            None, {test.model.graph.input[0].name: inputs[0]}
        )
    for kind, values in (("input", inputs), ("output", outputs)):
        for k, array in enumerate(map(as_array, values)):
            np.save(folder / f"{kind}_{k}.npy", np.array("none") if array is None else array)
    files = {each.name: folder / f"input_{k}.npy" for k, each in enumerate(test.model.graph.input)}
    fixed, refusal = import_as_advised(folder / "model.onnx", folder / "out", files)
    return Trial(Case(folder, test.rtol, test.atol), test.model, fixed, refusal)


@pytest.fixture(scope="module")
def trials():
    shutil.rmtree(BUILD / "node_cases", ignore_errors=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # some overflow on purpose
        tests = collect_testcases(None)
    return [trial_of(test) for test in tests]


def nodes_in(graph):
    for node in graph.node:
        yield from ((node.op_type, name) for name in (node.name, *node.output))
        for attribute in node.attribute:
            yield from nodes_in(attribute.g)


def manual():
    return " ".join((ROOT / "docs/importing.md").read_text().split())


def test_the_manual_has_the_count_of_imported_node_tests(trials):
    accepted = [each for each in trials if not each.refusal]
    alone = sum(not each.fixed for each in accepted)
    claim = (
        f"{len(accepted):,} of the {len(trials):,} node tests of onnx {onnx.__version__}, "
        f"{alone:,} of them with no option"
    )
    assert claim in manual()


def test_most_node_tests_are_imported_with_no_option(trials):
    """The share is 700 of the 1,325 that onnx 1.22 has, beside those that expand a function."""
    plain = [each for each in trials if "_expanded" not in each.case.folder.name]
    alone = sum(not each.refusal and not each.fixed for each in plain)
    assert alone / len(plain) >= 700 / 1325
    assert f"{alone} of the {len(plain):,} that are not `_expanded`" in manual()


def test_each_refusal_of_a_node_test_names_a_node_and_a_cause(trials):
    def is_clear(trial):
        _, *lines = trial.refusal.splitlines()
        matches = [NAMES_A_NODE.fullmatch(line) for line in lines if line.startswith(" ")]
        nodes = set(nodes_in(trial.model.graph))
        named = all(each and (each[1].split(".")[-1], each[2]) in nodes for each in matches)
        return matches and named and not RAW.search(trial.refusal)

    refused = [each for each in trials if each.refusal]
    unclear = [each.refusal for each in refused if not is_clear(each)]
    assert refused
    assert not unclear, "".join(unclear)


def test_each_imported_node_test_is_right(trials):
    check_all("nodes", [each.case for each in trials if not each.refusal], together=60)
