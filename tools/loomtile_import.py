#!/usr/bin/env python3
"""`loomtile-import`, without installing it. docs/importing.md has the details."""

import sys

from loomtile_onnx.__main__ import main

if __name__ == "__main__":
    sys.exit(main())
