import json
import subprocess
import sys

from support.triaging import REPORT, SHOP, junit, shop, write


def python(root, *arguments):
    return subprocess.run([sys.executable, "-m", *arguments], cwd=root, capture_output=True, text=True, check=False)


def test_a_real_pytest_run_is_explained(tmp_path):
    python(write(tmp_path, SHOP), "pytest", "--disable-plugin-autoload", f"--junitxml={REPORT}")
    done = python(tmp_path, "mendloop.daemon", "triage", REPORT)
    assert done.returncode == 0
    assert "impl_bug" in done.stdout and "Look at   shop/cart.py" in done.stdout
    assert not (tmp_path / ".mendloop/events.ndjson").exists()


def test_json_has_a_line_for_each_path(tmp_path):
    write(shop(tmp_path / "shop"), {"green.xml": junit(passed=["test_discount"])})
    done = python(tmp_path, "mendloop.daemon", "triage", "--project", "shop", "--json", "gone.xml", REPORT, "green.xml")
    gone, red, green = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, gone["path"], "nothing failed" in green["error"]) == (2, "gone.xml", True)
    assert red["ok"] and red["will_auto_apply"] and red["evidence_verified"]
    assert json.loads((tmp_path / "shop" / red["triage_ref"]).read_text())["affected_units"] == ["shop"]
