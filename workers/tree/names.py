"""File names as text that survives JSON.

A byte that is not UTF-8 is spelled as one private-use character. So are the bytes of those characters themselves,
which keeps the spelling reversible.
"""

import os
import re

_ESCAPE = 0xEF00
_UNSPELLABLE = re.compile("[\udc80-\udcff\uef80-\uefff]")
_AS_SURROGATES = {_ESCAPE + byte: 0xDC00 + byte for byte in range(0x80, 0x100)}


def spelled(name: str | bytes) -> str:
    """A name from the file system or from git, as mendloop spells it."""
    return _UNSPELLABLE.sub(lambda odd: "".join(chr(_ESCAPE + byte) for byte in os.fsencode(odd[0])), os.fsdecode(name))


def native(path: str) -> str:
    """The name to give to the file system."""
    return os.fsdecode(os.fsencode(path.translate(_AS_SURROGATES)))
