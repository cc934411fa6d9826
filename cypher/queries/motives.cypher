// How well α, a liking for cooperation and reciprocity predict held-out moves.
MATCH (run:Coterie:Run {study: $study, model: 'cooperation', current: true, status: 'finished'})
MATCH (m:Coterie:Motive {study: $study})
WHERE m.name IS NOT NULL
RETURN m.name AS motive, m.logLoss AS log_loss, m.share AS share, run.alphaVerdict AS verdict,
       run.stale AS stale
ORDER BY log_loss, motive
