// Pairs of features, by how much of their link the groups leave unexplained.
MATCH (run:Coterie:Run {study: $study, model: 'groups', current: true, status: 'finished'})
UNWIND range(0, size(coalesce(run.residualsFirst, [])) - 1) AS i
RETURN run.residualsFirst[i] AS first, run.residualsSecond[i] AS second,
       run.residualsResidual[i] AS residual, run.residualsP[i] AS p, run.stale AS stale
ORDER BY i
