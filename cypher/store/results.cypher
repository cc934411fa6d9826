// Results. An internal id is only a short cut: each seek by id also checks the node's key.

// name: last-run
MATCH (r:Coterie:Run {study: $study}) WHERE r.number IS NOT NULL
RETURN coalesce(max(r.number), 0) AS number

// name: create-run
MATCH (s:Coterie:Study {study: $study})
CREATE (s)-[:HAS_RUN]->(r:Coterie:Run)
SET r = $run, r.study = $study, r.status = 'writing', r.current = false, r.stale = false,
    r.startedWritingAt = datetime()

// name: make-current
MATCH (r:Coterie:Run {study: $study, model: $model}) WHERE r.number IS NOT NULL
SET r.current = (r.number = $number), r.stale = (r.stale AND r.number <> $number)

// name: set-run
MATCH (r:Coterie:Run {study: $study, number: $number}) SET r += $run

// name: finish-run
MATCH (r:Coterie:Run {study: $study, number: $number})
SET r.status = 'finished', r.finishedAt = datetime(),
    r.writeSeconds = (datetime().epochMillis - r.startedWritingAt.epochMillis) / 1000.0
REMOVE r.startedWritingAt

// name: set-people
UNWIND range(0, $n - 1) AS i
MATCH (p:<<labels>>) WHERE <<seek>>
SET <<assignments>>

// name: read-people
UNWIND $nodes AS node
MATCH (p) WHERE id(p) = node
WITH collect(p) AS rs
RETURN [r IN rs | <<id>>] AS id<<properties>>

// name: shade
UNWIND range(0, size($keys) - 1) AS i
MATCH (n:Coterie:<<label>> {study: $study, <<key>>: $keys[i]}) <<hint>>
REMOVE n:<<shades>>
<<cases>>

// name: unshade
MATCH (n:<<any>>) WHERE n:Coterie AND toString(n.study) = $study
REMOVE n:<<shades>>

// name: shade-case
FOREACH (_ IN CASE $shades[i] WHEN <<place>> THEN [1] END | SET n:<<shade>>)

// name: set-nodes
UNWIND range(0, $n - 1) AS i
MERGE (n:Coterie:<<label>> {study: $study, name: <<name>>})
SET <<assignments>>

// name: read-nodes
MATCH (n:Coterie:<<label>> {study: $study}) WHERE n.name IS NOT NULL AND n.model = $model
WITH n ORDER BY n.place
WITH collect(n) AS rs
RETURN [r IN rs | r.name] AS name<<properties>>

// name: merge-ends
UNWIND range(0, $n - 1) AS i
MERGE (:Coterie:<<label>> {study: $study, name: <<name>>})

// name: delete-unused
MATCH (n:Coterie:<<label>> {study: $study}) WHERE n.name IS NOT NULL
  AND n.model IS NULL AND NOT EXISTS { (n)--() }
WITH n LIMIT $most
DELETE n
RETURN count(*) AS done

// name: read-links
<<anchor>>
MATCH (a:<<start_labels>>)-[r:<<type>>]->(b:<<end_labels>>) WHERE <<ours>>
WITH collect(<<start>>) AS start, collect(<<end>>) AS end, collect(id(r)) AS link, collect(r) AS rs
RETURN start, end, link<<properties>>

// name: from-people
UNWIND $nodes AS node MATCH (<<node>>) WHERE id(<<node>>) = node

// name: from-named
MATCH (a:<<labels>> {study: $study}) <<hint>> WHERE a.name IS NOT NULL

// name: create-links
UNWIND range(0, $n - 1) AS i
MATCH (a:<<start_labels>>) <<start_hint>> WHERE <<start>>
MATCH (b:<<end_labels>>) <<end_hint>> WHERE <<end>>
CREATE (a)-[:<<type>> {<<properties>>}]->(b)

// name: change-links
UNWIND range(0, $n - 1) AS i
MATCH (a)-[r:<<type>>]->(b) WHERE id(r) = <<link>> AND <<ends>>
<<change>>

// name: delete-arrays
MATCH (a:Coterie:CoterieArray {study: $study, model: $model})
WHERE a.name IS NOT NULL AND a.part IS NOT NULL
WITH a LIMIT $most
DELETE a
RETURN count(*) AS done

// name: delete-array
MATCH (a:Coterie:CoterieArray {study: $study, model: $model, name: $name}) WHERE a.part IS NOT NULL
DELETE a

// name: array-parts
MATCH (a:Coterie:CoterieArray {study: $study, model: $model})
WHERE a.name IS NOT NULL AND a.part IS NOT NULL
RETURN a.name AS name

// name: create-array
UNWIND range(0, $n - 1) AS i
CREATE (:Coterie:CoterieArray {study: $study, model: $model, <<properties>>})

// name: read-array
MATCH (a:Coterie:CoterieArray {study: $study, model: $model, name: $name}) WHERE a.part IS NOT NULL
RETURN a.bytes AS bytes ORDER BY a.part

// name: rename-node
MATCH (n:Coterie:<<label>> {study: $study, name: $old}) SET n.name = $new
