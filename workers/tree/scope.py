"""What the configuration says about the project's files."""

from mendloop.events.base import Frozen


class Scope(Frozen):
    watch: tuple[str, ...] = ()
    logs: tuple[str, ...] = ()
    design: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    """Every configured check, rerun and ready command."""
    editable: tuple[str, ...] = ()
    """The phase's own files, which are never protected."""
