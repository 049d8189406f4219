import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from mendloop.daemon.cli import build
from mendloop.daemon.setup.connections import CONNECTIONS
from mendloop.daemon.setup.json_text import JsonText
from mendloop.events.base import InputError
from support.programs import write_files

APP = build()
OWN_SETTINGS = {
    "claude": {
        ".claude/settings.json": '{"permissions": {"deny": ["Read(.env)"]}, '
        '"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}}',
        ".mcp.json": '\ufeff{\r\n\t"mcpServers": {\r\n\t\t"db": {"command": "psql-mcp \\u00e9 é"}\r\n\t}\r\n}\r\n',
    },
    "codex": {
        ".codex/config.toml": '# Ours\r\nmodel = "m"  # cheap\r\n\r\n[mcp_servers.db]\r\ncommand = "psql-mcp"\r\n',
    },
    "gemini": {
        ".gemini/settings.json": '// Ours\n{\n    "url": "http://a/*b*/", /* why */\n'
        '    "hooks": {\n        "AfterAgent": [\n            // none yet\n        ]\n    } // last\n}\n',
    },
    "cursor": {".cursor/hooks.json": '{\n  "version": 1,\n  "hooks": {"stop": [{"command": "./mendloop hooked"}]}\n}'},
    "opencode": {"opencode.jsonc": '{\n  "mcp": {\n    "db": {"command": ["psql-mcp",],}, // ours\n  },\n}\n'},
}


def connect(root, *arguments):
    return CliRunner().invoke(APP, ["connect", *arguments, "--project", str(root)], catch_exceptions=False).output


def files(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize("agent", CONNECTIONS)
@pytest.mark.parametrize("has_settings", [False, True])
def test_it_adds_once_and_removing_gives_back_every_byte(tmp_path, agent, has_settings):
    before = files(write_files(tmp_path, OWN_SETTINGS[agent] if has_settings else {}))
    assert "added" in connect(tmp_path, agent)
    connected = files(tmp_path)
    assert len(connected) == len(CONNECTIONS[agent].files)
    assert all(b"mendloop" in data for data in connected.values())
    assert all(data.count(b"\r\n") in (0, data.count(b"\n")) for data in connected.values())
    assert "added" not in connect(tmp_path, agent)
    assert files(tmp_path) == connected
    assert "removed" in connect(tmp_path, agent, "--remove")
    assert files(tmp_path) == before


def test_each_agent_gets_its_own_names_and_units(tmp_path):
    for agent in CONNECTIONS:
        connect(tmp_path, agent)
    read = {name: (tomllib if "toml" in name else json).loads(data.decode()) for name, data in files(tmp_path).items()}
    stop = {"type": "command", "command": "mendloop hook", "timeout": 3600}
    for name in (".claude/settings.json", ".codex/hooks.json"):
        assert list(read[name]["hooks"]) == ["SessionStart", "UserPromptSubmit", "Stop"]
        assert read[name]["hooks"]["Stop"] == [{"hooks": [stop]}]
    assert read[".gemini/settings.json"]["hooks"]["AfterAgent"] == [{"hooks": [stop | {"timeout": 3_600_000}]}]
    assert read[".cursor/hooks.json"]["version"] == 1
    assert read[".cursor/hooks.json"]["hooks"]["stop"] == [{"command": "mendloop hook", "timeout": 3600}]
    assert read[".codex/config.toml"]["mcp_servers"]["mendloop"]["args"] == ["mcp"]
    assert read["opencode.json"]["mcp"]["mendloop"]["command"] == ["mendloop", "mcp"]


@pytest.mark.parametrize(
    ("agent", "name", "text", "cause"),
    [
        ("claude", ".mcp.json", '{"mcpServers": ', "line 1 column 16"),
        ("claude", ".mcp.json", "{\n// why\n}", "allows no comments"),
        ("claude", ".claude/settings.json", '{"hooks": {"Stop": "say"}}', "hooks.Stop should be a list"),
        ("claude", ".mcp.json", "[]", "the whole file should be an object"),
        ("claude", ".mcp.json", "[" * 100_000, "recursion"),
        ("gemini", ".gemini/settings.json", '{"a": 1,}', "allows no trailing commas"),
        ("gemini", ".gemini/settings.json", "{} /* open", "column 4"),
        ("codex", ".codex/config.toml", "model = ", "config.toml"),
        ("codex", ".codex/config.toml", "mcp_servers = {}", "inline table"),
    ],
    ids=lambda value: value[:24],
)
def test_a_file_that_does_not_parse_is_named_and_nothing_is_written(tmp_path, agent, name, text, cause):
    before = files(write_files(tmp_path, {name: text}))
    with pytest.raises(InputError, match=cause) as error:
        connect(tmp_path, agent)
    assert name in str(error.value) and files(tmp_path) == before


def test_a_tuned_hook_stays_and_only_ours_leaves_a_shared_group(tmp_path):
    group = [{"command": "uv run mendloop hook", "timeout": 5}, {"command": "lint && mendloop hook"}]
    write_files(tmp_path, {".codex/hooks.json": json.dumps({"hooks": {"Stop": [{"hooks": group}]}})})
    connect(tmp_path, "codex")
    assert json.loads(files(tmp_path)[".codex/hooks.json"])["hooks"]["Stop"] == [{"hooks": group}]
    connect(tmp_path, "codex", "--remove")
    assert json.loads(files(tmp_path)[".codex/hooks.json"]) == {"hooks": {"Stop": [{"hooks": group[1:]}]}}


def test_what_was_written_below_our_table_stays(tmp_path):
    connect(tmp_path, "codex")
    later = '\n# The database\n[mcp_servers.db]\ncommand = "psql-mcp"\n'
    with (tmp_path / ".codex/config.toml").open("a") as file:
        file.write(f'\n[mcp_servers.mendloop.env]\nA = "1"\n{later}')
    connect(tmp_path, "codex", "--remove")
    assert files(tmp_path) == {".codex/config.toml": later.encode()}


def test_a_link_and_a_mode_survive(tmp_path):
    shared = write_files(tmp_path, {"shared.json": "{}"}) / "shared.json"
    shared.chmod(0o600)
    (tmp_path / "opencode.json").symlink_to("shared.json")
    connect(tmp_path, "opencode")
    assert "mendloop" in shared.read_text() and shared.stat().st_mode & 0o777 == 0o600
    connect(tmp_path, "opencode", "--remove")
    assert (tmp_path / "opencode.json").is_symlink() and json.loads(shared.read_text()) == {}


GAPS = st.sampled_from(["", " ", "\n  ", "\r\n\t", ' // a "note", ]\n', "/* a note, } */"])


@settings(max_examples=150, deadline=None)
@given(st.lists(st.tuples(GAPS, GAPS), max_size=3), GAPS, st.booleans(), st.integers(0, 3))
def test_edits_keep_every_other_value_and_comment(gaps, last_gap, trailing_comma, index):
    items = ",".join(f'{before}"//{n}"{after}' for n, (before, after) in enumerate(gaps))
    text = f"[{items}{',' if trailing_comma and gaps else ''}{last_gap}]"
    document = JsonText(text, "comments and trailing commas")
    expected = [*document.value, {"new": [1]}]
    document.add((), None, {"new": [1]})
    assert document.value == expected
    document.remove((index % len(expected),))
    del expected[index % len(expected)]
    assert document.value == expected and document.text.count("note") == text.count("note")
