// Those likeliest to be of a type, without the people whose type is known.
// $type: a type's name
// $top = 20: how many people
MATCH (run:Coterie:Run {study: $study, model: 'types', current: true, status: 'finished'})
UNWIND [place IN range(0, size(run.types) - 1) WHERE run.types[place] = toString($type)] AS place
MATCH (p:Coterie:Person {study: $study})
USING INDEX SEEK p:Person(study, id)
WHERE p.id IS NOT NULL AND NOT p.typeKnown
RETURN p.id AS person, p.typeProbabilities[place] AS probability, run.stale AS stale
ORDER BY probability DESC, person
LIMIT $top
