"""Judging changes that mendloop did not make, for `mendloop gate` and for the hook of a person's own agent."""
