"""Snapshots of the working tree, and taking edits back."""
