"""Signals for matters that designs often forget: order, letter case, white space, rounding, defaults and the like."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations

from mendloop.workers.triage.project.derivation import STRING, value_of
from mendloop.workers.triage.project.endpoints import fields_in
from mendloop.workers.triage.services.diagnosis import CallDiagnosis
from mendloop.workers.triage.services.origin import handling
from mendloop.workers.triage.services.scene import Scene
from mendloop.workers.triage.services.symptom import Difference, is_reordering
from mendloop.workers.triage.services.topic import Topic, design_gap
from mendloop.workers.triage.services.trace import Hop
from mendloop.workers.triage.services.wording import states_value, terms

ORDER, CASE, SPACE = "the order of the list", "letter case", "surrounding white space"
ROUNDING, TOUCHING = "rounding", "ranges that only touch"
DEFAULT, NOTHING = "what holds when the field is left out", "what to answer when there is nothing to report"
CHOICE, TIE = "which of several is taken", "which is taken when two rank the same"
# Any of these words in the design means that it has dealt with the matter.
SETTLED_BY = {
    ORDER: r"\b(?:sort|ordered|ordering|in (?:\w+ ){0,2}order\b|order(?::| of| by)|ascending|descending|alphabetical"
    r"|chronological|\w+(?:est|er|ent)(?: \w+)? first|comes? first|(?:listed|ranked|arranged) by"
    r"|to (?:the )?(?:high|low|new|old|large|small))|排序|顺序|[升降倒]序|排列|在前|从.到.|由.到.",
    CASE: r"\b(?:letter case|case.(?:in)?sensitiv|(?:upper|lower).?cas|capital|(?:ignor\w+|of|to|any) case)|[大小]写",
    SPACE: r"\b(?:trim|strip|white ?space|spaces|blank|padding)|空格|空白",
    ROUNDING: r"\b(?:round|floor|ceil|truncat|nearest|decimal|fraction|(?:every|each|per|a) (?:full|whole)|started"
    r"|begun|part(?:ial|s? of|.?thereof)?\b|pro.?rat|remainder)"
    r"|每.{0,3}满|不[足满].{0,12}(?:[按算]|不计)|取整|四舍五入|舍去|进位|保留.{1,3}位|按比例|零头",
    DEFAULT: r"\b(?:default|omit|absent|unless|left out|not (?:given|set)|(?:\w+s|if|when|with) no\b|none\b|without)"
    r"|默认|缺省|没有|[未不][指传填]",
    NOTHING: r"\b(?:null|none|empty|nothing)\b|空",
    CHOICE: r"\b(?:\w{2,}est|most|least|first|last|in turn|next|order)\b|最|第一|依次|顺序|轮流|优先",
    TIE: r"\b(?:ties?|tied|level|equal(?:ly)?|the same (?:number|count|score)|alphabet\w*)\b|相同|相等|并列|一样",
    TOUCHING: r"\b(?:(?:in|ex)clu[sd]|half.open|back.to.back|adjacent|touch|same (?:day|time|moment)"
    r"|start\w* (?:when|as))|不含|[左右][开闭]|相邻|相接|紧接",
}
FALLBACK = re.compile(r"""(?:\.(?!get\()|\.get\(["'])(\w+)(?:["'],| \|\|| \?\?) ?["']\w""")
GREATEST = re.compile(r"(?i)\b(?:most|highest|largest|greatest|best|latest|newest|top)\b|最[多高大新晚]")
LEAST = re.compile(r"(?i)\b(?:fewest|least|lowest|smallest|cheapest|earliest|oldest|nearest)\b|最[少低小早近]")
RANKS = re.compile(r"\b(?:min|max|sort|sorted|toSorted|most_common)\(")
RANKS_DOWN = re.compile(r"\b(?:max|most_common)\(|reverse|\bb\S* - a\b|: \(?-\w")
TAKES_FIRST = re.compile(r"\[0\]|\.(?:find|shift|pop)\(|\bnext\(")
DIVISOR = re.compile(r"/ ?([\w.]+)")
EMPTY: tuple[object, ...] = (None, 0, "", [], "none", "n/a", "-")
PRECEDENCE = re.compile(r"(?i)\b(?:before|after|first|then|prior|regardless|(?:pre|post)-\w+)\b|[先前后]")


def unstated_convention(scene: Scene, topic: Topic) -> CallDiagnosis | None:
    """The test and the code differ only on order, letter case, white space, rounding, touching ranges, a default, an
    empty answer, a tie or which of several is taken, and the design is silent on it. Gives `spec_ambiguous`.
    """
    # Whoever took the input may be the one that was told how to treat it.
    units = {None, *(hop.callee for hop in (*scene.chain, *scene.earlier))}
    involved = [s for s in scene.project.design.statements if s.unit in units]
    words = [d.expected for d in scene.symptom.differences if isinstance(d.expected, str)]
    on_expected = [s for s in topic.binding if not words or any(states_value(s.text, word) for word in words)]
    where_to_look = {CASE: involved, SPACE: involved, DEFAULT: on_expected, NOTHING: topic.rules}
    for matter in (*_in_answer(scene, topic), *_in_request(scene), *_in_code(scene, topic)):
        statements = where_to_look.get(matter, topic.binding)
        if not any(re.search(SETTLED_BY[matter], s.text, re.IGNORECASE) for s in statements):
            return design_gap(scene, topic, f"says nothing about {matter}", topic.rules[:1])
    return None


def unordered_rules(scene: Scene, topic: Topic) -> CallDiagnosis | None:
    """An optional input switches a second rule on or off, and the design does not say which rule comes first. Gives
    `spec_ambiguous`.
    """
    top = scene.top
    sent, answered = fields_in(top.request), _amounts(top.response)
    gaps = [abs(d.got - d.expected) for d in scene.symptom.differences if _is_amount(d.got) and _is_amount(d.expected)]
    for twin in (hop for hop in scene.records.hops if str(hop) == str(top) and hop.status == top.status):
        plain, before = fields_in(twin.request), _amounts(twin.response)
        options = [name for name in sent if plain.get(name) != sent[name]]
        if len(options) != 1 or plain.get(options[0]):
            continue
        switched = [name for name in answered if any({answered[name], before.get(name)} == {0, gap} for gap in gaps)]
        about = [s for s in topic.statements if terms(options[0]) & terms(s.text)]
        indirect = switched and not terms(options[0]) & terms(switched[0])
        if indirect and about and not any(PRECEDENCE.search(s.text) for s in about):
            gap = f"does not say whether {switched[0]} is worked out before or after {options[0]}"
            return design_gap(scene, topic, gap, about[:1])
    return None


def _in_answer(scene: Scene, topic: Topic) -> Iterator[str]:
    """The conventions that would explain how the answer differs from the expected one."""
    sent = {text.strip().lower() for hop in (*scene.chain, *scene.earlier) for text in _texts(hop)}
    for difference in scene.symptom.differences:
        got, expected = difference.got, difference.expected
        if is_reordering(got, expected):
            yield ORDER
        elif is_rounding(scene, topic, difference):
            yield ROUNDING
        elif got in EMPTY and expected in EMPTY:
            yield NOTHING
        elif str(got).strip().lower() in sent and not any(states_value(s.text, expected) for s in topic.statements):
            yield from _respelling(got, expected)


def _in_request(scene: Scene) -> Iterator[str]:
    """The input is another spelling of one that the run uses elsewhere, or begins where an earlier one ends."""
    top = scene.top
    # A wrong value has many other causes, so there the other spelling must be this very case's.
    others = scene.records.hops if scene.symptom.wrong_status else scene.earlier
    known = {text for hop in others if hop not in scene.chain for text in _texts(hop)}
    for text in (text for text in _texts(top) if text not in known):
        yield from sorted({matter for other in known for matter in _respelling(text, other)})
    shouted = {word.lower() for text in _texts(top) for word in re.findall(r"\b[A-Z]{4,}\b", text) if " " in text}
    if any(states_value(s.text, word) for s in scene.project.design.statements for word in shouted):
        yield CASE
    if scene.symptom.wrong_status and any(_touches(top, hop) for hop in scene.earlier if str(hop) == str(top)):
        yield TOUCHING


def _in_code(scene: Scene, topic: Topic) -> Iterator[str]:
    """The code had to decide something on its way to the answer: a default, a part of a unit, or one of several."""
    sent, steps = fields_in(topic.hop.request), [step.text for step in topic.derivation.steps]
    if any(name not in sent for step in steps for name in FALLBACK.findall(step)) and sent:
        yield DEFAULT
    for difference in scene.symptom.differences[:1]:
        if _is_amount(difference.got) and _leaves_a_part(scene, topic):
            yield ROUNDING
        elif isinstance(difference.got, str) and difference.expected and difference.got not in sent.values():
            yield from _choice(topic, [step for step in steps if RANKS.search(step)], steps)


def _leaves_a_part(scene: Scene, topic: Topic) -> bool:
    """Whether the code divides a number of the request by a unit of measure, and something is left over."""
    sent = _amounts(topic.hop.request)
    lines = handling(scene, topic.hop)
    for step in topic.derivation.steps:
        for divisor in DIVISOR.findall(STRING.sub("", step.text)):
            units = [n for n in value_of(lines, divisor) if n > 2 and n != 100]  # not a half or a percentage
            if any(amount > unit and amount % unit for unit in units for amount in sent.values()):
                return True
    return False


def _choice(topic: Topic, rankings: Sequence[str], steps: Sequence[str]) -> Iterator[str]:
    """Code that ranks as the design says can differ from the test only on a tie."""
    if rankings:
        wanted = GREATEST if RANKS_DOWN.search(rankings[0]) else LEAST
        if any(wanted.search(rule.text) for rule in topic.binding):
            yield TIE
    elif any(TAKES_FIRST.search(step) for step in steps[:4]):
        yield CHOICE


def _respelling(ours: object, theirs: object) -> Iterator[str]:
    """The convention, white space or letter case, in which alone two texts differ."""
    if isinstance(ours, str) and isinstance(theirs, str) and ours != theirs:
        if ours.strip() == theirs.strip():
            yield SPACE
        elif ours.strip().lower() == theirs.strip().lower():
            yield CASE


def _touches(ours: Hop, theirs: Hop) -> bool:
    """Whether the two requests give ranges of which one ends exactly where the other begins."""
    for first, second in permutations((fields_in(ours.request), fields_in(theirs.request))):
        for start, end in permutations([name for name in first if name in second][:20], 2):
            points = [first[start], first[end], second[start], second[end]]
            comparable = all(map(_is_amount, points)) or all(isinstance(point, str) for point in points)
            if comparable and points[0] < points[1] == points[2] < points[3]:
                return True
    return False


def is_rounding(scene: Scene, topic: Topic, difference: Difference) -> bool:
    """A gap of one is rounding only where the code divides. A count that is off by one is a bug."""
    got, expected = difference.got, difference.expected
    if not (_is_amount(got) and _is_amount(expected)):
        return False
    gap: float = abs(got - expected)
    if gap < 1:
        # At most a cent, with room for a float's error; or one side was rounded to a whole number.
        return gap <= 0.0101 or got % 1 == 0 or expected % 1 == 0
    is_tally = expected <= 20 and any(str(hop) == str(topic.hop) for hop in scene.earlier)
    return gap == 1 and topic.derivation.makes_fractions and not is_tally


def _is_amount(value: object) -> bool:
    return type(value) in (int, float)


def _amounts(body: object) -> dict[str, float]:
    return {name: value for name, value in fields_in(body).items() if _is_amount(value)}


def _texts(hop: Hop) -> list[str]:
    parts = (*fields_in(hop.request).values(), *re.split("[/=&]", f"{hop.path}/{hop.url_part('query')}"))
    return [part for part in parts if isinstance(part, str) and part]
