"""Adapters that speak repair-bridge/v1 on behalf of common coding agents."""
