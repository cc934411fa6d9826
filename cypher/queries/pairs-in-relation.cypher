// Among the pairs with a belief, those likeliest to be in a relation.
// $relation: a relation's name
// $top = 20: how many pairs
MATCH (run:Coterie:Run {study: $study, model: 'types', current: true, status: 'finished'})
UNWIND [place IN range(0, size(run.relations) - 1) WHERE run.relations[place] = $relation] AS place
MATCH (a:Coterie:Person {study: $study})-[r:RELATES_TO]->(b:Person)
USING INDEX SEEK a:Person(study, id)
WHERE a.id IS NOT NULL
RETURN a.id AS source, b.id AS target, r.probabilities[place] AS probability, run.stale AS stale
ORDER BY probability DESC, source, target
LIMIT $top
