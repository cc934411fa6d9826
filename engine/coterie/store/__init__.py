"""Studies in Neo4j. Nothing outside this package speaks Cypher."""
