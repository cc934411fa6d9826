// Examples for the parameters of saved queries. Each gives one name or id, found by its place.

// name: example-person
MATCH (anyone:Coterie:Person {study: $study}) WHERE anyone.id IS NOT NULL
WITH anyone.id AS example ORDER BY example SKIP <<place>> LIMIT 1

// name: example-type
MATCH (rare:Coterie:Type {study: $study}) WHERE rare.name IS NOT NULL
WITH rare.name AS example ORDER BY rare.expectedPeople, example SKIP <<place>> LIMIT 1

// name: example-group
MATCH (large:Coterie:Group {study: $study}) WHERE large.name IS NOT NULL
WITH large.name AS example ORDER BY large.members DESC, example SKIP <<place>> LIMIT 1

// name: example-relation
MATCH (latest:Coterie:Run {study: $study, model: 'types', current: true})
UNWIND latest.relations AS example
WITH example SKIP <<place>> LIMIT 1

// name: with-example
<<example>>
// For another, put <<meaning>>, in quotes, in place of `example` on the next line.
WITH example AS <<variable>>
CALL (<<variable>>) {
<<query>>
}
RETURN <<columns>>

// name: first-row
CALL () {
<<query>>
}
RETURN * LIMIT 1
