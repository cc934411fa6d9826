// The likeliest relation in each pair that one person is part of and that has a belief.
// $person: a person's id
MATCH (run:Coterie:Run {study: $study, model: 'types', current: true, status: 'finished'})
MATCH (p:Coterie:Person {study: $study, id: $person})-[r:RELATES_TO]-()
USING INDEX SEEK p:Person(study, id)
WITH run, r, startNode(r) AS first, endNode(r) AS second
MATCH (first:Person), (second:Person)
RETURN first.id AS source, second.id AS target, r.relation AS relation,
       r.probability AS probability, run.stale AS stale
ORDER BY probability DESC, source, target
