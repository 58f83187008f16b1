"""Landmark placement, the partition of cells into regions, and the hierarchy of landmark groups.

In the thesis's notation (§5.1), L is the set of landmarks, NL maps each cell to its landmark, and N
maps each landmark to its neighbours.
"""
