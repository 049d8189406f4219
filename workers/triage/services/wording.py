"""Words of a design, in English or Chinese, reduced to what can be compared."""

import re
from functools import lru_cache

FILLER = frozenset(
    """a an and any are as at be by can does each for from get give gives has have if in into is it its must no not of on
    one or so than that the their then this to was when where which will with without answer answers return returns
    string integer number boolean array object error body request response status code test case should api post put
    patch delete id 返回 请求 响应 接口 字段 错误 服务 状态 如果 一个 必须""".split()  # noqa: SIM905
)
NUMBER_WORDS = dict(enumerate(("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), 2))
VAGUE = re.compile(
    r"\b(?:several|a few|(?<!how )(?<!as )many|some (?:time|number|amount|period)|a (?:short |little )?while|reasonabl[ey]"
    r"|appropriate(?:ly)?|suitabl[ey]|sensibl[ey]|adequate(?:ly)?|sufficient(?:ly)?|roughly|approximately|promptly"
    r"|soon|shortly|timely|gracefully|usually|typically|generally|normally|ideally|a (?:small|large|modest|limited|certain)"
    r"|(?:large|big|small|long|short|strong|high|low|early) enough|(?:too|very|overly) (?:large|big|long|heavy|old|late|often)"
    r"|repeated(?:ly)?|excessive(?:ly)?|as (?:needed|necessary)|(?:if|where) possible|in good time|well (?:before|ahead)"
    r"|might|etc)\b|若干|多次|数次|几次|适当|合理|适量|酌情|尽快|尽量|及时|大约|左右|一段时间|一定的?(?:数量|比例|时间|金额|次数|费用)"
    r"|较[长短大小多少高低早晚]|过[长大多高久]|太[长大多晚久]|视情况|必要时|原则上|一般|通常|少量|大量|部分|临近|足够|不宜",
    re.IGNORECASE,
)
UNDECIDED = re.compile(
    r"\b(?:tb[dc]|todo|to be (?:decided|determined|defined|confirmed|agreed)|undecided|unspecified|open (?:question|point)"
    r"|not (?:yet )?(?:been )?(?:decided|specified|settled|defined|agreed)|left (?:open|to the impl)|implementation.defined)"
    r"|待定|未定|待确认|待讨论|待补充|另行|尚未(?:确定|决定)",
    re.IGNORECASE,
)


@lru_cache(maxsize=8_192)
def terms(text: str) -> frozenset[str]:
    """Stems of English words and pairs of Chinese characters. Identifiers fall into their words."""
    words = re.findall(r"[a-z]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    pairs = re.findall(r"(?=([\u4e00-\u9fff]{2}))", text)
    stems = (re.sub(r"(?<=...)(?:ing|ed|es|e|s|y|ies)$", "", word)[:6] for word in words if word not in FILLER)
    return frozenset(re.sub(r"(.)\1$", r"\1", stem) for stem in stems) | (frozenset(pairs) - FILLER)


@lru_cache(maxsize=8_192)
def numbers(text: str) -> frozenset[float]:
    """The amounts in a text, in digits or in words."""
    digits = re.findall(r"(?<![A-Za-z\d.])\d+(?:\.\d+)?", re.sub(r"^\s*\d+[.)、]\s|(?<=\d),(?=\d{3})", "", text))
    english = (value for value, word in NUMBER_WORDS.items() if names(text.lower(), word))
    counted = re.findall(r"([一二两三四五六七八九十])(?=[次天个位人件本张条小分周倍成折])", text.replace("一个", ""))
    chinese = ("一二三四五六七八九十".index(word.replace("两", "二")) + 1 for word in counted)
    return frozenset(map(float, (*digits, *english, *chinese)))


def names(text: str, word: str) -> bool:
    """Whether the text has the word whole, spelled exactly so."""
    return word in text and bool(re.search(rf"(?<![A-Za-z\d_]){re.escape(word)}(?![A-Za-z\d_])", text))


def overlap(ours: frozenset[str], theirs: frozenset[str]) -> float:
    """The share of the shorter set that the other has too. One shared term is chance."""
    shared = len(ours & theirs)
    return shared / min(len(ours), len(theirs)) if shared > 1 else 0
