"""Which tests a save runs, on the real pytest in a real workspace."""

import shlex
import sys

import pytest

from support.programs import write_files
from support.saves import run_after_save

CHECK = f"{shlex.quote(sys.executable)} -m pytest -q --junitxml={{report}}"
PROJECT = {
    "shop/__init__.py": "",
    "shop/tax.py": "RATE = 5\n",
    "shop/cart.py": "from .tax import RATE\n",
    "shop/mail.py": "",
    "shop/plugin.py": "",
    "README.md": "",
    "tests/test_tax.py": "from shop import tax\ndef test_tax(): assert tax.RATE == 5\n",
    "tests/test_cart.py": "import shop.cart\ndef test_cart(): pass\n",
    "tests/test_mail.py": "import shop.mail\ndef test_mail(): pass\n",
}


@pytest.mark.parametrize(
    ("save", "expected"),
    [
        pytest.param({"shop/tax.py": "RATE = 2 + 3\n"}, {"tax", "cart"}, id="through other modules"),
        pytest.param({"shop/tax.py": "RATE = 6\n"}, {"tax"}, id="a failure among the nearest ends the run"),
        pytest.param({"shop/plugin.py": "NAME = 1\n"}, {"tax", "cart", "mail"}, id="a module that nobody imports"),
        pytest.param({"README.md": "A shop.\n"}, set(), id="prose"),
    ],
)
def test_a_save_runs_the_tests_that_can_see_it(tmp_path, monkeypatch, save, expected):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    ran = run_after_save(write_files(tmp_path / "project", PROJECT), CHECK, save)
    assert {test.rpartition("::test_")[2] for test in ran} == expected
