"""The Ray backend: starting or joining Ray, placing actors on nodes, and detecting faults.

No other package imports Ray.
"""
