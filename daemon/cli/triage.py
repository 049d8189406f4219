"""`mendloop triage`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mendloop.daemon.cli.common import JsonOption, ProjectOption, print_json
from mendloop.events.base import InputError

MAX_OTHERS_SHOWN = 5

commands = typer.Typer()


@commands.command()
def triage(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Reports or run folders.")],
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what kind of failure a report shows, with evidence, and write triage.json. Opens no bug.

    Example: `mendloop triage test-results/report.xml`
    """
    from mendloop.daemon.config import find_root, load_config
    from mendloop.daemon.loop.triage_context import context_for
    from mendloop.daemon.present.terminal import err, say
    from mendloop.workers.triage.ondemand import triage_path
    from mendloop.workers.triage.survey import Survey

    root = find_root(project)
    context = context_for(root, load_config(root))
    survey = Survey(root, context.design)
    refused = False
    for path in paths:
        # With --project, a path may be given from there as well as from here.
        given = Path(path).absolute() if Path(path).exists() else root / path
        try:
            line = triage_path(root, given, context, survey)
        except (InputError, OSError) as error:
            refused, line = True, {"path": path, "error": str(error)}
        if as_json:
            print_json(line)
        elif "error" in line:
            say(("error: ", "bold red"), f"{path}: {line['error'].removeprefix(f'{path}: ')}", console=err)
        else:
            _show(root, path, line)
    raise typer.Exit(2 if refused else 0)


def _show(root: Path, path: str, line: dict[str, Any]) -> None:
    from mendloop.daemon.present.terminal import say
    from mendloop.events.model.verdict import Verdict

    verdict = Verdict.model_validate_json((root / line["triage_ref"]).read_bytes())
    colour = "bold red" if line["will_auto_apply"] else "bold yellow"
    say((path, "bold"), ": ", (verdict.category, colour), f", confidence {verdict.confidence:g}")
    others = [f"{bug['category']}: {bug['root_cause']}" for bug in line.get("other_bugs", [])]
    if (hidden := len(others) - MAX_OTHERS_SHOWN) > 0:
        others[MAX_OTHERS_SHOWN:] = [f"and {hidden} more"]
    rows = {
        "Cause": [verdict.root_cause],
        "Class": [verdict.failure_class],
        "Units": [", ".join(verdict.affected_units)],
        "Look at": [", ".join(verdict.suspect_files[:5])],
        "Evidence": list(verdict.evidence),
        "Patch": [f"{patch.target_section}: {patch.text}"] if (patch := verdict.proposed_sdd_patch) else [],
        "Question": (verdict.l3_question or "").splitlines(),
        "Also": others,
        "Written": [line["triage_ref"]],
    }
    for label, values in rows.items():
        for number, value in enumerate(filter(None, values)):
            say((f"  {'' if number else label:<10}", "dim"), value)
