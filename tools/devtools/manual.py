"""`tools/dev manual`: builds the site with tools/manual, and checks it with tests/manual."""

from devtools import environments, packages, testing
from devtools.shell import BUILD, ROOT, run, say

SITE = BUILD / "manual"
LIBCLANG = packages.Library("/usr/lib/llvm-16/lib/libclang.so.1", "libclang1-16")
# What the public headers include.
LIBRARIES = (
    packages.XSIMD,
    packages.EIGEN,
    packages.DLPACK,
    packages.ONETBB,
    packages.ZLIB,
    packages.GOOGLE_BENCHMARK,
    packages.CLANG_OPENMP,
)


def build() -> None:
    packages.require(packages.CLANG, LIBCLANG, *LIBRARIES)
    python = environments.require("manual") / "python"
    say("Building the manual")
    run(["env", f"PYTHONPATH={ROOT / 'tools'}", python, "-m", "manual"])
    testing.pytest("tests/manual", "--quiet", environment="manual")
    say(f"Open {SITE / 'index.html'}")
