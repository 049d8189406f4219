"""The config that the gate goes by, with or without a mendloop.toml."""

import tempfile
from pathlib import Path

from mendloop.daemon.config import Config, load_config, read_config
from mendloop.events.base import InputError
from mendloop.events.model.policy import MAIN
from mendloop.workers.system.layout import CONFIG_NAME
from mendloop.workers.tree.snapshots import Tree
from mendloop.workers.tree.store import Store


def commands_of(config: Config) -> tuple[str, ...]:
    """The checks of all phases."""
    return config.policy().whole_check


def current_config(root: Path) -> Config:
    config = with_checks(root, load_config(root))
    if not commands_of(config):
        raise InputError(f"no test runner is recognised in {root}; set `check` in its {CONFIG_NAME}")
    return config


def with_checks(root: Path, config: Config) -> Config:
    """A config that names no check gets those that `init` would write."""
    if commands_of(config):
        return config
    from mendloop.daemon.setup.proposal import propose  # slow to import

    checks = propose(root).checks
    watch = (*(folder for check in checks for folder in check.folders), *config.watch)
    return config.model_copy(update={"check": tuple(check.command for check in checks), "watch": watch})


def earlier_config(root: Path, data: bytes | None) -> Config | None:
    """The base's config, from its file's content or None for no file. Returns None if it is broken or has no check."""
    config = Config()
    if data is not None:
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, CONFIG_NAME)).write_bytes(data)
            try:
                config = read_config(file)
            except InputError:
                return None
    config = with_checks(root, config)
    return config if commands_of(config) else None


def tree_of(root: Path, config: Config) -> Tree:
    """The person's tree, with a cache of its own, since the daemon's cache is for another scope."""
    store = Store(root)
    return Tree(root, config.scope(MAIN), store=store, cache=store.folder / "seen-by-gate")
