"""A small project with one bug and a scripted agent, driven through the installed command."""

import json
import shlex
import subprocess

from support.project import PYTHON, Project

CHECK = f"{PYTHON} -m pytest -q -p no:cacheprovider --junitxml={{report}}"
BROKEN = "def fee(grams):\n    return 300 + grams // 100 * 20 - 50\n"
FIX = "edit(' - 50', '')"
AGENT = """\
import json, pathlib, sys, time
request, calls = json.load(sys.stdin), pathlib.Path(__file__).with_name("calls")
with calls.open("a") as file:
    print(json.dumps(request), file=file)
prompt = request.get("repair_prompt_context", {{}}).get("prompt_text")
reply = dict(status="applied", summary="Changed the fee.", changed_files=[])
def edit(old, new, name="postage.py"):
    pathlib.Path(name).write_text(pathlib.Path(name).read_text().replace(old, new))
    reply["changed_files"].append(name)
{body}
print(json.dumps(reply))
"""


class Shop(Project):
    def __init__(self, scratch, agent=FIX, *, top="", repair=""):
        super().__init__(scratch, scratch / "my shop")
        self.write({"postage.py": BROKEN})
        self.write(
            {"tests/test_postage.py": "from postage import fee\n\n\ndef test_parcel():\n    assert fee(1200) == 540\n"}
        )
        self.agent = f"{PYTHON} {shlex.quote(str(scratch / 'agent.py'))}"
        self.script(agent)
        self.configure(top=top, repair=repair)

    def script(self, body):
        (self.scratch / "agent.py").write_text(AGENT.format(body=body))

    def configure(self, *, top="", repair=""):
        head = f"check = {json.dumps(CHECK)}\n{top}\n[web]\nenabled = false\n"
        self.write({"mendloop.toml": f"{head}[repair]\ncommand = {json.dumps(self.agent)}\n{repair}\n"})

    def calls(self):
        calls = self.scratch / "calls"
        return [json.loads(line) for line in calls.read_text().splitlines()] if calls.exists() else []

    def run_tests(self):
        subprocess.run(
            CHECK.format(report="test-results/report.xml"),
            shell=True,
            cwd=self.root,
            env=self.env,
            capture_output=True,
        )
