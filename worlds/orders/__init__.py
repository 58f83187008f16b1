"""Sources of an OrderBook: `read` parses a CSV file, and `generate` samples a Poisson process."""
