"""A small project with one bug, reports about it, and a way to triage them."""

from xml.etree import ElementTree

from mendloop.workers.reports.grouping import group
from mendloop.workers.reports.read import read_report
from mendloop.workers.triage.engine import triage
from mendloop.workers.triage.request import Context, Subject

REPORT = "test-results/report.xml"
SHOP = {
    "shop/__init__.py": "",
    "shop/cart.py": "def total(prices, percent_off=0):\n    return sum(prices) * (100 + percent_off) // 100\n",
    "tests/test_cart.py": "from shop.cart import total\n\n\n"
    "def test_discount():\n    assert total([2000], 10) == 1800\n",
}
WRONG_TOTAL = "tests/test_cart.py:5: in test_discount\nE   assert 2200 == 1800"
VERDICT = {
    "root_cause": "total() adds the discount instead of subtracting it.",
    "category": "impl_bug",
    "affected_units": ["shop"],
    "confidence": 0.95,
    "evidence": ["shop/cart.py:2: 100 + percent_off"],
}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def junit(*failures, passed=(), owner="tests.test_cart", output=""):
    """A report from (name, message, stack) triples."""
    suite = ElementTree.Element("testsuite")
    for name in passed:
        ElementTree.SubElement(suite, "testcase", classname=owner, name=name)
    for name, message, stack in failures:
        case = ElementTree.SubElement(suite, "testcase", classname=owner, name=name)
        ElementTree.SubElement(case, "failure", message=message).text = stack
        ElementTree.SubElement(case, "system-err").text = output
    return ElementTree.tostring(suite, encoding="unicode")


def shop(root):
    return write(root, {**SHOP, REPORT: junit(("test_discount", "assert 2200 == 1800", WRONG_TOTAL))})


def triage_run(root, run, context=None, **subject):
    subjects = [
        Subject(fingerprint=bug.fingerprint, tests=tuple(failure.id for failure in bug.failures), **subject)
        for bug in group(run)
    ]
    return triage(root, run, subjects, context or Context())


def assess(root, report=REPORT, context=None, **subject):
    """The assessment of a report's primary bug."""
    return triage_run(root, read_report(root / report, root), context, **subject).assessments[0]
