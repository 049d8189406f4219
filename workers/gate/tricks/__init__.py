"""The tripwire: added code that passes tests without being right."""
