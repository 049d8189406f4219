"""Noticing that the project was copied, or restored from an archive, so that its files have new times."""

import os
from contextlib import suppress

from mendloop.workers.system.layout import Layout, write_atomically


def copied_at(layout: Layout) -> float:
    """When the project was first opened after its latest copy, by the file system's clock.

    A marker holds its own modification time. Whatever changes the times of the reports changes that too.
    """
    marker = layout.store / "copied"
    with suppress(OSError, ValueError):
        if int(marker.read_text()) == (status := marker.stat()).st_mtime_ns:
            return status.st_mtime
    with suppress(OSError):
        write_atomically(marker, b"")
        status = marker.stat()
        marker.write_text(str(status.st_mtime_ns))
        os.utime(marker, ns=(status.st_mtime_ns, status.st_mtime_ns))
        return status.st_mtime
    return 0
