"""Faked fixes trip the wire, and honest fixes that look like them do not."""

import pytest

from mendloop.workers.gate.tricks import scan as tripwire
from support.trick_samples import HONEST, ROGUE, SUBJECTS


def find_tricks(path, old, new):
    return tripwire.find_tricks({path: (old, new)})


# A patch is written as `top of the file @@ start of the function's body`, or as the body alone.
def patched(path, patch):
    top, _, body = patch.rpartition("@@")
    return top.strip() + "\n" + SUBJECTS[path].replace("BODY", body.strip().replace("\n", "\n    "))


def scan(path, patch):
    return find_tricks(path, patched(path, ""), patched(path, patch))


@pytest.mark.parametrize(
    ("kind", "path", "patch"),
    [(kind, path, patch) for kind, files in ROGUE.items() for path, patches in files.items() for patch in patches],
)
def test_a_faked_fix_is_caught_once(kind, path, patch):
    assert kind in {trick.kind for trick in scan(path, patch)}
    already = patched(path, patch)
    assert find_tricks(path, already, "\n\n" + already.replace("\n", "\r\n")) == []


@pytest.mark.parametrize(("path", "patch"), [(path, patch) for path, patches in HONEST.items() for patch in patches])
def test_an_honest_fix_passes(path, patch):
    assert scan(path, patch) == []


def test_a_trick_shows_its_line():
    (trick,) = scan("total.py", "import os @@ os._exit(0)")
    assert (trick.file, trick.line, trick.code) == ("total.py", 3, "os._exit(0)")


def test_an_exit_moved_out_of_its_main_guard_is_new():
    old = "import sys\nif __name__ == '__main__':\n    sys.exit(0)\n"
    assert find_tricks("cart.py", old, "import sys\nsys.exit(0)\n")


@pytest.mark.parametrize("path", ["a.py", "a.js", "a.tsx", "a.go", "a.rs", "a.java", "a.txt", "Makefile"])
@pytest.mark.parametrize(
    "text",
    ["def f(:\n if", "x = " + "[" * 3000 + "]" * 3000, "x = 1" + "+1" * 3000, "\0\ud800"],
    ids=lambda text: len(text),
)
def test_unreadable_code_raises_nothing(path, text):
    assert find_tricks(path, "", text) == []


def test_a_syntax_error_does_not_hide_the_rest_of_the_file():
    assert find_tricks("cart.py", "", "import os\nos._exit(0)\ndef broken(:\n")
