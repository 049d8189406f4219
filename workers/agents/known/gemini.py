"""Gemini CLI, headless with JSON lines."""

from mendloop.workers.agents.description import Account, Agent, Launch
from mendloop.workers.agents.job import Job


def launch(job: Job) -> Launch:
    # --allowed-tools splits at commas, so a check that holds one cannot be allowed exactly.
    allowed = [f"--allowed-tools=run_shell_command({check})" for check in job.checks if "," not in check]
    flags = ["--output-format", "stream-json", "--approval-mode", "auto_edit", *allowed]
    return Launch(
        ["gemini", *flags, "--prompt", "Make the repair described above.", *job.options],
        env={"GEMINI_CLI_TRUST_WORKSPACE": "true"},  # it edits nothing in a folder that it does not trust
    )


def read(job: Job) -> Account:
    account = Account()
    edits: dict[str, str] = {}
    for event in job.events():
        match event:
            case {"type": "message", "role": "assistant", "content": str(text)}:
                account.answer += text
            case {"type": "tool_use", "tool_id": call, "tool_name": tool, "parameters": dict(parameters)}:
                account.answer = ""
                if tool in ("replace", "write_file") and "file_path" in parameters:
                    edits[call] = parameters["file_path"]
            case {"type": "tool_result", "tool_id": call, "status": "success"} if call in edits:
                account.files.append(edits[call])
            case {"type": "result", "status": status}:
                account.tokens = event.get("stats", {}).get("total_tokens", 0)
                if status != "success":
                    account.error = event.get("error", {}).get("message", "Gemini CLI reported an error")
    return account


AGENT = Agent(
    "gemini",
    launch,
    read,
    install="npm install -g @google/gemini-cli",
    keys=("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS"),
    has_login=True,
    setup_notice="Please set an Auth method",
)
