"""Delivering jobs to workers: Redis, RQ, and a local pool where there is no Redis."""
