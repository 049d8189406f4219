"""Fail if a wheel lacks a tracked file of the packages: python scripts/check_wheel.py CHECKOUT WHEEL"""

import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile


def expected_names(checkout: Path) -> set[str]:
    folders = tomllib.loads((checkout / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]
    return {
        f"{package.replace('.', '/')}/{file}"
        for package, folder in folders.items()
        for file in subprocess.check_output(["git", "ls-files", "-z"], cwd=checkout / folder, text=True).split("\0")
        if file and not (checkout / folder / file).is_symlink()
    }


if __name__ == "__main__":
    expected = expected_names(Path(sys.argv[1]))
    if missing := sorted(expected.difference(ZipFile(sys.argv[2]).namelist())):
        sys.exit(
            "\n  ".join(["The wheel lacks these. List their package or package-data in pyproject.toml:", *missing])
        )
    print(f"The wheel holds all {len(expected)} tracked files of the packages.")
