// The people of this study. The star on the left opens the saved queries.
MATCH (p:Coterie:Person {study: $study}) WHERE p.id IS NOT NULL
OPTIONAL MATCH (p)-[r]->(q:Person|Type|Group)
RETURN p, r, q LIMIT 200
