"""A study's saved queries, in the form in which Neo4j Browser keeps favourites."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from textwrap import indent

from coterie.core.connection import Connection
from coterie.core.errors import InputError
from coterie.store.saved import SavedQuery, saved_queries
from coterie.store.statements import CYPHER, statement
from coterie.store.store import Store

_EXAMPLES = ("person", "type", "group", "relation")
_EXAMPLES_TRIED = 10


def for_study(connection: Connection, study: str) -> dict[str, object]:
    """The query to run on logging in, and by name, the saved queries that have an answer."""
    store = Store(connection, study)
    state = store.existing()
    adapted = store.population(state).adapted
    opening = _filled_in(adapted((CYPHER / "browser.cypher").read_text("utf-8")), {"study": study})
    favourites = {"people": f"// Draw the people\n{opening}"}
    for query in saved_queries().values():
        if query.model is None or query.model in state.runs:
            # Some queries have no meaning on the user's own graph.
            with suppress(InputError):
                if cypher := _answered(store, query, adapted, study):
                    # Browser shows the first comment as the name.
                    title = query.name.replace("-", " ").capitalize()
                    favourites[query.name] = f"// {title}\n// {query.description}\n{cypher}"
    return {"opening": opening, "folder": f"Study {study}", "favourites": favourites}


def _answered(
    store: Store, query: SavedQuery, adapted: Callable[[str], str], study: str
) -> str | None:
    """The first form of the query that gives a row."""
    for form in _forms(store, query, adapted):
        cypher = _filled_in(form, {"study": study, **query.defaults})
        if len(store.ask(statement("first-row", query=cypher), {}, write=False)):
            return cypher
    return None


def _forms(store: Store, query: SavedQuery, adapted: Callable[[str], str]) -> Iterator[str]:
    """The query itself, or if it asks about someone or something, one for each example.

    Favourites are served with no login, so an example is looked up and never written out.
    """
    body = re.sub(r"\A(//.*\n)+", "", adapted(query.cypher)).strip()
    needed = [name for name in query.parameters if name not in query.defaults]
    if not needed:
        yield body
    elif len(needed) == 1 and (name := needed[0]) in _EXAMPLES:
        variable = f"given_{name}"
        columns = store.ask(body, query.values({name: ""}), write=False).columns
        for place in range(_EXAMPLES_TRIED):
            yield statement(
                "with-example",
                example=adapted(statement(f"example-{name}", place=str(place))),
                meaning=query.parameters[name],
                variable=variable,
                query=indent(re.sub(rf"\${name}\b", variable, body), "  "),
                columns=", ".join([variable, *columns]),
            )


def _filled_in(cypher: str, values: Mapping[str, object]) -> str:
    """A favourite cannot carry parameters, so their values are written into it."""

    def literal(parameter: re.Match[str]) -> str:
        name = parameter[1]
        return json.dumps(values[name], ensure_ascii=False) if name in values else parameter[0]

    return re.sub(r"\$(\w+)", literal, cypher).strip()
