"""Turns ONNX models into loomtile code. Its interface is the command `loomtile-import`."""

__version__ = "0.2.0"
