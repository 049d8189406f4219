"""Recorded calls, held against an OpenAPI contract."""
