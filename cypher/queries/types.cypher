// Everyone's likeliest type, the surest first.
// $top = 100: how many people
MATCH (run:Coterie:Run {study: $study, model: 'types', current: true, status: 'finished'})
MATCH (p:Coterie:Person {study: $study})
USING INDEX SEEK p:Person(study, id)
WHERE p.id IS NOT NULL AND p.type IS NOT NULL
RETURN p.id AS person, p.type AS type, p.typeProbability AS probability, p.typeKnown AS known,
       run.stale AS stale
ORDER BY probability DESC, person
LIMIT $top
