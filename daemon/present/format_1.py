"""Events of format 1 in words. Most read as the current event of the same name does."""

from mendloop.daemon.present.line import Line
from mendloop.events.log.lines import EVENT
from mendloop.events.model.envelope import Envelope
from mendloop.events.phrases import listing
from mendloop.events.v1 import decisions

_REVERTS = {
    "set_aside": "setting aside the protected change to",
    "put_back": "putting back the change to",
    "give_up": "taking back the agent's edits to",
    "undo": "undoing the edits to",
}


def as_current(event: Envelope) -> Envelope | Line:
    match event:
        case decisions.RepairRequested():
            step = "calling the architect" if event.role == "architect" else f"round {event.round}: calling the agent"
            return Line("work", event.bug, step)
        case decisions.SurveyRequested():
            return Line("work", event.bug, "looking at what the interrupted repair left")
        case decisions.RevertRequested():
            files = sorted({file for change in event.changes for file in change.files})
            return Line("work", event.bug, f"{_REVERTS[event.purpose]} {listing(files) or 'no file'}")
        case decisions.BugOpened():
            return Line("bad", event.bug, f"opened for {event.first_test}: {event.summary}")
        case decisions.BugExtended():
            return Line("note", event.bug, "more tests fail in the same way")
    # What later formats added to these is not shown.
    added = {"attempt": 0, "stage": "discarded", "commands": (), "snapshot": ""}
    return EVENT.validate_python(added | event.model_dump())
