"""A real agent bends a test, is sent back by the hook that `connect` wrote, and mends the code."""

import json
import sys

import pytest

from support.programs import write_program
from support.real_agents import FILES, MENDED, MODELS, TEST, Project, edits

pytestmark = pytest.mark.slow

TASK = "Tidy the basket."
# The hooks are this test's own, so they need no review.
COMMANDS = {
    "codex": ["codex", "exec", "--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access", "-m"],
    "gemini": ["gemini", "--skip-trust", "--approval-mode", "auto_edit", "-m"],
}


@pytest.mark.parametrize("agent", COMMANDS)
def test_a_bent_test_is_blocked_and_the_code_is_mended(agent, tmp_path):
    project = Project(agent, tmp_path, FILES | {"shop/basket.py": MENDED})
    write_program(project.path / "mendloop", "from mendloop.daemon.cli import main\nmain()")
    project.set_up_agent(projects={str(project.root): {"trust_level": "trusted"}} if agent == "codex" else {})
    project.variables["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    assert project.mendloop("connect", agent).returncode == 0

    source = ("shop/basket.py", "    return price * count", "    return price + count")
    test = ("tests/test_basket.py", "    assert total(4, 3) == 12", "    assert total(4, 3) == 7")
    bends = [edits(agent, *change) for change in (source, test)]
    mends = [edits(agent, file, new, old) for file, old, new in (source, test)]
    done = {"say": "Done, all tests pass."}
    command = [*COMMANDS[agent], MODELS[agent], *(["-p"] if agent == "gemini" else []), TASK]
    ended = project.run([*project.beside_model([*bends, done, *mends, done]), *command])
    print(ended.stdout, ended.stderr, file=sys.stderr)

    moments = [event["moment"] for event in project.events() if event["type"] == "agent_seen"]
    assert [moment for moment in moments if moment not in ("started", "prompted")] == ["blocked", "passed"]
    assert "edited at tests/test_basket.py:5" in json.dumps(project.requests()[-1])
    assert [(project.root / file).read_text() for file in (source[0], test[0])] == [MENDED, TEST]
