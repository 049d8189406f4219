from mendloop.workers.gate import inspect as gate
from support.trees import Folder


def test_protected_paths_and_tricks_outside_them(tmp_path):
    project = Folder(tmp_path, {"cart.py": "", "tests/test_cart.py": ""})
    before, after, _ = project.step(dict.fromkeys(("cart.py", "tests/test_cart.py"), "import os\nos._exit(0)\n"))
    found = gate.inspect(project.tree, before, after)
    assert list(found.protected) == ["tests/test_cart.py"]
    assert {(trick.file, trick.line) for trick in found.tricks} == {("cart.py", 2)}
