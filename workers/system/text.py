"""Bytes as people and tools save them, turned into text."""

from charset_normalizer import from_bytes

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]  # the last fits any bytes, so a stray one never loses the text


def decode(data: bytes) -> str:
    return str(from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf")).best() or "")
