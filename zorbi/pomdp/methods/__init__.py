"""Solution methods. Each returns a finite-state controller."""
