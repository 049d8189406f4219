"""What a job and the host that it has borrowed say to each other.

host  Hello
job   RunRequest                  any number of times
host    Wanted                      until it has the whole snapshot
job     a git pack, in chunks
host  Ran, or Refusal
job   Goodbye
"""

from importlib.metadata import version
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from mendloop.events.base import Frozen
from mendloop.events.model.snapshot import Proof
from mendloop.workers.checks.suite import SuiteRun
from mendloop.workers.remote.channel import Channel, HostError
from mendloop.workers.reports.model import Failure
from mendloop.workers.tree.scope import Scope

VERSION = version("mendloop")
ObjectId = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]


class Hello(Frozen):
    kind: Literal["hello"] = "hello"
    host: str = Field(max_length=300)
    version: str = Field(max_length=100)


class RunRequest(Frozen):
    kind: Literal["run"] = "run"
    snapshot: ObjectId
    root: str = Field(description="The project's path at home, which commands and results may name")
    branch: str
    scope: Scope
    setup: str | None
    changed_manifests: tuple[str, ...]
    commands: tuple[str, ...]
    only: tuple[Failure, ...]
    timeout_seconds: float
    setup_timeout_seconds: float
    ready: str | None
    ready_timeout_seconds: float
    needs_proof: bool


class Wanted(Frozen):
    kind: Literal["wanted"] = "wanted"
    objects: tuple[ObjectId, ...]


class Ran(Frozen):
    kind: Literal["ran"] = "ran"
    snapshot: ObjectId
    done: SuiteRun | None = Field(default=None, description="None if the setup or the proof failed")
    setup_error: str = ""
    proof: Proof | None = None


class Refusal(Frozen):
    kind: Literal["refusal"] = "refusal"
    why: str


class Goodbye(Frozen):
    kind: Literal["goodbye"] = "goodbye"
    complaint: str = Field(default="", description="Why the host's work was not used")


Message = Annotated[Hello | RunRequest | Wanted | Ran | Refusal | Goodbye, Field(discriminator="kind")]
_MESSAGE: TypeAdapter[Message] = TypeAdapter(Message, config=ConfigDict(defer_build=True))


def send(channel: Channel, message: Message) -> None:
    channel.send(_MESSAGE.dump_json(message))


def receive(channel: Channel) -> Message:
    try:
        return _MESSAGE.validate_json(channel.receive())
    except ValidationError:
        raise HostError("a message cannot be read; is it another version of mendloop?") from None
