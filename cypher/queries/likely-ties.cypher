// The ties that a person most probably has, though they are not recorded.
// $person: a person's id
// $top = 10: how many ties
MATCH (run:Coterie:Run {study: $study, model: 'ties', current: true, status: 'finished'})
WHERE NOT EXISTS { (s:Coterie:Study {study: $study}) WHERE s.pending IS NOT NULL }
MATCH (p:Coterie:Person {study: $study, id: $person})-[tie:LIKELY_TIE]-(other:Person)
USING INDEX SEEK p:Person(study, id)
WITH run, tie, p.id AS own, other.id AS theirs, startNode(tie) = p AS sent
RETURN CASE WHEN sent THEN own ELSE theirs END AS source,
       CASE WHEN sent THEN theirs ELSE own END AS target,
       tie.kind AS kind, tie.probability AS probability, run.stale AS stale
ORDER BY probability DESC, source, target, kind
LIMIT $top
