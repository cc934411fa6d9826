// Whom a person has played most, and how often each side cooperated.
// $person: a person's id
// $top = 10: how many partners
MATCH (run:Coterie:Run {study: $study, model: 'cooperation', current: true, status: 'finished'})
WHERE NOT EXISTS { (s:Coterie:Study {study: $study}) WHERE s.pending IS NOT NULL }
MATCH (p:Coterie:Person {study: $study, id: $person})-[game:PLAYED]->(partner:Person)
USING INDEX SEEK p:Person(study, id)
WITH run, partner, count(game) AS games,
     avg(CASE game.move WHEN 'C' THEN 1.0 ELSE 0.0 END) AS cooperated,
     avg(CASE game.partnerMove WHEN 'C' THEN 1.0 ELSE 0.0 END) AS partner_cooperated
RETURN partner.id AS partner, games, cooperated, partner_cooperated, run.stale AS stale
ORDER BY games DESC, partner
LIMIT $top
