// What a person expects of a partner, and their best move.
// $person: a person's id
MATCH (run:Coterie:Run {study: $study, model: 'cooperation', current: true, status: 'finished'})
MATCH (p:Coterie:Person {study: $study, id: $person})
USING INDEX SEEK p:Person(study, id)
RETURN p.id AS person, run.mind AS mind, p.cooperationGames AS games,
       p.cooperationP AS p, p.cooperationPLow AS p_low, p.cooperationPHigh AS p_high,
       p.cooperationQ AS q, p.cooperationQLow AS q_low, p.cooperationQHigh AS q_high,
       p.cooperationAdvantage AS advantage, p.cooperationMove AS move,
       p.cooperationLeastAlpha AS least_alpha, run.stale AS stale
