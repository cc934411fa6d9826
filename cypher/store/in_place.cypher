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
MATCH (p)-[r:<<type>>]-(shared:<<through>>) WHERE id(p) = node
WITH collect(node) AS node, collect(id(shared)) AS shared, collect(r) AS rs
RETURN node, shared<<properties>>

// name: own-sharers
UNWIND $nodes AS node
MATCH (shared)-[r:<<type>>]-(p:<<label>>) WHERE id(shared) = node
WITH collect(id(p)) AS people, collect(node) AS shared, collect(r) AS rs
RETURN people AS node, shared<<properties>>

// name: own-popular-name
coalesce(toStringOrNull(chosen.<<option>>), '#' + toString(id(chosen)))

// name: own-popular
UNWIND $nodes AS node
MATCH (chosen) WHERE id(chosen) = node
RETURN collect(node) AS shared, collect(<<name>>) AS option

// name: own-transactions
UNWIND $nodes AS node
MATCH (p:<<label>>)-[sent:<<type>>]-<<arrow>>(t)-[passed:<<to>>]-<<arrow>>(other:<<other>>)
WHERE id(t) = node
WITH collect(node) AS transaction, collect(id(p)) AS source, collect(id(other)) AS target,
     collect({<<values>>}) AS rs
RETURN transaction, source, target<<properties>>

// name: own-transaction-value
coalesce(t.<<name>>, passed.<<name>>, sent.<<name>>)

// name: own-choices
UNWIND $nodes AS node
MATCH (p)-[r:<<type>>]->(option:!Coterie) WHERE id(p) = node
WITH collect(r) AS rs
RETURN [r IN rs | toString(startNode(r).<<key>>)] AS person,
       [r IN rs | endNode(r).<<option>>] AS option<<properties>>

// name: own-chose
EXISTS { (p)-[:<<type>>]->(chosen) WHERE toString(chosen.<<option>>) = o.name }

// name: own-chose-through
EXISTS { (p)-[:<<type>>]-(:<<through>>)-[:<<to>>]-(chosen) WHERE toString(chosen.<<option>>) = o.name }

// name: own-chose-popular
EXISTS { (p)-[:<<type>>]-(chosen:<<through>>)
         WHERE any(label IN labels(chosen) WHERE label + ': ' + <<name>> = o.name) }

// name: own-taken
MATCH (p:<<label>>) WHERE <<any>>
RETURN [name IN $names WHERE p[name] IS NOT NULL] AS names LIMIT 1

// name: marked-people
MATCH (p) WHERE p.<<mark>> = $study RETURN collect(id(p)) AS node

// name: count-marked
MATCH (p:<<label>>) WHERE p.<<mark>> = $study AND <<included>> RETURN count(*) AS people
