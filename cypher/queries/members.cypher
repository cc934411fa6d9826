// The people who may be in a group, the surest first.
// $group: a group's name
// $top = 100: how many people
MATCH (run:Coterie:Run {study: $study, model: 'groups', current: true, status: 'finished'})
MATCH (g:Coterie:Group {study: $study, name: $group})<-[m:MEMBER_OF]-(p:Person)
USING INDEX SEEK g:Group(study, name)
RETURN p.id AS person, m.probability AS probability, run.stale AS stale
ORDER BY probability DESC, person
LIMIT $top
