// The options that a person would like best among those that they have not chosen yet.
// $person: a person's id
// $top = 10: how many options
MATCH (run:Coterie:Run {study: $study, model: 'groups', current: true, status: 'finished'})
WHERE NOT EXISTS { (s:Coterie:Study {study: $study}) WHERE s.pending IS NOT NULL }
MATCH (p:Coterie:Person {study: $study, id: $person})-[taste:HAS_TASTE]->(o:Option)
USING INDEX SEEK p:Person(study, id)
WHERE NOT EXISTS { (p)-[:CHOSE]->(o) }
RETURN o.name AS option, taste.mean AS taste, taste.sd AS sd, run.stale AS stale
ORDER BY taste DESC, option
LIMIT $top
