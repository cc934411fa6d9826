// For each learned kind of tie, the power of its weight that a tie counts as; 0 ignores weights.
MATCH (run:Coterie:Run {study: $study, model: 'types', current: true, status: 'finished'})
UNWIND range(0, size(coalesce(run.learnedKinds, [])) - 1) AS place
RETURN run.learnedKinds[place] AS kind, run.learnedWeightExponents[place] AS exponent,
       run.stale AS stale
ORDER BY kind
