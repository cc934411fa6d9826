// The features that point most strongly to each type, and how many times likelier they make it.
// $top = 10: how many rows for each type
MATCH (run:Coterie:Run {study: $study, model: 'types', current: true, status: 'finished'})
MATCH (t:Coterie:Type {study: $study})<-[r:POINTS_TO]-(f:Coterie:Feature)
USING INDEX SEEK t:Type(study, name)
WHERE t.name IS NOT NULL AND r.factor > 1
WITH run, t, f, r
ORDER BY r.factor DESC, f.name, r.value
WITH run, t, collect({feature: f.name, value: r.value, factor: r.factor})[..$top] AS strongest
UNWIND strongest AS row
RETURN t.name AS type, row.feature AS feature, row.value AS value, row.factor AS factor,
       run.stale AS stale
ORDER BY type, factor DESC, feature, value
