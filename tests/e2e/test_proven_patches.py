import subprocess

from support.programs import mendloop
from support.served import cart_project


def test_a_run_that_asks_stays_red_and_leaves_its_patch_until_that_is_settled(tmp_path, path):
    root, summary = cart_project(tmp_path), tmp_path / "summary.md"
    done = mendloop(root, "run", "--mode", "repair-bridge", "--land", "ask", "--summary", summary, path=path)
    patch = root / ".mendloop/patches/B1.patch"
    assert done.returncode == 1 and str(patch) in done.stdout
    assert "B1.patch" in summary.read_text() and "+    return sum(prices) * (100 - percent_off)" in summary.read_text()

    subprocess.run(["git", "apply", patch], cwd=root, check=True)
    assert mendloop(root, "run", path=path).returncode == 0
    assert not patch.exists()
