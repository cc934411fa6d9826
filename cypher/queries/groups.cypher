// Every group, with its share of people and how many have it as their likeliest.
MATCH (run:Coterie:Run {study: $study, model: 'groups', current: true, status: 'finished'})
MATCH (g:Coterie:Group {study: $study})
USING INDEX SEEK g:Group(study, name)
WHERE g.name IS NOT NULL AND g.size IS NOT NULL
RETURN g.name AS group, g.members AS members, g.size AS size, g.sizeLow AS low, g.sizeHigh AS high,
       run.stale AS stale
ORDER BY size DESC, group
