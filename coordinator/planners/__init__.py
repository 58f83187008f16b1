"""Planners that override the learned action scores: the PIBT baseline, and users' plugins."""
