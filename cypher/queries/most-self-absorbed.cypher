// The highest α, among people whose moves α describes better than its rivals do.
// $top = 10: how many people
MATCH (run:Coterie:Run {study: $study, model: 'cooperation', current: true, status: 'finished'})
MATCH (p:Coterie:Person {study: $study})
USING INDEX SEEK p:Person(study, id)
WHERE p.id IS NOT NULL AND p.cooperationMotive = 'alpha' AND p.cooperationGames > 0
RETURN p.id AS person, p.cooperationAlpha AS alpha, p.cooperationAlphaLow AS alpha_low,
       p.cooperationAlphaHigh AS alpha_high, p.cooperationMotiveProbability AS motive_probability,
       run.alphaVerdict AS verdict, run.stale AS stale
ORDER BY alpha DESC, person
LIMIT $top
