// How many people each type is expected to have.
MATCH (run:Coterie:Run {study: $study, model: 'types', current: true, status: 'finished'})
UNWIND run.types AS name
MATCH (t:Coterie:Type {study: $study, name: name})
USING INDEX SEEK t:Type(study, name)
RETURN name AS type, t.expectedPeople AS expected, t.likeliestFor AS likeliest,
       t.knownPeople AS known, run.stale AS stale
ORDER BY expected DESC, type
