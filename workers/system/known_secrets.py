"""Finding pieces of secrets whose value is known, as when a test runner has shortened one to 'ghp_HEAD...TAIL'."""

import re
from collections.abc import Iterable

MIN_SECRET_CHARS = 16  # a shorter value is likelier a word such as `postgres`, which other text may hold too
_PIECE_CHARS = 8
_WORDY_PIECE_CHARS = 12
_SEED_CHARS = 4
_WORDY = re.compile(r"[A-Z]?[a-z_./-]+|[A-Z_./-]+")
_UNBROKEN = re.compile(r"""[^\s"'`<>&\\,\[\]]+""")  # so that masked text keeps its lines, quotes and markup


class KnownSecrets:
    def __init__(self, secrets: Iterable[str]) -> None:
        parts = {part for secret in secrets for part in _UNBROKEN.findall(secret) if len(part) >= MIN_SECRET_CHARS}
        self._pieces = {piece for part in parts for piece in _pieces_of(part)}
        # Every piece holds one of these, and they are far fewer to search for.
        self._seeds = {
            part[at : at + _SEED_CHARS] for part in parts for at in range(0, len(part) - _SEED_CHARS + 1, _SEED_CHARS)
        }

    def replace(self, text: str, mask: str) -> str:
        """Pieces that touch or overlap become one mask."""
        seeds = [seed for seed in self._seeds if seed in text]
        pieces = (piece for piece in self._pieces if any(seed in piece for seed in seeds)) if seeds else ()
        spans = sorted(found.span() for piece in pieces for found in re.finditer(re.escape(piece), text))
        parts: list[str] = []
        shown_from = 0
        for start, end in spans:
            if not parts or start > shown_from:
                parts += [text[shown_from:start], mask]
            shown_from = max(shown_from, end)
        return "".join(parts) + text[shown_from:]


def _pieces_of(secret: str) -> set[str]:
    def of_length(chars: int) -> set[str]:
        return {secret[at : at + chars] for at in range(len(secret) - chars + 1)}

    return {piece for piece in of_length(_PIECE_CHARS) if not _WORDY.fullmatch(piece)} | of_length(_WORDY_PIECE_CHARS)
