"""Words of a design, in English or Chinese, reduced to what can be compared."""

import re
from functools import lru_cache

FILLER = frozenset(
    """a an and any are as at be by can does each for from get give gives has have if in into is it its must no not of
    on one or so than that the their then this to was when where which will with without answer answers return returns
    string integer number boolean array object error body request response status code test case should api post put
    patch delete id 返回 请求 响应 接口 字段 错误 服务 状态 如果 一个 必须 可以""".split()  # noqa: SIM905
)
NUMBER_WORDS = dict(enumerate(("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), 2))
VAGUE = re.compile(
    r"(?i)\b(?:several|a few|(?<!how )(?<!as )many|some (?:time|number|amount|period)|a (?:short |little )?while"
    r"|(?:reasonabl|suitabl|sensibl)[ey]|(?:appropriate|adequate|sufficient|excessive|repeated)(?:ly)?|roughly"
    r"|approximately|promptly|(?<!as )soon|shortly|timely|gracefully|usually|typically|generally|normally|ideally"
    r"|a (?:small|large|modest|limited|certain|fair)|(?:large|big|small|long|short|strong|high|low|early) enough"
    r"|(?:too|very|overly) (?:large|big|long|heavy|old|late|often)|as (?:needed|necessary)|(?:if|where) possible"
    r"|in good time|well (?:before|ahead)|might|etc)\b"
    r"|若干|多次|数次|几[次天个]|适当|合理|适量|酌情|尽快|尽量|及时|大约|左右|一段时间|视情况|必要时|原则上"
    r"|一定的?(?:数量|比例|时间|金额|次数|费用)|较[长短大小多少高低早晚]|(?<![超通不])[过太][长大多高久重晚]"
    r"|一般|通常|少量|大量|(?:退还|退回|返还|收取|扣除)部分|临近|不宜"
)
UNDECIDED = re.compile(
    r"(?i)\b(?:tb[dc]|to be (?:decided|determined|defined|confirmed|agreed)|undecided|unspecified|open question"
    r"|not (?:yet )?(?:been )?(?:decided|specified|settled|defined|agreed)|left (?:open|to the impl))"
    r"|待定|未定|待确认|待讨论|待补充|另行|尚未(?:确定|决定)"
)
# Pairs of claims that cannot both hold for one subject, with how alike two sentences must be to have one subject.
OPPOSITES = (
    (r"\b(?:still|remains?|kept|retained|stays)\b|仍|保留", r"\b(?:deleted|removed|purged|no longer)\b|删除|不再", 0.2),
    (r"ascending|(?:oldest|lowest|cheapest) first|升序", r"descending|(?:newest|latest|highest) first|[降倒]序", 0.2),
    (r"round\w* up|向上取整", r"round\w* down|truncat|向下取整|舍去", 0.2),
    (r"case.sensitive|(?<!不)区分大小写", r"case.insensitive|ignor\w+ (?:letter )?case|(?:不区分|忽略)大小写", 0.2),
    (r"\binclu[sd]|(?<!不)包[含括]", r"\bexclu[sd]|left out|不包?[含括]", 0.5),
    (r"\bbefore\b|之前", r"\bafter\b|之后", 0.7),
    (r"^(?!.*(?:only|只)).*(?:\b(?:may|can)\b|可以|允许)", r"\b(?:may not|must not|cannot)\b|不[可得能允]|禁止", 0.8),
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


def gives(text: str, value: object) -> bool:
    """Whether the text states a number or a word."""
    if type(value) in (int, float):
        return value in numbers(text)
    return isinstance(value, str) and bool(value) and names(text, value)


def names(text: str, word: str) -> bool:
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
