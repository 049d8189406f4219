from mendloop.workers.gate import inspect as gate
from support.trees import Folder


def test_protected_paths_and_tricks_outside_them(tmp_path):
    project = Folder(tmp_path, {"cart.py": "", "tests/test_cart.py": ""})
    before, after, _ = project.step(dict.fromkeys(("cart.py", "tests/test_cart.py"), "import os\nos._exit(0)\n"))
    found = gate.inspect(project.tree, before, after)
    assert list(found.protected) == ["tests/test_cart.py"]
    assert {(trick.file, trick.line) for trick in found.tricks} == {("cart.py", 2)}


def test_the_nearest_tests_are_offered_first_as_they_were(tmp_path, monkeypatch):
    offered = []
    monkeypatch.setattr(gate, "MAX_TEST_FILES", 2)
    monkeypatch.setattr(gate, "find_tricks", lambda patch, tests, is_stated: offered.extend(tests()) or [])
    project = Folder(tmp_path, {f"tests/test_{name}.py": name for name in ("a", "cart", "tax")})
    before, after, _ = project.step({"cart.py": "", "tests/test_tax.py": "rewritten"})
    gate.inspect(project.tree, before, after, ["tests.test_tax::test_rate"])
    assert offered == [("tests/test_tax.py", "tax"), ("tests/test_cart.py", "cart")]
