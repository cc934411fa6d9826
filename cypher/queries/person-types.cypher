// The probability of each type for one person.
// $person: a person's id
MATCH (run:Coterie:Run {study: $study, model: 'types', current: true, status: 'finished'})
MATCH (p:Coterie:Person {study: $study, id: $person})
USING INDEX SEEK p:Person(study, id)
UNWIND range(0, size(p.typeProbabilities) - 1) AS place
RETURN run.types[place] AS type, p.typeProbabilities[place] AS probability, run.stale AS stale
ORDER BY probability DESC, type
