"""The live page and the HTTP API, served from a thread of the daemon."""
