"""A study's saved queries, in the form in which Neo4j Browser keeps favourites."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress

from coterie.core.connection import Connection
from coterie.core.errors import InputError
from coterie.store.saved import SavedQuery, saved_queries
from coterie.store.statements import CYPHER
from coterie.store.store import Store


def for_study(connection: Connection, study: str) -> dict[str, object]:
    """The query to run on logging in, and a folder of the saved queries that have an answer."""
    store = Store(connection, study)
    state = store.existing()
    adapted = store.population(state).adapted
    opening = _filled_in(adapted((CYPHER / "browser.cypher").read_text("utf-8")), {"study": study})
    favourites = [f"// Draw the people\n{opening}"]
    for query in saved_queries().values():
        if query.model is None or query.model in state.runs:
            # Some queries have no meaning on the user's own graph.
            with suppress(InputError):
                favourites.append(_favourite(query, adapted(query.cypher), study))
    return {"opening": opening, "folder": f"Study {study}", "favourites": favourites}


def _favourite(query: SavedQuery, cypher: str, study: str) -> str:
    """Browser shows the first comment as the name."""
    title = query.name.replace("-", " ").capitalize()
    body = re.sub(r"\A(//.*\n)+", "", cypher)
    needed = [name for name in query.parameters if name not in query.defaults]
    hints = [f"// Put {query.parameters[name]}, in quotes, in place of ${name}." for name in needed]
    filled = _filled_in(body, {"study": study, **query.defaults})
    return "\n".join([f"// {title}", f"// {query.description}", *hints, filled])


def _filled_in(cypher: str, values: Mapping[str, object]) -> str:
    """A favourite cannot carry parameters, so their values are written into it."""

    def literal(parameter: re.Match[str]) -> str:
        name = parameter[1]
        return json.dumps(values[name], ensure_ascii=False) if name in values else parameter[0]

    return re.sub(r"\$(\w+)", literal, cypher).strip()
