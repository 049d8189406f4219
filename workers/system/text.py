"""Bytes as people and tools save them, turned into text, and the comparing of texts."""

import codecs
import json
import re
from collections.abc import Iterable
from contextlib import suppress

_XML_DECLARATION = re.compile(rb"""<\?xml[^>]{0,60} encoding=["'](?!(?i:utf|us-ascii))([\w.-]{1,40})["']""")


def decode(data: bytes) -> str:
    """UTF-8, unless the bytes are UTF-16 or an XML declaration names another encoding.

    A stray byte in UTF-8 is read as Windows-1252, and changes nothing around it.
    """
    encoding = json.detect_encoding(data)
    if declared := _XML_DECLARATION.match(data):
        with suppress(LookupError, UnicodeError):
            return data.decode(declared[1].decode(), "replace")
    return data.decode(encoding, "stray_as_windows_1252" if encoding.startswith("utf-8") else "replace")


def _stray_as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


def shared_length(ours: Iterable[object], theirs: Iterable[object]) -> int:
    """How many characters or items the two have in common at their start."""
    length = 0
    for our_item, their_item in zip(ours, theirs, strict=False):
        if our_item != their_item:
            break
        length += 1
    return length


codecs.register_error("stray_as_windows_1252", _stray_as_windows_1252)
