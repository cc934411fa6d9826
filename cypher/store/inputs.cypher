// Input rows. Batches arrive as one list per column and come back the same way; a list
// comprehension is used for properties because collect() would drop their nulls.

// name: files
MATCH (f:Coterie:File {study: $study}) WHERE f.number IS NOT NULL
RETURN properties(f) AS file ORDER BY f.place, f.number

// name: create-files
MATCH (s:Coterie:Study {study: $study})
UNWIND $files AS file
CREATE (s)-[:HAS_FILE]->(f:Coterie:File {study: $study, status: 'loading', ingestedAt: datetime()})
SET f += file

// name: switch-files
MATCH (f:Coterie:File {study: $study}) WHERE f.number IS NOT NULL
SET f.status = CASE WHEN f.number IN $replaced THEN 'replaced' ELSE 'ready' END

// name: move-files
UNWIND $files AS file
MATCH (f:Coterie:File {study: $study, number: file.number})
SET f += file

// name: input-paths
MATCH (f:Coterie:File) WHERE f.path IS NOT NULL
RETURN DISTINCT f.study AS study, f.path AS path

// name: roster
MATCH (p:<<labels>>) <<hint>> WHERE <<everyone>>
RETURN collect(<<id>>) AS id, collect(id(p)) AS node

// name: names
MATCH (p:<<labels>>) <<hint>> WHERE <<everyone>> AND toStringOrNull(p.name) <> <<id>>
RETURN collect(<<id>>) AS id, collect(toString(p.name)) AS name

// name: in-range
p.study = $study AND $first <= p.id <= $last

// name: roster-of
UNWIND $ids AS wanted
MATCH (p:<<labels>>) <<hint>> WHERE <<named>>
RETURN collect(wanted) AS id, collect(id(p)) AS node

// name: create-people
UNWIND range(0, $n - 1) AS i
CREATE (p:Coterie:Person {study: $study, <<properties>>})
RETURN collect(i) AS row, collect(id(p)) AS node

// name: list-people
UNWIND range(0, $n - 1) AS i
MATCH (p:Coterie:Person) WHERE id(p) = <<node>>
SET p.listedIn = coalesce(p.listedIn, []) + <<listedIn>>,
    p.listedAt = coalesce(p.listedAt, []) + <<listedAt>>

// name: merge-named
UNWIND range(0, $n - 1) AS i
MERGE (n:Coterie:<<label>> {study: $study, <<properties>>})
RETURN collect(i) AS row, collect(id(n)) AS node

// name: create-rows
UNWIND range(0, $n - 1) AS i
MATCH (a) WHERE id(a) = <<start>>
MATCH (b) WHERE id(b) = <<end>>
CREATE (a)-[r:<<type>> {<<properties>>}]->(b)
<<others>>

// name: name-people
// The last file to give a name wins.
WITH COLLECT { MATCH (f:Coterie:File {study: $study}) WHERE f.number IS NOT NULL
               RETURN f.number ORDER BY f.place, f.number } AS files
UNWIND $nodes AS node
MATCH (p:Coterie:Person) WHERE id(p) = node
WITH p, COLLECT { MATCH (p)-[r:HAS_FEATURE]->(f:Feature) WHERE toLower(f.name) = 'name'
                  AND r.value IS NOT NULL RETURN r.value
                  ORDER BY [i IN range(0, size(files) - 1) WHERE files[i] = r.file][0] DESC, r.line DESC } AS names
SET p.name = coalesce(names[0], p.id)

// name: named-nodes
MATCH (n:Coterie:<<label>> {study: $study}) <<hint>> WHERE <<present>>
RETURN collect(id(n)) AS node, collect(n.name) AS name, collect(coalesce(n.variable, 'type')) AS variable

// name: rows
UNWIND $nodes AS node
MATCH (p)-[r:<<type>>]->(q) WHERE id(<<anchor>>) = node
WITH collect(id(p)) AS start, collect(id(q)) AS end, collect(r) AS rs
RETURN start, end<<properties>>

// name: rows-around
UNWIND $nodes AS node
MATCH (p)-[r:<<type>>]-(:Coterie) WHERE id(p) = node
WITH collect(DISTINCT r) AS rs
RETURN [r IN rs | coalesce(endNode(r).variable, 'type')] AS variable,
       [r IN rs | startNode(r).id] AS start,
       [r IN rs | coalesce(endNode(r).id, CASE WHEN NOT endNode(r):UnnamedPartner THEN endNode(r).name END)] AS end<<properties>>

// name: listings
UNWIND $nodes AS node
MATCH (p) WHERE id(p) = node
UNWIND range(0, coalesce(size(p.listedIn), 0) - 1) AS i
RETURN collect(p.id) AS person, collect(p.listedIn[i]) AS file, collect(p.listedAt[i]) AS line
