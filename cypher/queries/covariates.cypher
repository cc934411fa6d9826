// Who is in each group: the log-odds of each covariate against the first group.
MATCH (run:Coterie:Run {study: $study, model: 'groups', current: true, status: 'finished'})
MATCH (g:Coterie:Group {study: $study}) USING INDEX SEEK g:Group(study, name)
WHERE g.name IS NOT NULL
UNWIND range(0, size(coalesce(run.covariatesGroup, [])) - 1) AS i
WITH run, g, i WHERE g.place = run.covariatesGroup[i]
RETURN g.name AS group, run.covariatesVariable[i] AS variable, run.covariatesValue[i] AS value,
       run.covariatesEstimate[i] AS estimate, run.covariatesSe[i] AS se,
       run.covariatesOddsRatio[i] AS odds_ratio, run.covariatesP[i] AS p, run.stale AS stale
ORDER BY i
