// The share of each strategy in each treatment, with its standard error.
MATCH (run:Coterie:Run {study: $study, model: 'cooperation', current: true, status: 'finished'})
MATCH (s:Coterie:Strategy {study: $study})
WHERE s.name IS NOT NULL
RETURN s.treatment AS treatment, s.strategy AS strategy, s.share AS share, s.se AS se,
       s.tremble AS tremble, run.stale AS stale
ORDER BY treatment, share DESC, strategy
