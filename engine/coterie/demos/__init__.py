"""The bundled examples: a folder each, described by its demo.toml."""
