"""The simulated environment: grids, the motion model, events, map generators and file readers."""
