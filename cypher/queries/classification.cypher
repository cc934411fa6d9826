// The chance that a member of each group has each group as their likeliest.
MATCH (run:Coterie:Run {study: $study, model: 'groups', current: true, status: 'finished'})
MATCH (g:Coterie:Group {study: $study}) USING INDEX SEEK g:Group(study, name)
WHERE g.name IS NOT NULL AND g.place IS NOT NULL
WITH run, g ORDER BY g.place
WITH run, collect(g.name) AS names
UNWIND range(0, size(coalesce(run.classificationGroup, [])) - 1) AS i
RETURN names[run.classificationGroup[i]] AS group, names[run.classificationAssigned[i]] AS assigned,
       run.classificationProbability[i] AS probability, run.stale AS stale
ORDER BY i
