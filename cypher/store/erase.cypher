// Deleting. Only Coterie's own nodes and relationships are ever named here. A statement with
// `$most` does no more than that, and is repeated.

// name: rows-to-delete
UNWIND $nodes AS node
MATCH (p<<label>>)-[r:<<types>>]-<<direction>>(q<<label>>) WHERE id(p) = node AND <<which>>
RETURN collect(id(r)) AS link, collect(node) AS start, collect(id(q)) AS end

// name: delete-rows
// The server may have given an id to someone else's relationship since it was read.
UNWIND range(0, $n - 1) AS i
MATCH (<<label>>)-[r:<<types>>]->(<<label>>) WHERE id(r) = <<link>> AND <<which>>
DELETE r

// name: unlist-people
UNWIND $nodes AS node
MATCH (p:Coterie:Person) WHERE id(p) = node AND any(file IN p.listedIn WHERE file IN $files)
WITH p, [i IN range(0, size(p.listedIn) - 1) WHERE NOT p.listedIn[i] IN $files] AS kept
WITH p, [i IN kept | p.listedIn[i]] AS files, [i IN kept | p.listedAt[i]] AS lines
SET p.listedIn = CASE WHEN files <> [] THEN files END,
    p.listedAt = CASE WHEN files <> [] THEN lines END

// name: unnamed-people
UNWIND $nodes AS node
MATCH (p:Coterie:Person) WHERE id(p) = node AND p.listedIn IS NULL AND NOT EXISTS { (p)-[:<<types>>]-() }
RETURN collect(node) AS node

// name: delete-nodes
// A node that holds someone else's relationship is emptied, as deleting it would take that along.
UNWIND $nodes AS node
MATCH (n:Coterie) WHERE id(n) = node AND n.study = $study
WITH n, EXISTS { (n)--() } AS held
FOREACH (_ IN CASE WHEN held THEN [1] ELSE [] END | SET n = {} REMOVE n:<<labels>>)
FOREACH (_ IN CASE WHEN held THEN [] ELSE [1] END | DELETE n)
RETURN count(CASE WHEN held THEN 1 END) AS emptied

// name: dead-files
MATCH (f:Coterie:File {study: $study}) WHERE f.number IN $files
RETURN collect(id(f)) AS node

// name: other-nodes
MATCH (n:Coterie&!Person&!Study&!CoterieLock) WHERE n.study = $study
RETURN collect(id(n)) AS node

// name: delete-study
MATCH (s:Coterie:Study {study: $study})
WITH s, EXISTS { (s)--() } AS held
FOREACH (_ IN CASE WHEN held THEN [1] ELSE [] END | SET s = {} REMOVE s:Study)
FOREACH (_ IN CASE WHEN held THEN [] ELSE [1] END | DELETE s)

// name: any-study
MATCH (s:Coterie:Study) RETURN s.study LIMIT 1

// name: unname-partner
// The other player's games are theirs, so they stay, with the partner unnamed.
MATCH (p:Coterie:Person {study: $study, id: $person})
WITH p LIMIT 1
MATCH (p)<-[r:PLAYED]-(other) WHERE other.study = $study
WITH r, other LIMIT $most
MERGE (nobody:Coterie:UnnamedPartner {study: $study, name: 'unnamed partner'})
CREATE (other)-[copy:PLAYED]->(nobody)
SET copy = properties(r)
DELETE r
RETURN count(*) AS done

// name: delete-verdict
MATCH (v:Coterie:Verdict {study: $study, person: $person}) DELETE v

// name: clear-properties
UNWIND $nodes AS node
MATCH (p) WHERE id(p) = node AND <<which>>
SET p += $nulls

// name: nodes-labelled
MATCH (n:Coterie:<<label>> {study: $study}) WHERE n.name IS NOT NULL
RETURN collect(id(n)) AS node

// name: all-runs
MATCH (r:Coterie:Run {study: $study}) WHERE r.number IS NOT NULL
RETURN properties(r) AS run ORDER BY r.number

// name: texts
MATCH <<pattern>>
RETURN id(x), [name IN $names | x[name]]

// name: set-texts
MATCH <<pattern>> WHERE id(x) = $id SET x += $texts
