"""Reading an agent's own settings files."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from mendloop.workers.system.text import decode

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\r\n]*|/\*.*?\*/', re.DOTALL)


def home(variables: Mapping[str, str]) -> Path:
    return Path(variables.get("HOME") or Path.home())


def read_settings(path: Path) -> dict[str, Any]:
    """TOML, YAML, or JSON with comments. Empty if it is missing or broken, which is for the agent to report."""
    try:
        text = decode(path.read_bytes())
        match path.suffix:
            case ".toml":
                settings = tomllib.loads(text)
            case ".yml":
                settings = yaml.safe_load(text)
            case _:
                settings = json.loads(_STRING_OR_COMMENT.sub(lambda found: found[1] or " ", text))
    except (OSError, ValueError, yaml.YAMLError):
        return {}
    return settings if isinstance(settings, dict) else {}
