"""mendloop.toml and the environment variables that override it."""

import difflib
import hashlib
import os
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from mendloop.events.base import InputError, Section, explain
from mendloop.events.model.policy import Land, Mode, Phase, Policy, Rerun, Strings, WorkInProgress
from mendloop.workers.agents.settings import AgentSettings
from mendloop.workers.cause.settings import SearchSettings
from mendloop.workers.system.layout import CONFIG_NAME
from mendloop.workers.system.text import decode
from mendloop.workers.tree.scope import Scope
from mendloop.workers.triage.settings import TriageSettings
from mendloop.workers.workspace.settings import WorkspaceSettings

MAX_CONFIG_BYTES = 1_000_000
ENVIRONMENT = {
    "MONITORING_ALERT_REPAIR_BRIDGE_COMMAND": ("repair", "command"),
    "MONITORING_ALERT_AUTO_REPAIR_ENABLED": ("repair", "auto"),
    "MONITORING_ALERT_AUTO_RERUN_ENABLED": ("repair", "rerun"),
    "MONITORING_ALERT_ROLLOUT_MODE": ("repair", "mode"),
    "MENDLOOP_REDIS_URL": ("queue", "url"),
}


def _inside_project(folders: Any) -> Any:
    """It runs before the type is checked, and leaves a value of the wrong type to that check."""
    for folder in folders if isinstance(folders, list) else [folders]:
        if not isinstance(folder, str):
            continue
        path = Path(folder)
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise ValueError(f"{folder!r} must be a folder inside the project, given relative to its root")
    return folders


class RepairSettings(AgentSettings):
    auto: bool = False
    mode: Mode | None = Field(
        default=None, description="The default for `run`. Any but repair-bridge also keeps `auto` from calling an agent"
    )
    rerun: bool = Field(default=True, description="If false, a patch is not even checked until you `accept` it")
    land: Land = "auto"
    work_in_progress: WorkInProgress = "repair"
    rounds: int = Field(default=3, ge=1, le=100)
    parallel: int = Field(default=1, ge=1, le=16)
    quiet_seconds: float = Field(
        default=5, ge=0, description="How long the daemon wants the tree untouched before a check or landing. Not `run`"
    )
    protect: Strings = Field(default=(), description="More protected paths, with patterns as in .gitignore")
    allow: Strings = Field(
        default=(), description="Prefixes of commands that an agent may suggest. They run as words, not as shell syntax"
    )
    calls_per_hour: int = Field(default=20, ge=0, le=10_000, description="In any 60 minutes, for all bugs together")
    cost_per_day: float = Field(default=20, ge=0, description="US dollars in any 24 hours, after which no call starts")


class ArchitectSettings(Section):
    command: str | None = None


class QueueSettings(Section):
    url: str | None = Field(default=None, pattern=r"^(rediss?|unix)://", repr=False)
    workers: int = Field(
        default=2, ge=1, le=64, description="More are started if needed to keep one free beside all checks and agents"
    )


class NotifySettings(Section):
    command: str | None = Field(
        default=None, description="Its stdin is the bug_escalated or bug_closed event, with `summary` and `project`"
    )


class WebSettings(Section):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: int = Field(
        default=7317, ge=0, le=65535, description="If it is taken, one of the next nine, else any. 0: any"
    )
    allowed_hosts: Strings = ()


class Config(Section):
    watch: Annotated[Strings, BeforeValidator(_inside_project)] = ("integration/runs", "test-results", "failures")
    design: Strings = ("sdd/**",)
    check: Strings = ()
    on_save: bool = False
    logs: Strings = ()
    check_timeout_seconds: float = Field(default=1800, gt=0, description="For each command. A timeout is a failure")
    ready: str | None = Field(
        default=None, description="Polled before each check until it exits 0, as for a dev server that has to reload"
    )
    ready_timeout_seconds: float = Field(
        default=30, gt=0, description="Then the check is red as a failure of the environment, and no agent is called"
    )
    retention_days: float = Field(default=30, gt=0)
    phase: tuple[Phase, ...] = ()
    rerun: tuple[Rerun, ...] = ()
    triage: TriageSettings = TriageSettings()
    repair: RepairSettings = RepairSettings()
    search: SearchSettings = SearchSettings()
    workspace: WorkspaceSettings = WorkspaceSettings()
    architect: ArchitectSettings = ArchitectSettings()
    queue: QueueSettings = QueueSettings()
    notify: NotifySettings = NotifySettings()
    web: WebSettings = WebSettings()

    @model_validator(mode="after")
    def _phases_are_distinct(self) -> Self:
        ids = [phase.id for phase in self.phase]
        if twice := next((name for name in ids if ids.count(name) > 1), None):
            raise ValueError(f"two phases have the id {twice!r}")
        return self

    @property
    def worker_count(self) -> int:
        """One more than can be busy with checks and agents, so that reports and `undo` never wait for those."""
        agents = self.repair.parallel if self.repair.command or self.repair.agent else 0
        return max(self.queue.workers, self.workspace.parallel_on_all_hosts + agents + 1)

    def digest(self) -> str:
        """It goes into the log, so it leaves out [queue], whose URL may hold a password."""
        return hashlib.sha256(self.model_dump_json(exclude={"queue"}).encode()).hexdigest()[:16]

    def stated_policy(self) -> dict[str, object]:
        """The fields of the policy that this file sets, as against those that it leaves to their defaults."""
        repair, top = self.repair.model_fields_set, self.model_fields_set
        # The top-level `rerun` and `search` are not the policy's fields of those names.
        stated = repair | self.triage.model_fields_set | (top - {"rerun", "search"})
        set_by_another_key = {
            "phases": "phase" in top,
            "reruns": "rerun" in top,
            "agent": "command" in repair,
            "mode": "auto" in repair,
            "parallel_checks": "parallel" in self.workspace.model_fields_set,
            "parallel_agents": "parallel" in repair,
            "search": "runs" in self.search.model_fields_set,
            "live": "live" in self.workspace.model_fields_set,
        }
        stated |= {name for name, is_set in set_by_another_key.items() if is_set}
        return {name: value for name, value in self.policy() if name in stated}

    def scope(self, phase: Phase) -> Scope:
        """What the snapshots and the gate need to know while this phase is active."""
        commands = (*self.policy().all_commands(), *filter(None, [self.ready]))
        return Scope(
            watch=self.watch,
            logs=self.logs,
            design=self.design,
            protect=self.repair.protect,
            commands=commands,
            editable=phase.files,
        )

    def policy(self, *, attended: bool = True) -> Policy:
        """The part that the rules read, which is recorded in the log."""
        repair = self.repair
        return Policy(
            check=self.check,
            phases=self.phase,
            reruns=self.rerun,
            min_confidence=self.triage.min_confidence,
            flake_reruns=self.triage.flake_reruns,
            agent=bool(repair.command or repair.agent),
            architect=bool(self.architect.command),
            mode=repair.mode or ("repair-bridge" if repair.auto else "run-until-blocked"),
            auto=repair.auto,
            attended=attended,
            rerun=repair.rerun,
            rounds=repair.rounds,
            allow=repair.allow,
            calls_per_hour=repair.calls_per_hour,
            cost_per_day=repair.cost_per_day,
            land=repair.land,
            work_in_progress=repair.work_in_progress,
            search=bool(self.search.runs and (self.check or any(phase.check for phase in self.phase))),
            parallel_agents=repair.parallel,
            on_save=self.on_save,
            parallel_checks=self.workspace.parallel_on_all_hosts,
            live=self.workspace.live,
        )


def find_root(project: Path | None) -> Path:
    """The given folder, else the nearest one upward with a config, else the current one."""
    if project is not None:
        if not project.is_dir():
            raise InputError(f"--project {project}: no such folder")
        return project.resolve()
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / CONFIG_NAME).is_file()), here)


def load_config(root: Path, environment: Mapping[str, str] = os.environ) -> Config:
    return override(read_config(root / CONFIG_NAME) if (root / CONFIG_NAME).exists() else Config(), environment)


def override(config: Config, environment: Mapping[str, str]) -> Config:
    for variable, (table, key) in ENVIRONMENT.items():
        if value := environment.get(variable, "").strip():
            values = config.model_dump(exclude_unset=True)
            section = {**values.get(table, {}), key: value}
            if key == "command":
                section.pop("agent", None)
            config = _validate({**values, table: section}, variable)
    return config


def read_config(path: Path) -> Config:
    try:
        if not path.is_file() or path.stat().st_size > MAX_CONFIG_BYTES:
            raise InputError(f"{path.name}: must be a file of at most {MAX_CONFIG_BYTES:,} bytes")
        text = decode(path.read_bytes())
        return _validate(tomllib.loads(text), path.name)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path.name}: {error}{_found_there(text, str(error))}") from None
    except (OSError, RecursionError) as error:
        raise InputError(f"{path.name}: {error}") from None


def _found_there(text: str, message: str) -> str:
    """Name the character at fault, since a no-break space or a curly quote looks right on the screen."""
    if not (place := re.search(r"line (\d+), column (\d+)", message)):
        return ""
    character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    return f", where it has {character!r} {unicodedata.name(character, '').lower()}".rstrip() if character else ""


def _validate(values: dict[str, Any], origin: str) -> Config:
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        unknown = [fault["loc"] for fault in error.errors() if fault["type"] == "extra_forbidden"]
        cause = _unknown_key(unknown[0]) if unknown else explain(error).replace("valid tuple", "list")
        raise InputError(f"{origin}: {cause.replace('Value error, ', '')}") from None


def _unknown_key(location: tuple[int | str, ...]) -> str:
    *table, key = (part for part in location if isinstance(part, str))
    known = _keys(Config)
    nearby = {name.rpartition(".")[2]: name for name in known if name.split(".")[:-1] == table}
    anywhere = {name.rpartition(".")[2]: name for name in reversed(known)}
    message = f"unknown key {'.'.join([*table, key])!r}"
    # Prefer a like key of the same table, then a very like one of any table, then the nearest of the same table.
    for choices, cutoff in ((nearby, 0.6), (anywhere, 0.8), (nearby, 0.0)):
        if matches := difflib.get_close_matches(key, choices, 1, cutoff):
            return f"{message}; did you mean {choices[matches[0]]!r}?"
    return message


def _keys(model: type[BaseModel]) -> list[str]:
    keys = list(model.model_fields)
    for name, field in model.model_fields.items():
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                keys += [f"{name}.{key}" for key in _keys(kind)]
    return keys
