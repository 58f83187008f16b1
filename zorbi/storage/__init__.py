"""Files that a run writes and can be resumed from."""
