"""examples/amplifier beside NumPy, and what it refuses. CTest gives the program's path."""

import json
import os
import re
import resource
import signal
import struct
import subprocess
from pathlib import Path

import nam
import numpy as np
import pytest

PROGRAM = Path(os.environ["LOOMTILE_AMPLIFIER"]).resolve()
FILES = ("in.wav", "out.wav", "--model", "amp.nam")


def wav(frames, rate=48000):
    """A file's bytes, from frames by channels of int16 or float32."""
    channels, size, data = frames.shape[1], frames.itemsize, frames.tobytes()
    code = 3 if frames.dtype == np.float32 else 1
    form = (code, channels, rate, rate * channels * size, channels * size, 8 * size)
    body = struct.pack("<8sIHHIIHH4sI", b"WAVEfmt ", 16, *form, b"data", len(data)) + data
    return struct.pack("<4sI", b"RIFF", len(body)) + body


def result():
    """The frames and the rate of out.wav."""
    data = Path("out.wav").read_bytes()
    assert data.startswith(b"RIFF")
    channels, rate = struct.unpack_from("<HI", data, data.index(b"fmt ") + 10)
    return np.frombuffer(data[data.index(b"data") + 8 :], "<f4").reshape(-1, channels), rate


def noise(frames, channels=1):
    return np.random.default_rng(1).integers(-30000, 30000, (frames, channels), np.int16)


def amplifier(*arguments, **options):
    command = [PROGRAM, *arguments]
    return subprocess.run(command, capture_output=True, errors="replace", check=False, **options)


def check_output(sound, *options):
    done = amplifier(*FILES, *options)
    assert done.returncode == 0, done.stderr
    expected = np.stack([nam.play(nam.model(), channel / 32768) for channel in sound.T], axis=1)
    frames, rate = result()
    assert (frames.shape, rate) == (sound.shape, 48000)
    np.testing.assert_allclose(frames, expected, rtol=0, atol=2e-5)
    return done.stdout


def check_refusal(cause, *arguments, **options):
    """No file may change, come or go."""

    def files():
        return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}

    before = files()
    done = amplifier(*(arguments or FILES), **options)
    assert done.returncode > 0
    assert cause in done.stderr
    assert files() == before


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.wav").write_bytes(wav(noise(100)))
    Path("amp.nam").write_text(json.dumps(nam.model()))
    Path("out.wav").write_text("an earlier take")


@pytest.mark.parametrize(("channels", "block", "blocks"), [(1, 64, 79), (2, 333, 16)])
def test_it_agrees_with_numpy(channels, block, blocks):
    sound = noise(5000, channels)
    Path("in.wav").write_bytes(wav(sound))
    report = check_output(sound, "--block", str(block))
    assert f"{blocks} blocks of {block} samples at 48000 Hz" in report
    assert f"budget of {block / 0.048:.1f} us" in report
    median, percentile, worst = map(float, re.findall(r"([\d.]+) us +[\d.]+%", report))
    assert 0 < median <= percentile <= worst


def test_a_later_spelling_with_a_bom_and_crlf_is_the_same_model():
    model = nam.later_model()
    del model["sample_rate"]
    text = json.dumps(model, indent=1, ensure_ascii=False)
    Path("amp.nam").write_text(text, encoding="utf-8-sig", newline="\r\n")
    check_output(noise(100))


def test_a_wav_that_was_written_to_a_pipe_is_not_truncated():
    whole = wav(noise(100))
    Path("in.wav").write_bytes(whole[:40] + b"\xff" * 4 + whole[44:])
    check_output(noise(100))


def test_made_up_weights_take_any_rate_and_no_frames():
    Path("in.wav").write_bytes(wav(noise(0), 44100))
    assert amplifier("in.wav", "out.wav").stdout.startswith("0 blocks")
    frames, rate = result()
    assert (len(frames), rate) == (0, 44100)


@pytest.mark.parametrize(
    ("make", "place", "value", "cause"),
    [
        (nam.model, "architecture", "LSTM", '/architecture is "LSTM"'),
        (nam.model, "version", "0.4.0", '/version is "0.4.0"'),
        (nam.model, "sample_rate", 44100, "is 48000 Hz, but the model is for 44100 Hz"),
        (nam.model, "sample_rate", "fast", '/sample_rate is "fast"'),
        (nam.model, "config/layers", [], "the length of /config/layers is 0"),
        (nam.model, "config/head", {"channels": 8}, "/config/head is {"),
        (nam.model, "config/layers/0/channels", 12, "0/channels is 12"),
        (nam.model, "config/layers/1/dilations/9", 256, "1/dilations is [1,2,4,"),
        (nam.model, "config/layers/1/activation", "ReLU", '1/activation is "ReLU"'),
        (nam.model, "config/layers/0/gated", True, "0/gated is true"),
        (nam.model, "config/layers/0/kernel_size", None, "0/kernel_size is missing"),
        (nam.later_model, "config/layers/0/activation/7/type", "ReLU", '7/type is "ReLU"'),
        (nam.later_model, "config/layers/0/gating_mode/2", "blended", '2 is "blended"'),
        (nam.later_model, "config/layers/1/kernel_sizes/9", 6, "kernel_sizes/9 is 6"),
        (nam.later_model, "config/layers/1/head/kernel_size", 16, "head/kernel_size is 16"),
        (nam.later_model, "config/layers/1/conv_pre_film/active", True, "film/active is true"),
        (nam.model, "weights", [0] * 13801, "the number of weights is 13801"),
        (nam.model, "weights/5", float("nan"), "is not finite"),
        (nam.model, "weights/5", float("-inf"), "is not finite"),
        (nam.model, "weights/5", 1e39, "weight 5 is 1e+39, not a finite float"),
        (nam.model, "weights/5", "0.1", 'weight 5 is "0.1"'),
        (nam.model, "weights", [1e30] * 13802, "output has a sample that is not finite"),
    ],
)
def test_other_models_are_refused(make, place, value, cause):
    model = parent = make()
    *path, last = (int(key) if key.isdigit() else key for key in place.split("/"))
    for key in path:
        parent = parent[key]
    parent[last] = value
    Path("amp.nam").write_text(json.dumps(model))
    check_refusal(cause)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("amp.nam", lambda data: data[:-100], "amp.nam: is truncated"),
        ("amp.nam", lambda _: b"", "amp.nam: is truncated or empty"),
        ("amp.nam", lambda _: wav(noise(9)), "amp.nam: is not JSON"),
        ("amp.nam", lambda _: b"[1, 2]", "amp.nam: is JSON, but no model"),
        ("amp.nam", lambda _: b"[" * 100000, "amp.nam: is nested too deeply"),
        ("in.wav", lambda data: data[:-50], "in.wav: is truncated: it has 150 of its 200 bytes"),
        ("in.wav", lambda _: b"{}", "in.wav: cannot be read as sound"),
        ("in.wav", lambda _: wav(np.float32([[0]] * 99 + [[np.nan]])), "input has a sample that"),
    ],
)
def test_damaged_and_wrong_files_are_refused(name, change, cause):
    Path(name).write_bytes(change(Path(name).read_bytes()))
    check_refusal(cause)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in.wav ./in.wav", "is also the input"),
        ("in.wav link.wav", "is also the input"),
        ("in.wav amp.nam --model amp.nam", "is also the model"),
        ("in.wav takes.wav", "takes.wav: cannot be written: it is not a regular file"),
        ("in.wav amp.nam", "its name must end in .wav"),
        ("in.wav absent/out.wav", "absent/out.wav: cannot be written"),
        ("absent.wav out.wav", "does not exist: absent.wav"),
        ("in.wav", "requires out"),
        ("in.wav out.wav --block 0", "--block"),
    ],
)
def test_wrong_arguments_are_refused(arguments, cause):
    Path("link.wav").symlink_to("in.wav")
    Path("takes.wav").mkdir()
    check_refusal(cause, *arguments.split())


def test_a_write_that_fails_keeps_the_earlier_file():
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    check_refusal("out.wav: cannot be written", preexec_fn=limit_files)
