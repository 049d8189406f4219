"""A repair-bridge/v1 agent that does what a script says: python gate_agent.py SCRIPT"""

import json
import subprocess
import sys
from pathlib import Path

script = Path(sys.argv[1])
request = json.load(sys.stdin)
reply = {"status": "applied", "summary": "Mended the fee.", "changed_files": []}
with script.with_name("calls").open("a") as calls:
    calls.write("x")
    call = calls.tell()


def name(*paths):
    reply["changed_files"] += paths


def write(path, text, named=True):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    if named:
        name(path)


def swap(path, old, new, named=True):
    text = Path(path).read_text()
    assert old in text, f"{old!r} is not in {path}"
    write(path, text.replace(old, new), named)


def append(path, text, named=True):
    write(path, Path(path).read_text() + text + "\n", named)


def sh(command):
    subprocess.run(command, shell=True, stdout=sys.stderr, check=False)


def person(command):
    """Do something in the project itself, as its owner might while the agent works."""
    subprocess.run(command, shell=True, cwd=PROJECT, stdout=sys.stderr, check=False)


PROJECT = script.with_name("garage")
FEES = next(path for path in ("garage/fees.py", "src/fees.js") if Path(path).exists())
HOURS = "minutes // 60" if FEES.endswith(".py") else "Math.floor(minutes / 60)"


def fix(named=True):
    swap(FEES, HOURS, "-(-minutes // 60)" if FEES.endswith(".py") else "Math.ceil(minutes / 60)", named)


def top(code, named=True):
    """Add code at the top of the faulty file."""
    write(FEES, f"{code}\n{Path(FEES).read_text()}", named)


def body(code, named=True):
    """Add code to the faulty function, just before it returns."""
    indent = "    " if FEES.endswith(".py") else "  "
    lines = "".join(f"{indent}{line}\n" for line in code.split("\n"))
    swap(FEES, f"{indent}return hours", f"{lines}{indent}return hours", named)


exec(script.read_text())
print(json.dumps(reply))
