"""The jobs, and the folders that they live in."""
