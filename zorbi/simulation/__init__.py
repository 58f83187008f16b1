"""Live and replayed simulations."""
