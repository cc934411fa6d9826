"""The steps from a home, new or used, to a server that answers."""

import secrets
import shutil
from pathlib import Path

from coterie.core.errors import DatabaseError
from coterie.core.job import Progress
from coterie.server import browser, config, jars, java, process, recovery
from coterie.server.home import DISK_FULL, Home, Launch, Ports, write_privately

_STAGE = "Starting Neo4j"
_LEAST_FREE_BYTES = 64 * 2**20
# A port that was free can be taken, as by another home's server, before Neo4j binds it.
_PORTS_TO_TRY = [config.USUAL_PORTS, Ports(0, 0), Ports(0, 0)]


def launched(home: Home, progress: Progress) -> Launch:
    # A command that was interrupted may have left a server in mid-start.
    if (launch := home.read_launch()) and (pid := process.find(home)):
        progress(_STAGE, None)
        if _comes_up(home, pid):
            return Launch(launch.ports, pid)

    memory = config.Memory.for_machine()
    library = jars.library(progress)
    if shutil.disk_usage(home.path).free < _LEAST_FREE_BYTES:
        raise DatabaseError(f"The local Neo4j cannot start in {home.path}. {DISK_FULL}")
    progress(_STAGE, None)
    home.adopt_loaded_data()
    recovery.require_nothing_lost(home)
    browser.install(home, library)
    for wanted in _PORTS_TO_TRY:
        ports = config.free_ports(wanted)
        config.write_settings(home, ports, memory)
        _set_password(home, library)
        if home.debug_log.exists():
            home.debug_log.replace(home.debug_log.with_stem("debug.previous"))
        home.write_launch(Launch(ports))
        if _comes_up(home, pid := java.spawn_server(home, library, memory)):
            return Launch(ports, pid)
        if b"already in use" not in home.log.read_bytes():
            break
    failure = f"The local Neo4j did not start; its log is {home.log}."
    raise java.explain(failure, home.log.read_bytes())


def _set_password(home: Home, library: Path) -> None:
    """Set the password on new or newly loaded data. If its file is gone, make another."""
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


def _comes_up(home: Home, pid: int) -> bool:
    for _ in process.while_alive(pid, "started"):
        if b" INFO  Started." in home.log.read_bytes():
            _require_database(home, pid)
            return True
    return False


def _require_database(home: Home, pid: int) -> None:
    """Neo4j calls itself started even if it could not open the database."""
    details = home.debug_log.read_bytes()
    if b"Failed to start DatabaseId" in details:
        process.terminate(pid)
        failure = (
            f"The local Neo4j cannot open its database; see {home.debug_log}. If that is beyond "
            "repair, `coterie db load FILE --replace` restores a dump."
        )
        raise java.explain(failure, details)
    try:
        recovery.require_nothing_lost(home)
    except DatabaseError:
        process.terminate(pid)
        raise
