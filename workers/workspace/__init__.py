"""Workspaces: snapshots made runnable, outside the project."""
