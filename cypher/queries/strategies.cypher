// The share of each strategy in each treatment, with its standard error.
MATCH (run:Coterie:Run {study: $study, model: 'cooperation', current: true, status: 'finished'})
MATCH (played:Coterie:Strategy {study: $study})
WHERE played.name IS NOT NULL
RETURN played.treatment AS treatment, played.strategy AS strategy, played.share AS share,
       played.se AS se, played.tremble AS tremble, run.stale AS stale
ORDER BY treatment, share DESC, strategy
