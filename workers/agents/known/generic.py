"""Any shell command that takes a prompt and edits files."""

import re
import shlex

from mendloop.workers.agents.description import Account, Agent, Launch
from mendloop.workers.agents.job import Job

MAX_ANSWER_LINES = 8


def launch(job: Job) -> Launch:
    values = {"prompt_file": str(job.prompt_file), "model": job.settings.model or ""}
    template = (job.settings.prompt_command or "").strip()
    command = re.sub(r"\{(prompt_file|model)\}", lambda found: shlex.quote(values[found[1]]), template)
    return Launch(f"{command} {shlex.join(job.settings.args)}".strip())


def read(job: Job) -> Account:
    return Account(answer="\n".join(job.last_words().splitlines()[-MAX_ANSWER_LINES:]))


AGENT = Agent("", launch, read)
