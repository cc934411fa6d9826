"""The local server's ports, memory and settings."""

import os
import socket
import sys
from contextlib import ExitStack
from typing import NamedTuple, Self

from coterie.core.errors import InputError
from coterie.core.limits import total_memory
from coterie.server.home import LOOPBACK, Home, Ports

USUAL_PORTS = Ports(bolt=7687, http=7474)
SHARE_OF_MACHINE = 3 / 8
LEAST_GB, MOST_GB = 0.75, 24


class Memory(NamedTuple):
    """In megabytes. Both are ceilings: the server takes memory as it needs it."""

    heap: int
    page_cache: int

    @classmethod
    def for_machine(cls) -> Self:
        gigabytes = min(max(total_memory() / 2**30 * SHARE_OF_MACHINE, LEAST_GB), MOST_GB)
        if chosen := os.environ.get("COTERIE_DB_MEMORY"):
            if not (chosen.replace(".", "", 1).isdecimal() and LEAST_GB <= float(chosen) < 1e5):
                raise InputError(
                    f"COTERIE_DB_MEMORY is {chosen!r}. "
                    f"Expected a number of gigabytes, from {LEAST_GB} to 99,999."
                )
            gigabytes = float(chosen)
        third = int(gigabytes * 1024 / 3)
        return cls(heap=2 * third, page_cache=third)


def free_ports(wanted: Ports) -> Ports:
    """The wanted ports, with any free one in place of each that is busy."""
    with ExitStack() as held:
        return Ports(*(_bind(held.enter_context(socket.socket()), port) for port in wanted))


def _bind(probe: socket.socket, port: int) -> int:
    # This frees a port that was closed a moment ago. Elsewhere it would take one still in use.
    if sys.platform == "linux":
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        probe.bind((LOOPBACK, port))
    except OSError:
        probe.bind((LOOPBACK, 0))
    return int(probe.getsockname()[1])


def write_settings(home: Home, ports: Ports, memory: Memory) -> None:
    bolt, http = f"{LOOPBACK}:{ports.bolt}", f"{LOOPBACK}:{ports.http}"
    # Browser fetches analytics and fonts even with telemetry off; only this policy stops it.
    page_policy = (
        "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src 'self' data:; "
        f"worker-src 'self' blob:; connect-src 'self' ws://{bolt}; frame-ancestors 'none'"
    )
    settings = {
        "server.default_listen_address": LOOPBACK,
        "server.bolt.listen_address": bolt,
        "server.bolt.advertised_address": bolt,
        "server.http.listen_address": http,
        "server.http.advertised_address": http,
        "server.http_enabled_modules": "BROWSER",
        "server.memory.pagecache.size": f"{memory.page_cache}m",
        # Past this a transaction fails alone, where running out of heap would end the server.
        "dbms.memory.transaction.total.max": f"{memory.heap // 3}m",
        "dbms.usage_report.enabled": "false",
        "client.allow_telemetry": "false",
        # With these two, LOAD CSV reaches neither a file nor a host.
        "dbms.security.allow_csv_import_from_file_urls": "false",
        "internal.dbms.cypher_ip_blocklist": "0.0.0.0/0,::/0",
        "internal.dbms.bolt.netty_server_shutdown_quiet_period": "0",
        "db.tx_log.preallocate": "false",
        "db.tx_log.rotation.retention_policy": "keep_none",
        # A full disk leaves a torn transaction, never confirmed, at the end of the log. Without
        # these two, recovery waits half a minute and then refuses to open the database.
        "internal.dbms.tx_log.fail_on_corrupted_log_files": "false",
        "internal.dbms.tx_log.presketch": "false",
        "db.checkpoint.interval.time": "30s",
        "db.lock.acquisition.timeout": "60s",
        "dbms.security.http_static_content_security_policy_header": page_policy,
    }
    lines = [f"{key}={value}\n" for key, value in settings.items()]
    home.conf.mkdir(exist_ok=True)
    (home.conf / "neo4j.conf").write_text("# Written anew at each start.\n" + "".join(lines))
