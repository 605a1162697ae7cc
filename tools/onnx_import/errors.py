FIX_EXTENTS = "Fix the inputs' extents with --shape"


class ImportFailedError(Exception):
    """Ends the import. Its text is for the user."""


class UnsupportedError(Exception):
    """Says why one node cannot be translated. The others are still tried."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise UnsupportedError(reason)


def first_line(error: Exception) -> str:
    """For an error of a library, which may quote the model."""
    return ascii(str(error).strip().partition("\n")[0][:300] or type(error).__name__)[1:-1]
