"""Finding pieces of secrets whose value is known, as when a test runner has shortened one to 'ghp_HEAD...TAIL'."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

MIN_SECRET_CHARS = 16  # a shorter value is likelier a word such as `postgres`, which other text may hold too
_PIECE_CHARS = 8  # the shortest piece of a secret that is hidden
_WORDY_PIECE_CHARS = 12  # the same for one that reads like words, and so may stand in other text by chance
_SEED_CHARS = 4
_WORDY = re.compile(r"[A-Z]?[a-z_./-]+|[A-Z_./-]+")
_UNBROKEN = re.compile(r"""[^\s"'`<>&\\,\[\]]+""")  # so that masked text keeps its lines, quotes and markup


class KnownSecrets:
    def __init__(self, secrets: Iterable[str]) -> None:
        parts = {part for secret in secrets for part in _UNBROKEN.findall(secret) if len(part) >= MIN_SECRET_CHARS}
        # Every piece holds one of the seeds, which are far fewer to search for.
        self._by_seed: dict[str, set[str]] = defaultdict(set)
        for part in parts:
            for piece, at in _pieces_of(part):
                start = at + -at % _SEED_CHARS  # `at`, rounded up to a multiple of the seed's length
                self._by_seed[part[start : start + _SEED_CHARS]].add(piece)

    def replace(self, text: str, mask: str) -> str:
        """Pieces that touch or overlap become one mask."""
        likely = (piece for seed, pieces in self._by_seed.items() if seed in text for piece in pieces)
        pieces = {piece for piece in likely if piece in text}
        spans = sorted(found.span() for piece in pieces for found in re.finditer(re.escape(piece), text))
        parts: list[str] = []
        shown_from = 0
        for start, end in spans:
            if not parts or start > shown_from:
                parts += [text[shown_from:start], mask]
            shown_from = max(shown_from, end)
        return "".join(parts) + text[shown_from:]


def _pieces_of(secret: str) -> Iterator[tuple[str, int]]:
    """Each piece that is long enough to tell, with its position."""
    for at in range(len(secret) - _PIECE_CHARS + 1):
        chars = _WORDY_PIECE_CHARS if _WORDY.fullmatch(secret, at, at + _PIECE_CHARS) else _PIECE_CHARS
        if at + chars <= len(secret):
            yield secret[at : at + chars], at
    yield secret[-_WORDY_PIECE_CHARS:], len(secret) - _WORDY_PIECE_CHARS
