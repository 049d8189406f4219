"""Guarding an interactive agent: a base when it begins, and the gate when it says that it is done."""

from pathlib import Path

from mendloop.daemon.guard import notices
from mendloop.daemon.guard.dialects import HookEvent, HookReply
from mendloop.daemon.guard.headline import headline
from mendloop.daemon.guard.project import current_config, tree_of
from mendloop.daemon.loop.journal import load
from mendloop.events.base import InputError
from mendloop.events.model.judgement import AgentSeen, Judgement, Moment
from mendloop.events.phrases import count, listing
from mendloop.workers.system.layout import CONFIG_NAME, Layout
from mendloop.workers.system.masking import clean

MAX_BLOCKS = 3  # times that an agent is sent back for one piece of work
MAX_ERROR_CHARACTERS = 600
GATE_TIMEOUT_SECONDS = 3_300  # less than `connect` gives the hook, so that the person hears of it
_UNSETTLED: tuple[Moment, ...] = ("prompted", "blocked", "interrupted")
"""After these the tree may hold work of the agent's that has not passed, so the next turn keeps the same base."""


def project_of(event: HookEvent) -> Path:
    """An agent may have gone into a subfolder, and an editor may have several folders open."""
    folders = [folder.resolve() for folder in event.folders] or [Path.cwd()]
    if not folders[0].is_dir():
        raise InputError(f"the hook's event names {folders[0]}, which is no folder")
    for folder in folders:
        for place in (folder, *folder.parents):
            if (place / CONFIG_NAME).is_file() or Layout(place).log.exists():
                return place
    return folders[0]


def unchecked_reply(error: Exception) -> HookReply:
    """An error of mendloop's own never blocks the agent. The person is told of it instead."""
    cause = str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"
    cause = clean(cause)[:MAX_ERROR_CHARACTERS]
    return HookReply(to_person=f"mendloop could not judge the agent's work, so it is unchecked: {cause}")


class Conversation:
    def __init__(self, root: Path, event: HookEvent) -> None:
        self._root, self._event = root, event
        self._last = load(Layout(root)).state.guests.get(event.conversation)

    def reply(self) -> HookReply:
        last, step = self._last, self._event.step
        if step == "stop":
            return self._stop()
        if step == "interrupt":
            if last:
                left_work = last.moment in _UNSETTLED and self._snapshot() != last.base
                self._record("interrupted" if left_work else "passed", last.base, last.blocks)
        elif step == "prompt" and last and last.moment in _UNSETTLED:
            # Some agents deliver the hook's own reason as a prompt, so the count of blocks goes on.
            self._record("prompted", last.base, last.blocks)
        elif step == "prompt":
            self._record("prompted", self._snapshot())  # what the person did since the last answer is theirs
        elif not last:  # a conversation also starts when it is resumed or compacted, even in the middle of its work
            self._record("started", self._snapshot())
        return HookReply()

    def _snapshot(self) -> str:
        return tree_of(self._root, current_config(self._root)).snapshot()

    def _record(self, moment: Moment, base: str, blocks: int = 0, why: str = "") -> None:
        event = self._event
        seen = AgentSeen(
            conversation=event.conversation, agent=event.agent, moment=moment, base=base, blocks=blocks, why=why
        )
        if not notices.record(Layout(self._root), seen):
            raise InputError("the running mendloop does not answer; is it suspended?")

    def _stop(self) -> HookReply:
        if not (last := self._last):
            return self._stop_without_a_start()
        try:
            if self._snapshot() == last.base:
                self._record("passed", last.base)
                return HookReply()
            judgement = self._judge(last.base)
        except Exception as error:
            return self._let_through("not_judged", last.base, last.blocks, unchecked_reply(error).to_person)
        if judgement.ok:
            self._record("passed", judgement.tree)
            flaky = f"mendloop: {listing(judgement.flaky)} both passed and failed on the agent's work."
            return HookReply(to_person=flaky if judgement.flaky else "")
        if not judgement.is_refused:
            return self._let_through("not_judged", last.base, last.blocks, f"mendloop: {headline(judgement)}")
        if last.blocks >= MAX_BLOCKS:
            sent = f"mendloop sent {self._event.agent} back {count(last.blocks, 'time')}, and gives up."
            return self._let_through("gave_up", last.base, last.blocks, f"{sent} {headline(judgement)}")
        return self._block(judgement, last.blocks + 1)

    def _judge(self, base: str | None) -> Judgement:
        from mendloop.daemon.guard.gate import Gate  # slow to import, and not needed for an unchanged tree

        gate = Gate(self._root, actor="agent", seconds=GATE_TIMEOUT_SECONDS)
        return gate.judge(gate.snapshot(base, "the agent began") if base else gate.commit(None))

    def _block(self, judgement: Judgement, blocks: int) -> HookReply:
        from mendloop.daemon.guard.report import for_agent

        self._record("blocked", judgement.base, blocks)
        last_call = "\nYou will not be sent back again. If any of this remains, say so plainly in your answer."
        return HookReply(to_agent=for_agent(judgement) + (last_call if blocks == MAX_BLOCKS else ""))

    def _let_through(self, moment: Moment, base: str, blocks: int, why: str) -> HookReply:
        self._record(moment, base, blocks, why)
        return HookReply(to_person=why)

    def _stop_without_a_start(self) -> HookReply:
        """What has changed since HEAD may be the person's, so the agent is not sent back for it."""
        judgement = self._judge(None)
        if judgement.ok:
            self._record("passed", judgement.tree)
            return HookReply()
        why = f"mendloop did not see this conversation begin, and compared your tree with HEAD. {headline(judgement)}"
        return self._let_through("not_judged", judgement.tree, 0, why)
