"""Scenarios: the user's description of a run, and its TOML file format.

`model` defines `Scenario` from the groups in `settings`. `loading` is the entry point for reading
one, and `writing` and `template` generate scenario files.
"""
