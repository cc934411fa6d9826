// The user's own graph. Coterie's results there carry <<mark>>, which holds the study's name.

// name: own-properties
UNWIND $nodes AS node
MATCH (p) WHERE id(p) = node
WITH collect(p) AS rs
RETURN [r IN rs | toString(r.<<key>>)] AS person<<properties>>

// name: own-ties
UNWIND $nodes AS node
MATCH (p)-[r:<<type>>]-<<direction>>(:<<label>>) WHERE id(p) = node AND r.<<mark>> IS NULL
WITH collect(<<distinct>> r) AS rs
RETURN [r IN rs | id(startNode(r))] AS source, [r IN rs | id(endNode(r))] AS target<<properties>>

// name: own-shared
UNWIND $nodes AS node
MATCH (p)-[:<<type>>]-(shared:<<through>>) WHERE id(p) = node
RETURN collect(node) AS node, collect(id(shared)) AS shared

// name: own-sharers
UNWIND $nodes AS node
MATCH (shared)-[:<<type>>]-(p:<<label>>) WHERE id(shared) = node
RETURN collect(id(p)) AS node, collect(node) AS shared

// name: own-choices
UNWIND $nodes AS node
MATCH (p)-[r:<<type>>]->(option:!Coterie) WHERE id(p) = node
WITH collect(r) AS rs
RETURN [r IN rs | toString(startNode(r).<<key>>)] AS person,
       [r IN rs | endNode(r).<<option>>] AS option<<properties>>

// name: own-chose
EXISTS { (p)-[:<<type>>]->(chosen) WHERE toString(chosen.<<option>>) = o.name }

// name: own-taken
MATCH (p:<<label>>) WHERE <<any>>
RETURN [name IN $names WHERE p[name] IS NOT NULL] AS names LIMIT 1

// name: marked-people
MATCH (p) WHERE p.<<mark>> = $study RETURN collect(id(p)) AS node

// name: count-marked
MATCH (p:<<label>>) WHERE p.<<mark>> = $study AND <<included>> RETURN count(*) AS people
