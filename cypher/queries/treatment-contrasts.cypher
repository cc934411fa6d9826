// How α and its rivals differ between treatments: the second's mean less the first's.
MATCH (run:Coterie:Run {study: $study, model: 'cooperation', current: true, status: 'finished'})
MATCH (c:Coterie:Contrast {study: $study})
WHERE c.name IS NOT NULL
RETURN c.first AS first, c.second AS second, c.parameter AS parameter,
       c.difference AS difference, c.low AS low, c.high AS high, run.stale AS stale
ORDER BY parameter, first, second
