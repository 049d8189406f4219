"""The project's OpenAPI contracts, and what is wrong with them."""

from collections.abc import Sequence
from pathlib import Path

from mendloop.workers.contracts.api import Api, open_api
from mendloop.workers.triage.project.files import BrokenFileError
from mendloop.workers.triage.project.load import contract_files


def contracts_of(root: Path, design: Sequence[str]) -> tuple[list[Api], dict[str, str]]:
    """Those that can be read, and by file why the others cannot."""
    apis, problems = [], {}
    for file in contract_files(root, design):
        try:
            api = open_api(root, file)
        except BrokenFileError as error:
            problems[file] = str(error)
        else:
            if api.root.keys() & {"openapi", "swagger"}:
                apis.append(api)
    return apis, problems


def usable_contracts(root: Path, design: Sequence[str]) -> tuple[list[Api], dict[str, str]]:
    """Those that calls can be held against, and by file the first fault. One that is not valid is used all the same."""
    apis, problems = contracts_of(root, design)
    if not apis:
        return apis, problems
    from mendloop.workers.contracts.validity import faults_of, version_of  # slow to import

    for api in apis:
        if faults := faults_of(api):
            place, cause = faults[0]
            more = f" (and {len(faults) - 1} more)" if faults[1:] else ""
            problems[api.file] = f"{place.file}: line {place.line}: {cause}{more}"
    return [api for api in apis if version_of(api)], problems
