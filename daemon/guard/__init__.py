"""The gate for anybody's change, from the shell and from a coding agent's hook."""
