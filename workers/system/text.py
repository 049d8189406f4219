"""Bytes as people and tools save them, turned into text."""

import codecs
import json
import re
from contextlib import suppress

_XML_DECLARATION = re.compile(rb"""<\?xml[^>]{0,60} encoding=["'](?!(?i:utf|us-ascii))([\w.-]{1,40})["']""")


def decode(data: bytes) -> str:
    """UTF-8, unless a byte-order mark or an XML declaration says otherwise. A stray byte changes nothing around it."""
    encoding = json.detect_encoding(data)
    if declared := _XML_DECLARATION.match(data):
        with suppress(LookupError, UnicodeError):
            return data.decode(declared[1].decode(), "replace")
    return data.decode(encoding, "stray_as_windows_1252" if encoding.startswith("utf-8") else "replace")


def _stray_as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("stray_as_windows_1252", _stray_as_windows_1252)
