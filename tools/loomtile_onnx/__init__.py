"""The package behind loomtile_import.py."""
