"""Learning from observed transitions. Nothing here imports the true transition model.

There are two learning rules, and each updates all of a cell's targets at once (thesis §4.1):
`value_iteration` (the counting rule) and `td_update` (the td and q rules). Both use float32
arithmetic without fused operations, so that results are bit-identical on every processor.
"""
