// The chance that a member of each group is in each group at the next wave.
MATCH (run:Coterie:Run {study: $study, model: 'groups', current: true, status: 'finished'})
MATCH (g:Coterie:Group {study: $study}) USING INDEX SEEK g:Group(study, name)
WHERE g.name IS NOT NULL AND g.place IS NOT NULL
WITH run, g ORDER BY g.place
WITH run, collect(g.name) AS names
UNWIND range(0, size(coalesce(run.transitionsSource, [])) - 1) AS i
RETURN names[run.transitionsSource[i]] AS source, names[run.transitionsTarget[i]] AS target,
       run.transitionsProbability[i] AS probability, run.transitionsLow[i] AS low,
       run.transitionsHigh[i] AS high, run.stale AS stale
ORDER BY i
