"""Parsers for map and benchmark file formats. `worlds.load` selects one by file suffix."""
