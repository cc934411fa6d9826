// The people to whom cooperating seems to pay, by its advantage.
// $top = 10: how many people
MATCH (run:Coterie:Run {study: $study, model: 'cooperation', current: true, status: 'finished'})
MATCH (p:Coterie:Person {study: $study})
USING INDEX SEEK p:Person(study, id)
WHERE p.id IS NOT NULL AND p.cooperationMove = 'C'
RETURN p.id AS person, p.cooperationAdvantage AS advantage, p.cooperationP AS p,
       p.cooperationQ AS q, p.cooperationRate AS rate, run.stale AS stale
ORDER BY advantage DESC, person
LIMIT $top
