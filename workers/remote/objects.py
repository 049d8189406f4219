"""Moving a snapshot between stores. An object's id is the digest of its content, so no other content can arrive."""

from collections.abc import Collection

from mendloop.workers.remote.channel import Channel, HostError
from mendloop.workers.remote.messages import Wanted, send
from mendloop.workers.tree.store import Store

CHUNK_BYTES = 1_000_000
OBJECTS_PER_PACK = 1_000


def fetch(channel: Channel, store: Store, snapshot: str) -> int:
    """Ask for what the store lacks, one level of folders after the other. Returns how many objects came."""
    asked: set[str] = set()
    while missing := _missing(store, snapshot)[:OBJECTS_PER_PACK]:
        if not asked.isdisjoint(missing):
            raise HostError("objects of the snapshot were asked for, and did not come")
        asked.update(missing)
        send(channel, Wanted(objects=tuple(missing)))
        store.git("unpack-objects", "-q", stdin=b"".join(iter(channel.receive, b"")))
    store.adopt(snapshot)
    return len(asked)


def _missing(store: Store, snapshot: str) -> list[str]:
    if store.git("cat-file", "--batch-check", stdin=f"{snapshot}\n".encode()).endswith(b"missing\n"):
        return [snapshot]
    return [line[1:] for line in _listed(store, snapshot, "--quiet") if line.startswith("?")]


def _listed(store: Store, snapshot: str, *options: str) -> list[str]:
    return (
        store.git("rev-list", "--objects", "--no-object-names", "--missing=print", *options, snapshot).decode().split()
    )


def supply(channel: Channel, store: Store, snapshot: str, wanted: Collection[str]) -> None:
    """The store also has files that must not travel, so only the snapshot's own objects are given."""
    if not set(wanted).issubset(_listed(store, snapshot)):
        raise HostError("it asked for objects that are not in the snapshot")
    names = "".join(f"{name}\n" for name in wanted)
    pack = store.git("pack-objects", "-q", "--stdout", "--window=0", stdin=names.encode())
    for start in range(0, len(pack), CHUNK_BYTES):
        channel.send(pack[start : start + CHUNK_BYTES])
    channel.send(b"")
