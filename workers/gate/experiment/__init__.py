"""Catching special cases: the failing test is run with other inputs, on the base and on the candidate."""
