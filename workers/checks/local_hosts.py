"""The names by which a test calls a server on this machine, such as the person's dev server."""

LOCAL_HOSTS = ("localhost", "127.0.0.1", "[::1]")


def names_local_host(*texts: str) -> bool:
    return any(host in text for text in texts for host in LOCAL_HOSTS)
