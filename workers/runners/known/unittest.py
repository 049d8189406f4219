"""Python's unittest, and Django's runner, which is built on it. Each names its tests only when it is verbose."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from mendloop.workers.reports.model import Failure
from mendloop.workers.runners.call import ANY, Affected, Call, Runner, named

_METHOD = re.compile(r"(\w+)::(\w+)")


def drop_shortcuts(call: Call) -> None:
    call.drop("--failfast", "--quiet")
    call.drop_letters("fq", among="vbc")


def override_settings(call: Call) -> None:
    if not call.has("-v", "--verbose"):
        call.add("-v")


def drop_django_shortcuts(call: Call) -> None:
    call.drop("--failfast", "--pdb")


def override_django_settings(call: Call) -> None:
    """With --noinput, a test database that a killed run left behind is replaced, and no question is asked."""
    call.drop("-v", "--verbosity", value=ANY)
    call.add("-v", "2")
    if not call.has("--noinput", "--no-input"):
        call.add("--noinput")


def select(call: Call, tests: Sequence[Failure]) -> None:
    """A method runs with all its subtests."""
    methods = [found for test in tests if (found := _METHOD.search(test.id))]
    if call.has("-k") or len(methods) < len(tests):
        return
    for pattern in dict.fromkeys(f"*.{method[1]}.{method[2]}" for method in methods):
        call.add("-k", call.as_data(pattern))


def select_affected(call: Call, affected: Affected) -> bool:
    """Each of Django's apps has a module called `tests`, which only its package tells from the others."""
    if call.has("-k") or not affected.python_tests:
        return False
    for path in map(PurePosixPath, affected.python_tests):
        module = f"{path.parent.name}.tests".removeprefix(".") if path.stem == "tests" else path.stem
        call.add("-k", call.as_data(f"*{module}.*"))
    return True


UNITTEST = Runner("unittest", named("unittest"), drop_shortcuts, override_settings, select, select_affected)
DJANGO = Runner(
    "Django",
    named("manage.py test", "django-admin test", "django test"),
    drop_django_shortcuts,
    override_django_settings,
    select,
    select_affected,
)
