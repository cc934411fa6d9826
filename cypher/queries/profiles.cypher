// Each group's features and tastes, with 95% intervals.
MATCH (run:Coterie:Run {study: $study, model: 'groups', current: true, status: 'finished'})
MATCH (g:Coterie:Group {study: $study})-[r:HAS_PROFILE|FAVOURS]->(about)
USING INDEX SEEK g:Group(study, name)
WHERE g.name IS NOT NULL
UNWIND CASE type(r)
  WHEN 'FAVOURS' THEN [['taste', about.name, r.mean, r.low, r.high]]
  ELSE [n IN range(0, size(r.values) - 1) |
        [about.name, r.values[n], r.means[n], r.lows[n], r.highs[n]]]
END AS row
RETURN g.name AS group, row[0] AS variable, row[1] AS value, row[2] AS mean, row[3] AS low,
       row[4] AS high, run.stale AS stale
ORDER BY group, variable, value
