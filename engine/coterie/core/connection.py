"""Where a Neo4j server is, and how to log in to it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Connection:
    uri: str
    username: str = "neo4j"
    password: str | None = field(default=None, repr=False)
    database: str | None = None
