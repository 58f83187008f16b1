"""Parameter sweeps and fleet sizing."""
