"""Judging anybody's change against a base."""
