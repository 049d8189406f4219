"""This folder is put on PYTHONPATH in a workspace. Nothing of mendloop imports it."""
