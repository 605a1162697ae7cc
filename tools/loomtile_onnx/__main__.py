"""The command `loomtile-import`. It checks for onnx first, since all the rest imports that."""

import importlib.util
import io
import sys
from typing import cast

from loomtile_onnx.errors import advice_to_install


def main() -> int:
    if importlib.util.find_spec("onnx") is None:
        sys.exit(f"loomtile's importer needs the package onnx: {advice_to_install()}")
    from loomtile_onnx import versions

    if lack := versions.lack_of(versions.OLDEST):
        sys.exit(f"loomtile's importer {lack}")
    from loomtile_onnx import cli

    # The summary has paths, whose bytes need not be text.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="surrogateescape")
    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
