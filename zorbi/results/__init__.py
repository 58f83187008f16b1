"""The `Result` of a run, and its export as text and CSV."""
