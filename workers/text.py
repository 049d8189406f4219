"""Bytes as people and tools save them, turned into text."""

from charset_normalizer import from_bytes


def decode(data: bytes) -> str:
    return str(from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best() or "")
