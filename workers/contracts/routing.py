"""Which recorded calls are the project's own, and which operation each one is a call of."""

import ipaddress
from collections import Counter
from collections.abc import Sequence
from functools import cache
from urllib.parse import urlsplit

from mendloop.workers.contracts.api import Api, Operation
from mendloop.workers.contracts.calls import Call

NOT_MODIFIED = 304
_LOCAL_ENDINGS = (".localhost", ".local", ".test", ".internal")


def calls_of_the_api(calls: Sequence[Call], apis: Sequence[Api]) -> dict[Call, Operation | None]:
    """The calls to the API. One has no operation if there is no contract, or if only its base path is the API's."""
    find = cache(Api.find)
    answered = [call for call in calls if _is_answer_of_an_api(call)]
    serving = {
        call: [operation for api in apis if (operation := find(api, call.method, call.url.path))] for call in answered
    }
    servers = {server for api in apis for operation in api.operations for server in operation.servers}
    hosts = _own_hosts([call for call in answered if serving[call] or not apis], {server.host for server in servers})
    # Several services may have the same path, such as /health. A host is the service whose paths it serves most.
    votes = Counter((call.host, operation.api) for call in answered for operation in serving[call])

    def fit(call: Call, operation: Operation) -> tuple[bool, int]:
        return any(server.host == call.host for server in operation.servers), votes[call.host, operation.api]

    bases = tuple(f"{server.base}/" for server in servers if server.base) if apis else ("/",)
    return {
        call: max(serving[call], key=lambda operation: fit(call, operation), default=None)
        for call in answered
        if call.host in hosts and (serving[call] or call.url.path.startswith(bases))
    }


def _is_answer_of_an_api(call: Call) -> bool:
    """Not a call that was given up or met from the cache, nor a page that a browser opened at an API's path."""
    is_page = (call.request.header("accept") or "").startswith("text/html") and call.response.media_type == "text/html"
    return call.status >= 500 or (call.status >= 200 and call.status != NOT_MODIFIED and not is_page)


def _own_hosts(calls: Sequence[Call], named: set[str]) -> set[str]:
    """The contracts' servers and local ones. A recording with neither was made on the host that it calls most."""
    hosts = Counter(call.host for call in calls)
    own = {host for host in hosts if host in named or _is_local(host)}
    return own or {host for host, _ in hosts.most_common(1)}


def _is_local(host: str) -> bool:
    name = urlsplit(f"//{host}").hostname or ""
    try:
        return ipaddress.ip_address(name).is_private
    except ValueError:
        return "." not in name or name.endswith(_LOCAL_ENDINGS)
