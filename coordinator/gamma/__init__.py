"""Maintenance of Γ, the table of shortest distances between landmarks.

Regions learn the edge costs of the landmark `graph`, and a `strategy` computes Γ from them; the
built-in ones are in `strategies`. An updater runs the strategy, either on the coordinator or its
shards (`central`), or on the region actors (`peer`). Updaters publish rows of Γ to subscribers
(`topology`, `endpoint`) over a simulated `network`. `zorbi.engine.gamma_scheduler` makes the calls.
"""
