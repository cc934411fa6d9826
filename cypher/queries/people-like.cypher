// Who is likeliest to share a person's group, going by their memberships.
// $person: a person's id
// $top = 10: how many people
MATCH (run:Coterie:Run {study: $study, model: 'groups', current: true, status: 'finished'})
MATCH (p:Coterie:Person {study: $study, id: $person})-[own:MEMBER_OF]->(:Group)
      <-[theirs:MEMBER_OF]-(other:Person)
USING INDEX SEEK p:Person(study, id)
WITH run, other, sum(own.probability * theirs.probability) AS overlap
RETURN other.id AS person, overlap, run.stale AS stale
ORDER BY overlap DESC, person
LIMIT $top
