"""Triage: what kind of failure this is, where, and how sure we are."""
