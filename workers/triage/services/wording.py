"""Words of a design, in English or Chinese, reduced to what can be compared."""

import re
from collections.abc import Iterable
from functools import lru_cache

from mendloop.workers.triage.project.design import Statement

FILLER = frozenset(
    """a an and any are as at be by can does each for from get give gives has have if in into is it its must no not of
    on one or so than that the their then this to was when where which will with without answer answers return returns
    string integer number boolean array object error body request response status code test case should api post put
    patch delete id 返回 请求 响应 接口 字段 错误 服务 状态 如果 一个 必须 可以""".split()  # noqa: SIM905
)
NUMBER_WORDS = {
    **{word: n for n, word in enumerate(("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), 2)},
    **{"twelve": 12, "fifteen": 15, "twenty": 20, "thirty": 30, "fifty": 50},
    **{"half": 0.5, "一半": 0.5, "twice": 2, "doubles": 2, "doubled": 2, "triples": 3},
    **{"a third": 3, "a quarter": 4, "a fifth": 5, "a tenth": 10, "one week": 7, "in a week": 7, "一周": 7},
}
CHINESE_DIGITS = {digit: value for value, digit in enumerate("一二三四五六七八九", 1)} | {"两": 2}
CHINESE_COUNT = re.compile(
    r"([二两三四五六七八九一]?十|[一二两三四五六七八九])([一二三四五六七八九]?)(?=[次天个位人件本张条小分周倍成折元秒年])"
)
# An item's number, a thousands mark, a date, the minutes of a full hour, and a standard.
NO_AMOUNT = re.compile(
    r"^[\s#|*-]*(?:\d+[.)、]|\d+(?:\.\d+)+(?= ))\s|(?<=\d),(?=\d{3})|\d{4}-\d\d-\d\d|(?<=\d):00|(?:RFC|ISO) ?\d+"
)
# A design may give the same amount in other units: minutes for seconds, a percentage for a share.
UNIT_FACTORS = (1, 7, 24, 60, 100, 1000, 1024, 3600, 60_000, 86_400)
VAGUE = re.compile(
    r"(?i)\b(?:several(?! (?:are|have|is)\b)|a few|(?<!how )(?<!as )(?<!that )(?<!so )(?<!however )many"
    r"|some (?:time|number|amount|period)|a (?:short |little )?while|a (?:small|large|modest|limited|certain)"
    r"|a (?:short|brief|long) (?:\w+ )?(?:period|time|delay|window|interval)"
    r"|(?:reasonabl|suitabl|sensibl|noticeabl)[ey]|fair|generous|unusually|repeated(?:ly| (?:\w+ )?\w{3,}s)"
    r"|(?:appropriate|adequate|sufficient|excessive|significant|substantial|slight|frequent)(?:ly)?"
    r"|roughly|approximately|promptly|(?<!as )soon|shortly|timely|gracefully|usually|typically|generally|normally"
    r"|(?:large|big|small|long|short|strong|high|low|early) enough|ideally|as (?:needed|necessary)"
    r"|(?:too|very|overly) (?:large|big|long|heavy|old|late|often)(?! (?:for|to)\b)"
    r"|(?:if|where) possible|in good time|well (?:before|ahead|after|past|over)|might|etc)\b"
    r"|若干|[多数屡]次|频繁|几[次天个]|适[当量度中]|合理|酌情|尽[快量]|及时|大约|左右|一段时间|视情况|必要时|原则上"
    r"|(?<!不)一定(?![要会是能])|较[长短大小多少高低早晚]|(?<![超通不])[过太][长大多高久重晚]"
    r"|一般|通常|少量|大量|不宜|明显|较为|临近"
)
UNDECIDED = re.compile(
    r"(?i)\b(?:tb[dc]|to be (?:decided|determined|defined|confirmed|agreed)|undecided|unspecified|open question"
    r"|not (?:yet )?(?:been )?(?:decided|specified|settled|defined|agreed)|left (?:open|to the impl))"
    r"|待.{0,6}定|未定|待确认|待讨论|待补充|另行|尚未(?:确定|决定)"
)
_LEADS = r"(?:(?:{0})(?: \w+){{0,2}} (?:first|at the top)|(?:start|begin)\w* with the (?:{0})|from (?:the )?(?:{0}) to)"
RISING = "ascending|升序|正序|从[小低早旧]到|" + _LEADS.format("oldest|earliest|lowest|smallest|cheapest")
FALLING = "descending|[降倒逆]序|从[大高晚新]到|最新.{0,4}在前|" + _LEADS.format(
    "newest|latest|most recent|highest|largest"
)
# Pairs of claims that cannot both hold for one subject, with how alike two sentences must be to have one subject.
OPPOSITES = (
    (r"\b(?:still|remains?|kept|retained|stays)\b|仍|保留", r"\b(?:deleted|removed|purged|no longer)\b|删除|不再", 0.2),
    (RISING, FALLING, 0.2),
    (r"round\w* up|向上取整", r"round\w* down|truncat|向下取整|舍去", 0.2),
    (r"case.sensitive|(?<!不)区分大小写", r"case.insensitive|ignor\w+ (?:letter )?case|(?:不区分|忽略)大小写", 0.2),
    (r"\binclu[sd]|(?<!不)包[含括]", r"\bexclu[sd]|不包?[含括]", 0.5),
    (r"\bbefore\b|之前", r"\bafter\b|之后", 0.7),
    (r"^(?!.*(?:only|只)).*(?:\b(?:may|can)\b|可以|允许)", r"\b(?:may not|must not|cannot)\b|不[可得能允]|禁止", 0.8),
)


@lru_cache(maxsize=8_192)
def terms(text: str) -> frozenset[str]:
    """Stems of English words and pairs of Chinese characters. Identifiers fall into their words."""
    words = re.findall(r"[a-z]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    pairs = re.findall(r"(?=([\u4e00-\u9fff]{2}))", text)
    stems = (re.sub(r"(?<=...)(?:ing|ed|es|e|s|y|ies)$", "", word)[:5] for word in words if word not in FILLER)
    return frozenset(re.sub(r"(.)\1$", r"\1", stem) for stem in stems) | (frozenset(pairs) - FILLER)


@lru_cache(maxsize=8_192)
def numbers(text: str) -> frozenset[float]:
    """The amounts in a text, in digits or in words."""
    bare = NO_AMOUNT.sub("", text)
    digits = re.findall(r"(?<![A-Za-z\d.])(?<![A-Z]-)\d+(?:\.\d+)?", bare)
    words = (value for word, value in NUMBER_WORDS.items() if has_word(text.lower(), word))
    counted = (_counted(*parts) for parts in CHINESE_COUNT.findall(text.replace("一个", "")))
    return frozenset(map(float, (*digits, *words, *counted)))


def amounts_of(statement: Statement) -> frozenset[float]:
    """A rule's numbers, less statuses, and less 0 and 1, which code rarely has to spell."""
    return frozenset() if statement.is_heading else numbers(statement.text) - statement.statuses - {0, 1}


def _counted(head: str, ones: str) -> int:
    value = CHINESE_DIGITS.get(head[0], 1)
    return value * 10 + CHINESE_DIGITS.get(ones, 0) if ones or head.endswith("十") else value


@lru_cache(maxsize=8_192)
def forms_of(amount: float) -> frozenset[float]:
    """How code may spell a design's amount: in another unit, or as what a percentage leaves or adds."""
    scaled = (form for factor in UNIT_FACTORS for form in (amount * factor, amount / factor))
    # A small whole number is some multiple or other by chance, and so is a status.
    forms = [form for form in scaled if form % 1 or (form > 10 and form not in (200, 400, 500))]
    if 0 < amount < 100:
        forms += [1 - amount / 100, 1 + amount / 100, 100 - amount]
    if 0 < amount < 10:  # a Chinese discount is given in tenths
        forms.append(amount / 10)
    return frozenset(round(form, 6) for form in (amount, *forms))


def is_among(amount: float, others: Iterable[float]) -> bool:
    return not forms_of(amount).isdisjoint(others)


def states_value(text: str, value: object) -> bool:
    """Whether the text states a number or a word."""
    if type(value) in (int, float):
        return value in numbers(text)
    return isinstance(value, str) and bool(value) and has_word(text, value)


def has_word(text: str, word: str) -> bool:
    """Whether the text has the word whole, spelled exactly so."""
    return word in text and bool(re.search(rf"(?<![A-Za-z\d_]){re.escape(word)}(?![A-Za-z\d_])", text))


def overlap(ours: frozenset[str], theirs: frozenset[str]) -> float:
    """The share of the shorter set that the other has too. One shared term is chance."""
    shared = len(ours & theirs)
    return shared / min(len(ours), len(theirs)) if shared > 1 else 0


def opposed(ours: str, theirs: str, *, apart: bool) -> bool:
    """Whether two sentences on one subject make opposite claims. Neighbours must be nearly the same sentence."""
    alike = overlap(terms(ours), terms(theirs))
    for claim, denial, needed in OPPOSITES:
        if alike >= (needed if apart else needed + 0.3):
            denies = [bool(re.search(denial, text.lower())) for text in (ours, theirs)]
            if denies[0] != denies[1] and re.search(claim, (theirs if denies[0] else ours).lower()):
                return True
    return False
