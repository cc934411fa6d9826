// The options that a person would like best among those that they have not chosen yet.
// $person: a person's id
// $top = 10: how many options
MATCH (run:Coterie:Run {study: $study, model: 'groups', current: true, status: 'finished'})
WHERE NOT EXISTS { (s:Coterie:Study {study: $study}) WHERE s.pending IS NOT NULL }
MATCH (p:Coterie:Person {study: $study, id: $person})-[taste:HAS_TASTE]->(o:Option)
USING INDEX SEEK p:Person(study, id)
WITH run, p, taste, o,
     // Coterie 0.1 stored every offer as a choice, with the column `chosen` as text.
     [(p)-[r]->(o) WHERE type(r) = 'CHOSE' | any(key IN keys(r) WHERE toLower(key) = 'chosen'
      AND toLower(toString(r[key])) IN ['0', '0.0', 'false', 'f', 'no', 'n', 'na'])] AS declined
WHERE NOT EXISTS { (p)-[:CHOSE]->(o) } OR (true IN declined AND NOT false IN declined)
RETURN o.name AS option, taste.mean AS taste, taste.sd AS sd, run.stale AS stale
ORDER BY taste DESC, option
LIMIT $top
