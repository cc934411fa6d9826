// A person's likeliest group at each wave of a panel.
// $person: a person's id
MATCH (run:Coterie:Run {study: $study, model: 'groups', current: true, status: 'finished'})
MATCH (p:Coterie:Person {study: $study, id: $person})-[was:WAS_IN]->(g:Group)
USING INDEX SEEK p:Person(study, id)
RETURN was.wave AS wave, g.name AS group, was.probability AS probability, was.seen AS seen,
       run.stale AS stale
ORDER BY was.waveNumber
