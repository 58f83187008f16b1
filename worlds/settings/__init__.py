"""Pydantic models for the scenario's events, order format and demand. None imports NumPy."""
