"""Which commands a focused rerun may use. An agent can choose among commands, but never supply one."""

import shlex

from pathspec import GitIgnoreSpec

from mendloop.events.model.policy import Policy
from mendloop.events.model.reply import Reply

# Where `{report}` points in the commands that an agent is offered.
OFFERED_REPORT = ".mendloop/store/agent-report"


def as_offered(command: str) -> str:
    return command.replace("{report}", OFFERED_REPORT)


def focused_commands(policy: Policy, reply: Reply, changed: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The commands to run, and those that the agent suggested and that may not run."""
    known = {form.strip(): command for command in policy.all_commands() for form in (command, as_offered(command))}
    chosen, skipped = [], []
    for entry in (*(reply.tests_run or ()), *(reply.suggested_next_tests or ())):
        if command := known.get(entry.strip()) or _allowed(policy, entry):
            chosen.append(command)
        else:
            skipped.append(entry)
    if not chosen and not all(path.startswith("docs/") for path in changed):
        chosen = [
            rerun.command for rerun in policy.reruns if any(GitIgnoreSpec.from_lines(rerun.paths).match_files(changed))
        ]
    return tuple(dict.fromkeys(chosen)), tuple(skipped)


def _allowed(policy: Policy, entry: str) -> str | None:
    """The entry with every word quoted, so that the shell finds nothing in it to act on."""
    words = _words(entry)
    if any(prefix and words[: len(prefix)] == prefix for prefix in map(_words, policy.allow)) and "\0" not in entry:
        return shlex.join(word.replace("{report}", OFFERED_REPORT) for word in words)
    return None


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []
