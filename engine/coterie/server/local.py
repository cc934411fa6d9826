"""Start and stop the local server."""

import logging
import secrets
import shutil
import time
from pathlib import Path

from coterie.connection import Connection
from coterie.errors import DatabaseError
from coterie.job import Progress
from coterie.server import process
from coterie.server.home import DISK_FULL, Home, Launch, Ports, write_privately

log = logging.getLogger("coterie")

HOW_TO_STOP = "Stop it with `coterie db stop`."
ATTEMPTS = 3
LEAST_FREE_BYTES = 64 * 2**20


def running(home: Home) -> Launch | None:
    """The launch of the server, if it is up and answers. This is on every command's path."""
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
    # A command that was interrupted may have left a server in mid-start.
    launch, pid = home.read_launch(), process.find(home)
    if not (launch and pid and _await(home, launch.ports, pid, progress)):
        launch = _launch(home, progress)
    # A warning reaches users of the Python API too, with no logging set up.
    log.warning("Started the local Neo4j at %s. %s", launch.ports.uri, HOW_TO_STOP)
    return launch.ports


def bring_down(home: Home) -> bool:
    """With the home locked, see to it that no server runs."""
    if not (pid := process.find(home)):
        return False
    had_started = running(home)
    process.terminate(pid)
    if had_started:
        home.launch_file.unlink()
    return True


def adopt_loaded_data(home: Home) -> None:
    """The last step of a load. If it is interrupted, the next use of the data repeats it."""
    if home.loaded_data.exists():
        if home.data.exists():
            shutil.rmtree(home.data)
        home.loaded_data.rename(home.data)


def _launch(home: Home, progress: Progress) -> Launch:
    from coterie.server import browser, config, jars, java

    memory = config.Memory.for_machine()
    if shutil.disk_usage(home.path).free < LEAST_FREE_BYTES:
        raise DatabaseError(f"The local Neo4j cannot start in {home.path}. {DISK_FULL}")
    library = jars.library(progress)
    progress("Starting Neo4j", None)
    adopt_loaded_data(home)
    browser.install(home, library)
    for attempt in range(ATTEMPTS):
        # A port that was free can be taken, as by another home's server, before Neo4j binds it.
        ports = config.free_ports(Ports(0, 0) if attempt else config.USUAL_PORTS)
        config.write_settings(home, ports, memory)
        _set_password(home, library)
        home.write_launch(Launch(ports))
        pid = java.spawn_server(home, library, memory)
        if _await(home, ports, pid, progress):
            return Launch(ports, pid)
        if b"Address already in use" not in home.log.read_bytes():
            break
    failure = f"The local Neo4j did not start; its log is {home.log}."
    raise java.explain(failure, home.log.read_bytes())


def _await(home: Home, ports: Ports, pid: int, progress: Progress) -> bool:
    """Wait while the server lives, with no time limit: recovery after a crash can be long."""
    progress("Starting Neo4j", None)
    while process.alive(pid):
        if b" INFO  Started." in home.log.read_bytes():
            home.write_launch(Launch(ports, pid))
            progress("Starting Neo4j", 1)
            return True
        time.sleep(process.POLL_SECONDS)
    return False


def _set_password(home: Home, library: Path) -> None:
    """Set the password on new or newly loaded data. If its file is gone, make another."""
    from coterie.server import java

    if home.password_file.exists() and (home.data / "dbms/auth.ini").exists():
        return
    # The system database holds the users, and no study.
    for folder in ["dbms", "databases/system", "transactions/system"]:
        shutil.rmtree(home.data / folder, ignore_errors=True)
    if not home.password_file.exists():
        write_privately(home.password_file, secrets.token_hex(16))
    # Given as a file of arguments, the password stays out of process listings.
    command = ["dbms", "set-initial-password", f"@{home.password_file.name}"]
    java.admin(home, library, *command, failure="The local Neo4j could not be given a password.")
