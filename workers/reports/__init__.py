"""Readers that turn what test runners write into one failure model."""
