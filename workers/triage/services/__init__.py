"""Triage of a multi-service run: its trace and log, held against the contracts and the design."""
