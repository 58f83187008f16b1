"""Matplotlib figures of maps and runs, and their HTML representation in notebooks."""
