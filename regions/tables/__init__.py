"""The per-region value tables: their index, their arrays, and ghost-cell exchange.

Each region has one table, V[table row, target]. A host pools its regions' tables in flat arrays.
These terms are used throughout the `regions` package:

cell
    A global cell number, `y * width + x`.
owned cell
    A cell in one of the host's regions.
boundary cell
    Another host's cell within BOUNDARY_WIDTH_STEPS of an owned cell.
local cell index (`local_index`)
    A host's numbering of cells: its owned cells, region by region, and then its boundary cells.
region index (`region_index`)
    A region's number, counted from the host's first region.
ghost cell
    Another region's cell within GHOST_WIDTH_STEPS of a region, which is as far as a move with a
    slip can go. The region holds a read-only copy of its values.
table row
    The values of one cell, for every target. A table has a row for each of the region's cells and
    for each of its ghost cells.
target
    A destination to which a region learns distances: a landmark within its rings, or a cell in
    the region or its halo. `target_index` is its column in the table. Columns are sorted by
    *target key*, which is the number of a landmark, or `landmark_count + cell`.
scope
    The regions that have a given target.
displacement
    The result of one action relative to its origin cell, as an index into DISPLACEMENTS.
fixed-point value
    A distance in steps, multiplied by `fixed_point_scale` and rounded to an integer.
"""
