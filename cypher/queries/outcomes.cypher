// Each group's mean or share of each outcome, with the test that the groups are equal.
MATCH (run:Coterie:Run {study: $study, model: 'groups', current: true, status: 'finished'})
MATCH (g:Coterie:Group {study: $study}) USING INDEX SEEK g:Group(study, name)
WHERE g.name IS NOT NULL
UNWIND range(0, size(coalesce(run.outcomesGroup, [])) - 1) AS i
WITH run, g, i WHERE g.place = run.outcomesGroup[i]
RETURN g.name AS group, run.outcomesVariable[i] AS variable, run.outcomesValue[i] AS value,
       run.outcomesMean[i] AS mean, run.outcomesLow[i] AS low, run.outcomesHigh[i] AS high,
       run.outcomesP[i] AS p, run.stale AS stale
ORDER BY i
