#!/usr/bin/env python3
"""Turns an ONNX model into loomtile code and its weights. docs/importing.md has the details."""

import importlib.util
import sys

if __name__ == "__main__":
    if importlib.util.find_spec("onnx") is None:
        sys.exit("loomtile_import.py needs the package onnx: python3 -m pip install onnx")
    from loomtile_onnx import versions

    if lack := versions.lack_of(versions.OLDEST):
        sys.exit(f"loomtile_import.py {lack}")
    from loomtile_onnx.cli import main

    sys.exit(main())
