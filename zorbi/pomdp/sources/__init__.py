"""Readers and writers: .pomdp files, Gymnasium, worlds, task hierarchies and controllers."""
