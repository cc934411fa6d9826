// Copying a whole database, the user's own nodes included.

// name: busy-studies
MATCH (s:Coterie:Study) WHERE s.pending IS NOT NULL OR s.forgetting IS NOT NULL
RETURN s.study AS study

// name: copy-size
RETURN COUNT { () } + COUNT { ()-->() } AS size

// name: copy-nodes
MATCH (n) RETURN labels(n), id(n), properties(n)

// name: copy-links
MATCH (a)-[r]->(b) RETURN [type(r)], id(a), id(b), properties(r)

// name: paste-nodes
UNWIND $rows AS row
CREATE (n<<labels>>) SET n = row[1]
RETURN collect(row[0]) AS old, collect(id(n)) AS new

// name: paste-links
UNWIND $rows AS row
MATCH (a) WHERE id(a) = row[0]
MATCH (b) WHERE id(b) = row[1]
CREATE (a)-[r:<<type>>]->(b) SET r = row[2]

// name: copy-constraints
SHOW CONSTRAINTS YIELD createStatement

// name: copy-indexes
SHOW INDEXES YIELD type, owningConstraint, createStatement
WHERE type <> 'LOOKUP' AND owningConstraint IS NULL

// name: await-all-indexes
CALL db.awaitIndexes(3600)
