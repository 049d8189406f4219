"""A judgement, and what an interactive agent does, in one line."""

from mendloop.daemon.present.line import Line
from mendloop.events.model.judgement import AgentSeen, ChangeJudged, Judgement
from mendloop.events.phrases import count, listing


def headline(judgement: Judgement) -> str:
    faults = []
    if judgement.broken:
        faults.append(f"it breaks {listing(judgement.broken)}")
    if judgement.overruled and not judgement.allow_test_changes:
        faults.append(f"it overrules {listing(judgement.overruled)}")
    if judgement.tricks:
        faults.append(f"it has a trick at {listing([f'{trick.file}:{trick.line}' for trick in judgement.tricks])}")
    if faults:
        return f"The change is refused: {'; '.join(faults)}."
    if judgement.not_judged:
        return f"The change is not judged. {' '.join(judgement.not_judged)}"
    if judgement.base == judgement.tree:
        return f"Nothing has changed since {judgement.base_name}."
    passes = f", with {count(judgement.passed, 'test')} passing" if judgement.passed else ""
    return f"The change breaks nothing since {judgement.base_name}{passes}."


def describe_notice(event: ChangeJudged | AgentSeen) -> Line:
    if isinstance(event, ChangeJudged):
        return Line("good" if event.judgement.ok else "bad", "gate", headline(event.judgement))
    match event.moment:
        case "gave_up" | "not_judged":
            return Line("ask", "hook", event.why)
        case "blocked":
            return Line("note", "hook", f"{event.agent} is sent back to its work")
        case "started":
            return Line("quiet", "hook", f"{event.agent} has begun a conversation")
        case "prompted":
            return Line("quiet", "hook", f"{event.agent} is at work")
    return Line("quiet", "hook", f"{event.agent} has stopped")
