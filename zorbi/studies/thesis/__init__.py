"""Reproduction of the thesis's experiments, both published and proposed (`zorbi reproduce`)."""
