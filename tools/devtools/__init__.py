"""The commands behind tools/dev. They use the standard library alone."""
