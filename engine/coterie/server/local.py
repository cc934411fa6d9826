"""Start and stop the local server. Finding it up is on every command's path, so that is cheap."""

import logging

from coterie.core.connection import Connection
from coterie.core.job import Progress
from coterie.server import process
from coterie.server.home import Home, Launch, Ports

HOW_TO_STOP = "Stop it with `coterie db stop`."


def running(home: Home) -> Launch | None:
    """The launch of the server, if it is up and answers."""
    launch = home.read_launch()
    return launch if launch and launch.pid and process.serves(launch.pid, home) else None


def start(home: Home, progress: Progress) -> Connection:
    if launch := running(home):
        return home.connection(launch.ports)
    with home.locked():
        return home.connection(bring_up(home, progress))


def stop(home: Home) -> bool:
    """Stop the server, and tell whether there was one to stop."""
    if not home.path.exists():
        return False
    with home.locked():
        return bring_down(home)


def bring_up(home: Home, progress: Progress) -> Ports:
    """With the home locked, see to it that the server answers."""
    if launch := running(home):
        return launch.ports
    from coterie.server.launching import launched

    launch = launched(home, progress)
    home.write_launch(launch)
    # A warning reaches users of the Python API too, with no logging set up.
    logging.getLogger("coterie").warning(
        "Started the local Neo4j at %s. %s", launch.ports.uri, HOW_TO_STOP
    )
    return launch.ports


def bring_down(home: Home) -> bool:
    """With the home locked, see to it that no server runs."""
    launch = running(home)
    # From here on, other commands wait for the lock instead of using a server that is going.
    home.launch_file.unlink(missing_ok=True)
    if pid := process.find(home):
        # After a failed write, a clean stop would write part of it to the log a second time,
        # and recovery may never get past that. A log that is merely cut short does no harm.
        process.terminate(pid, at_once=launch is not None and _has_failed(home, launch))
    return pid is not None


def _has_failed(home: Home, launch: Launch) -> bool:
    from coterie.store.database import database_at

    return home.password_file.exists() and database_at(home.connection(launch.ports)).has_failed()
