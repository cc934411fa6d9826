"""The Python API. Each command is one call of it, under the same name."""
