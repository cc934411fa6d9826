// Each group's share of everyone at each wave, and how many people answered then.
MATCH (run:Coterie:Run {study: $study, model: 'groups', current: true, status: 'finished'})
MATCH (g:Coterie:Group {study: $study}) USING INDEX SEEK g:Group(study, name)
WHERE g.name IS NOT NULL AND g.place IS NOT NULL
WITH run, g ORDER BY g.place
WITH run, collect(g.name) AS names
UNWIND range(0, size(coalesce(run.prevalenceGroup, [])) - 1) AS i
RETURN run.prevalenceWave[i] AS wave, names[run.prevalenceGroup[i]] AS group,
       run.prevalenceShare[i] AS share, run.prevalenceSeen[i] AS seen, run.stale AS stale
ORDER BY i
