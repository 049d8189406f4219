"""Python before 3.11.5, which Debian 12 has, matches a possessive group such as `(?:ab)*+` wrongly."""

import re
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")


def test_patterns_use_an_atomic_group_in_its_place():
    sources = [file for folder in ("daemon", "events", "workers") for file in (REPOSITORY / folder).rglob("*.py")]
    assert sources
    assert [file.name for file in sources if POSSESSIVE_GROUP.search(file.read_text())] == []
