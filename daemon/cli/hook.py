"""`hook`: what an interactive agent calls when it begins and when it stops."""

import os
import sys

import typer

from mendloop.daemon.cli.common import ProjectOption, print_json

commands = typer.Typer()


@commands.command()
def hook(project: ProjectOption = None) -> None:
    """Be the hook of Claude Code, Codex, Gemini CLI or Cursor: its event on stdin, the reply on stdout.

    It sends the agent back when its work does not pass the gate. `mendloop connect` sets it up.

    Example: `mendloop hook < event.json`
    """
    from mendloop.daemon.config import find_root
    from mendloop.daemon.guard import dialects
    from mendloop.daemon.guard.hook import Conversation, project_of, unchecked_reply
    from mendloop.events.base import InputError

    if sys.stdin.isatty():
        raise InputError("an agent calls this, with its event on stdin; see `mendloop connect`")
    event, reply = None, dialects.HookReply()
    try:
        event = dialects.parse(sys.stdin.buffer.read(dialects.MAX_EVENT_BYTES + 1))
        if event and "MENDLOOP_JOB" not in os.environ:  # mendloop judges its own agents' work by itself
            reply = Conversation(find_root(project) if project else project_of(event), event).reply()
    except Exception as error:  # an agent takes exit code 2 for a block, and shows no other to the person
        reply = unchecked_reply(error)
    if reply.to_person:
        print(reply.to_person, file=sys.stderr)
    print_json(dialects.encode(reply, event))
