import pytest

from mendloop.workers.gate.new_tests import only_adds_tests
from mendloop.workers.gate.protected import FIXTURE, TEST
from mendloop.workers.tree.disk import PLAIN, Version

PY = "from fees import fee\n\n\ndef test_hour():\n    paid = fee(60)\n    assert paid == 275\n"
JS = "describe('fee', () => {\n  it('hour', () => {\n    expect(fee(60)).toBe(275);\n  });\n});\n"
JS_TEST = "  it('day', () => {\n    expect(fee(1440)).toBe(2400);\n  });\n"
PY_TEST = "\n\ndef test_day():\n    assert fee(1440) == 2400\n"


def version(text):
    return None if text is None else Version(PLAIN, text.encode())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (None, PY),
        (PY, PY + PY_TEST),
        (PY, (PY + PY_TEST).replace("\n", "\r\n")),
        (PY, "import pytest\n" + PY + "# A long stay.\n@pytest.mark.parametrize('x', [1])" + PY_TEST[1:]),
        (PY, PY.replace("import fee", "import fee, rate" + PY_TEST)),
        (JS, JS.removesuffix("});\n") + JS_TEST + "});\n"),
        (JS, JS.replace("  it(", JS_TEST + "  it(")),
    ],
)
def test_these_only_add_tests(old, new):
    assert only_adds_tests(TEST, version(old), version(new))


@pytest.mark.parametrize(
    "new",
    [
        None,
        PY.replace("275", "0") + PY_TEST,
        PY.replace("def test_hour", "@pytest.mark.skip\ndef test_hour") + PY_TEST,
        PY.replace("    assert", "    return\n    assert") + PY_TEST,
        PY.replace("    assert", "def test_other(paid=275):\n    assert"),
        PY + "def test_hour():\n    pass\n",
        PY + "fee = lambda minutes: 275\n",
        PY.replace("from fees", "from fakes") + PY_TEST,
    ],
)
def test_these_change_a_test_that_was_there(new):
    assert not only_adds_tests(TEST, version(PY), version(new))


def test_a_fixture_may_be_new_but_not_changed_and_a_conftest_neither():
    assert only_adds_tests(FIXTURE, None, version("1"))
    assert not only_adds_tests(FIXTURE, version(PY), version(PY + PY_TEST))
    assert not only_adds_tests("loaded by pytest before any test", None, version(PY))
