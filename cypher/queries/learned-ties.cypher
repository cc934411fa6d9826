// Which types each learned kind of tie joins, as a multiple of what chance would give.
MATCH (run:Coterie:Run {study: $study, model: 'types', current: true, status: 'finished'})
MATCH (source:Coterie:Type {study: $study})-[r:TIES_TO]->(target:Coterie:Type)
USING INDEX SEEK source:Type(study, name)
WHERE source.name IS NOT NULL AND (r.directed OR source.name <= target.name)
RETURN r.kind AS kind, source.name AS source, target.name AS target, r.directed AS directed,
       r.factor AS factor, r.ties AS ties, run.stale AS stale
ORDER BY kind, factor DESC, source, target
