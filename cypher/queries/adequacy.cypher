// Tests of whether the groups fit the data, and of their number.
MATCH (run:Coterie:Run {study: $study, model: 'groups', current: true, status: 'finished'})
UNWIND range(0, size(coalesce(run.adequacyTest, [])) - 1) AS i
RETURN run.adequacyTest[i] AS test, run.adequacyGroups[i] AS groups,
       run.adequacyStatistic[i] AS statistic, run.adequacyDf[i] AS df, run.adequacyP[i] AS p,
       run.stale AS stale
ORDER BY i
