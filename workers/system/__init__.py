"""Processes, locks, files and text."""
