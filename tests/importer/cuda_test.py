"""Models imported for CUDA give their outputs on the emulator, and build under nvcc."""

import resource
import shutil

import numpy as np
import pytest
from harness import (
    BUILD,
    DATA,
    EMULATOR,
    ROOT,
    Case,
    build,
    check_all,
    for_the_emulator,
    import_model,
    needs_data,
    run,
)
from idioms_test import case, floats, model_of

FLOAT_MODELS = ["mnist-8", "espcn-x3", "ppocr-cls-mobilenetv3", "ultraface-rfb-320", "yunet-n-320"]
# One layer of BERT, as PyTorch exports it.
ENCODER = """
    xq = MatMul(x, wq)  bq = Add(xq, b)  hq = Reshape(bq, parted)
    q = Transpose<perm = [0, 2, 1, 3]>(hq)
    xk = MatMul(x, wk)  bk = Add(xk, b)  hk = Reshape(bk, parted)
    k = Transpose<perm = [0, 2, 3, 1]>(hk)
    xv = MatMul(x, wv)  bv = Add(xv, b)  hv = Reshape(bv, parted)
    v = Transpose<perm = [0, 2, 1, 3]>(hv)
    dots = MatMul(q, k)  scaled = Div(dots, root)  scores = Add(scaled, mask)
    shares = Softmax(scores)  lost = IsNaN(shares)  kept = Where(lost, nothing, shares)
    mixed = MatMul(kept, v)  by_token = Transpose<perm = [0, 2, 1, 3]>(mixed)
    joined = Reshape(by_token, whole)  o1 = MatMul(joined, wo)  o2 = Add(o1, b)  o3 = Add(o2, x)
    attended = LayerNormalization(o3, scale, b)
    f1 = MatMul(attended, up)  f2 = Add(f1, wide)  f3 = Gelu(f2)
    f4 = MatMul(f3, down)  f5 = Add(f4, b)  f6 = Add(f5, attended)
    y = LayerNormalization(f6, scale, b)"""

PLANS = """#include <iostream>
#include "0/model.hpp"
#include "1/model.hpp"
#include "emulator/machine.hpp"
int main() {
  std::cout << loomtile::explain(case_0::network, emulator::target)
            << loomtile::explain(case_1::network, emulator::target);
}
"""


def encoder_layer(heads, features, tokens, **settings):
    width = heads * features
    model = model_of(
        f"float[N,T,{width}] x, float[N,1,1,T] mask",
        "y",
        ENCODER,
        "float nothing = {0}",
        parted=np.int64([0, 0, heads, features]),
        whole=np.int64([0, 0, width]),
        root=np.float32(features**0.5),
        scale=floats(width),
        b=floats(width),
        wide=floats(4 * width),
        up=floats(width, 4 * width) / width**0.5,
        down=floats(4 * width, width) / width**0.5,
        **{f"w{name}": floats(width, width) / width**0.5 for name in "qkvo"},
    )
    mask = np.float32(np.where(np.arange(tokens) < [[[[tokens]]], [[[3]]], [[[0]]]], 0, -np.inf))
    return case(f"encoder_{width}", model, floats(3, tokens, width), mask, **settings)


def in_halves():
    nodes = "a = Conv(x, v)  b = Relu(a)  y = Conv(b, w)"
    arrays = {"v": floats(16, 8, 3, 3) / 8, "w": floats(4, 16, 3, 3) / 12}
    model = model_of("float[N,8,9,9] x", "y", nodes, **arrays)
    return case("in_halves", model, floats(2, 8, 9, 9), absolute=5e-3, flags=["--precision=f16"])


def masked_attention():
    """Its second query sees no key."""
    inputs = "float[N,2,T,8] x, bool[T,T] mask"
    model = model_of(inputs, "y", "y = Attention(x, x, x, mask)", opset=23)
    x, mask = floats(1, 2, 2, 8), np.array([[True, False], [False, False]])
    return case("masked", model, x, mask, expected=[x * mask[:, :1]])


def test_attention_and_a_model_in_halves():
    check_all("cuda", [encoder_layer(2, 8, 19), masked_attention(), in_halves()], emulated=True)
    folder = BUILD / "cuda/0"
    assert "stored_as<" in (folder / "2/main.cu").read_text()
    (folder / "plans.cpp").write_text(PLANS)
    plans = run([build(folder / "plans.cpp", f"-I{ROOT / 'tests'}")])
    assert plans.count("each tile of the scores") == 2, plans


def test_precisions_of_a_gpu_need_its_target(tmp_path, capsys):
    with pytest.raises(SystemExit):
        import_model(["model.onnx", "--out", str(tmp_path), "--precision=tf32"])
    assert "add --target cuda" in capsys.readouterr().err


def test_the_example_follows_a_square_through_its_frames():
    source = BUILD / "cuda_frame.cpp"
    source.parent.mkdir(parents=True, exist_ok=True)
    source.write_text(for_the_emulator(ROOT / "examples/cuda_frame/main.cu"))
    folders = [f"-I{ROOT / 'tests'}", f"-I{ROOT / 'examples/cuda_frame'}"]
    assert run([build(source, *folders, libraries=EMULATOR)]).count("strongest edge") == 3


def seconds_to_build(compiler, source, *flags):
    """Of the processor, which other work on the machine disturbs less than the clock."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    include = f"-I{ROOT / 'include'}"
    run([compiler, "-std=c++20", "-O2", include, *flags, source, "-o", source.with_suffix("")])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@pytest.fixture(params=[*FLOAT_MODELS, "encoder"])
def whole_model(request):
    if request.param == "encoder":
        return encoder_layer(12, 32, 70)
    return Case(DATA / "models" / request.param)


@pytest.mark.long
@needs_data
def test_a_model_on_the_emulator(whole_model):
    check_all("cuda_model", [whole_model], level="-O1", emulated=True)


@pytest.mark.long
@needs_data
@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on PATH")
def test_a_model_builds_under_nvcc(whole_model, tmp_path, capsys):
    whole_model.import_into(tmp_path, "--target=cuda")
    cpu = seconds_to_build("g++", tmp_path / "main.cpp", "-march=native")
    gpu = seconds_to_build("nvcc", tmp_path / "main.cu", "-arch=sm_80")
    with capsys.disabled():
        print(f"\n{whole_model.folder.name}: g++ {cpu:.1f} s, nvcc {gpu:.1f} s: {gpu / cpu:.2f}")
