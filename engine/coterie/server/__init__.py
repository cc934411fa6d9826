"""Find the Neo4j to use: the one that the user names, else a local one that Coterie runs."""

import os
from pathlib import Path

from coterie.core.connection import Connection
from coterie.core.errors import InputError
from coterie.core.job import Progress, silent
from coterie.server import local
from coterie.server.home import Home


def locate(env_file: Path | None = None, progress: Progress = silent) -> Connection:
    """The server in the env file, else the one in the environment, else the local one, started.

    A file and the environment are never mixed, so one server's password cannot reach another.
    """
    variables = _read_env_file(env_file) if env_file else os.environ
    if uri := variables.get("NEO4J_URI"):
        return Connection(
            uri,
            variables.get("NEO4J_USERNAME") or "neo4j",
            variables.get("NEO4J_PASSWORD"),
            variables.get("NEO4J_DATABASE") or None,
        )
    return local.start(Home.default(), progress)


def _read_env_file(path: Path) -> dict[str, str | None]:
    from dotenv import dotenv_values

    try:
        with path.open(encoding="utf-8-sig") as stream:
            variables = dotenv_values(stream=stream, interpolate=False)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if not variables.get("NEO4J_URI"):
        raise InputError(
            f"{path} names no server. Expected a line such as NEO4J_URI=bolt://localhost:7687."
        )
    return variables
