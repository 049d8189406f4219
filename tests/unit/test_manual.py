"""The manual's links lead somewhere, and its table of settings is true of the code."""

import re
from pathlib import Path

import pytest
from pydantic import BaseModel

from mendloop.daemon.config import Config

REPOSITORY = Path(__file__).parents[2]
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md")), REPOSITORY / "examples/README.md"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def as_written(default):
    if isinstance(default, tuple):
        return ", ".join(default)
    if default is None or isinstance(default, dict | BaseModel):
        return ""
    return str(default).lower()


def test_every_setting_is_listed_with_its_default():
    in_code = {}
    for name, value in Config():
        if isinstance(value, BaseModel):
            prefix = "" if name == "repair" else f"{name}."
            in_code |= {prefix + key: as_written(default) for key, default in value}
        elif name not in ("phase", "rerun"):
            in_code[name] = as_written(value)
    tables = (REPOSITORY / "docs/configuration.md").read_text().partition("## Phases")[0]
    rows = re.findall(r"^\| (`.*?) \|(.*?)\|", tables, re.MULTILINE)
    listed = {key: default.replace("`", "").strip() for keys, default in rows for key in re.findall("`(.*?)`", keys)}
    assert listed == in_code
