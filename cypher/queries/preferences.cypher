// What each group wants: the coefficient of each attribute, and what the group would pay for it.
MATCH (run:Coterie:Run {study: $study, model: 'groups', current: true, status: 'finished'})
MATCH (g:Coterie:Group {study: $study}) USING INDEX SEEK g:Group(study, name)
WHERE g.name IS NOT NULL
UNWIND range(0, size(coalesce(run.preferencesGroup, [])) - 1) AS i
WITH run, g, i WHERE g.place = run.preferencesGroup[i]
RETURN g.name AS group, run.preferencesAttribute[i] AS attribute, run.preferencesValue[i] AS value,
       run.preferencesEstimate[i] AS estimate, run.preferencesSe[i] AS se,
       run.preferencesWtp[i] AS wtp, run.stale AS stale
ORDER BY i
