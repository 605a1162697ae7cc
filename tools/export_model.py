"""`export_model.py NAME FILE.onnx`: exports one of Hugging Face's models with PyTorch."""

import sys
from collections.abc import Callable
from typing import Any

import torch
import transformers


def dinov2_small() -> tuple[Any, str, tuple[int, ...]]:
    model = transformers.Dinov2Model.from_pretrained("facebook/dinov2-small", **PLAIN)
    # The positions were learnt at 518 pixels. Resizing them once spares every side that work.
    embeddings = model.embeddings
    tokens = torch.zeros(1, 1 + (224 // model.config.patch_size) ** 2, model.config.hidden_size)
    positions = embeddings.interpolate_pos_encoding(tokens, 224, 224).detach()
    embeddings.interpolate_pos_encoding = lambda *_: positions
    return model, "pixel_values", (1, 3, 224, 224)


def whisper_tiny_encoder() -> tuple[Any, str, tuple[int, ...]]:
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny", **PLAIN)
    return model.encoder, "input_features", (1, 80, 3000)


PLAIN = {"attn_implementation": "eager", "dtype": torch.float32}
# Each gives a model, and the name and shape of its input.
MODELS: dict[str, Callable[[], tuple[Any, str, tuple[int, ...]]]] = {
    each.__name__: each for each in (dinov2_small, whisper_tiny_encoder)
}


class HiddenState(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Any) -> Any:
        return self.model(x).last_hidden_state


def export(name: str, file: str) -> None:
    model, input_name, shape = MODELS[name]()
    torch.onnx.export(
        HiddenState(model).eval(),
        (torch.zeros(shape),),
        file,
        input_names=[input_name],
        output_names=["last_hidden_state"],
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    export(*sys.argv[1:])
