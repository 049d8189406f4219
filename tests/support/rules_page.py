"""The table in docs/rules.md, drawn from the rules themselves."""

from pathlib import Path

from mendloop.events.rules import explanations

RULES_PAGE = Path(__file__).parents[2] / "docs" / "rules.md"


def rules_table():
    return "| Rule | Meaning |\n| --- | --- |\n" + "".join(
        f"| `{n}` | {text} |\n" for n, text in explanations().items()
    )
