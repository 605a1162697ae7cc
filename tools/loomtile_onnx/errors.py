"""What stops an import, or the translation of one node."""

import shlex
import sys


class ImportFailedError(Exception):
    """Ends the import. Its text is for the user."""


class UnsupportedError(Exception):
    """Says why one node cannot be translated. The others are still tried."""


class SymbolicError(UnsupportedError):
    """A node is unsupported because of a symbolic extent. Fixing the inputs' shapes would help."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise UnsupportedError(reason)


def advice_to_install() -> str:
    """For the Python that is running, which need not be the one on the user's PATH."""
    return shlex.join([sys.executable, "-m", "pip", "install", "--upgrade", "onnx"])


def first_line(error: Exception) -> str:
    """The first line of a library's error, shortened and escaped because it may quote the model."""
    line = str(error).strip().partition("\n")[0][:300] or type(error).__name__
    return line if line.isascii() and line.isprintable() else ascii(line)[1:-1]
