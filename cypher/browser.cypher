// The first 100 people. The star on the left holds more queries.
MATCH (p:Coterie:Person {study: $study})
USING INDEX SEEK p:Person(study, id)
WHERE p.id IS NOT NULL
WITH p LIMIT 100
OPTIONAL MATCH (p)-[r]->(q)
WHERE q:Person OR NOT q:Coterie OR (q:Group AND q.name = p.group)
// One arrow from each to each, and a result sooner than an input.
WITH p, r, q ORDER BY r.probability IS NULL
RETURN p, head(collect(r)) AS r, q LIMIT 300
