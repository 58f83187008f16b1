"""The tick loop and its actors."""
