// The study's own node, its lock, and the journal that makes a large change all or nothing.
// <<slots>> are filled with quoted names and fixed fragments; values always travel as parameters.

// name: indexes
SHOW INDEXES YIELD name RETURN collect(name) AS names

// name: foreign-constraints
SHOW CONSTRAINTS YIELD name, labelsOrTypes, entityType
WHERE entityType = 'NODE' AND NOT name STARTS WITH 'coterie_'
RETURN collect(labelsOrTypes[0]) AS labels

// name: foreign-label
MATCH (:<<label>>&!Coterie) RETURN <<place>> AS place LIMIT 1

// name: plain-index
CREATE INDEX <<name>> IF NOT EXISTS FOR (n:<<label>>) ON (<<properties>>)

// name: seek
USING INDEX SEEK <<variable>>:<<label>>(<<keys>>)

// name: drop-constraint
DROP CONSTRAINT <<name>> IF EXISTS

// name: drop-index
DROP INDEX <<name>> IF EXISTS

// name: await-indexes
UNWIND $names AS name CALL db.awaitIndex(name, 3600) RETURN count(*)

// name: state
MATCH (s:Coterie:Study {study: $study})
RETURN properties(s) AS study,
       COLLECT { MATCH (r:Coterie:Run {study: $study, current: true}) WHERE r.number IS NOT NULL
                 RETURN properties(r) } AS runs

// name: count-nodes
MATCH (n) RETURN count(n)

// name: revision
MATCH (s:Coterie:Study {study: $study}) RETURN s.revision AS revision

// name: studies
MATCH (s:Coterie:Study) WHERE s.dataVersion > 0
RETURN s.study AS study,
       CASE WHEN s.pending IS NULL AND NOT coalesce(s.inPlace, false)
            THEN COUNT { (p:Coterie:Person {study: s.study}) WHERE p.id IS NOT NULL } END AS people,
       COUNT { (f:Coterie:File {study: s.study, status: 'ready'}) WHERE f.number IS NOT NULL } AS files,
       COLLECT { MATCH (r:Coterie:Run {study: s.study, current: true}) WHERE r.number IS NOT NULL
                 RETURN r.model + CASE WHEN r.stale THEN ' (stale)' ELSE '' END ORDER BY r.model } AS results,
       s.changedAt AS changed,
       CASE WHEN s.pending IS NOT NULL THEN 'changing' WHEN s.inPlace THEN 'in place' ELSE 'ready' END AS status
ORDER BY study

// name: runs
MATCH (r:Coterie:Run {study: $study}) WHERE r.number IS NOT NULL
RETURN r.number AS run, r.model AS model, r.method AS method, r.status AS status,
       r.current AS current, r.stale AS stale, r.converged AS converged, r.seed AS seed,
       r.finishedAt AS finished
ORDER BY run

// name: lock
// Never committed: the lock is the open transaction, so it dies with its holder.
MERGE (l:Coterie:CoterieLock {study: $study}) SET l.held = true

// name: create
CREATE (:Coterie:Study {study: $study, name: $study, format: $format, dataVersion: 0,
                        revision: randomUUID(), createdAt: datetime()})

// name: new-epoch
MATCH (s:Coterie:Study {study: $study}) SET s.epoch = $epoch

// name: check-epoch
MATCH (s:Coterie:Study {study: $study}) WHERE s.epoch = $epoch RETURN s.epoch

// name: update
// A reader that sees the revision change while it reads starts again.
MATCH (s:Coterie:Study {study: $study}) SET s += $properties, s.revision = randomUUID()

// name: data-changed
MATCH (s:Coterie:Study {study: $study})
SET s.dataVersion = s.dataVersion + 1, s.changedAt = datetime(), s.revision = randomUUID()
WITH s MATCH (r:Coterie:Run {study: $study}) WHERE r.number IS NOT NULL
SET r.stale = true

// name: stage-chunk
CREATE (:Coterie:CoterieChunk {study: $study, number: $number, phase: $phase, lane: $lane,
                               cypher: $cypher, values: $values, rows: $rows})

// name: chunks
MATCH (c:Coterie:CoterieChunk {study: $study}) WHERE c.number IS NOT NULL
RETURN c.number AS number ORDER BY number

// name: chunk
MATCH (c:Coterie:CoterieChunk {study: $study, number: $number})
RETURN c.phase AS phase, c.lane AS lane, c.cypher AS cypher, c.values AS values, c.rows AS rows

// name: delete-chunk
MATCH (c:Coterie:CoterieChunk {study: $study, number: $number}) DELETE c

// name: abandon-runs
MATCH (r:Coterie:Run {study: $study, status: 'writing'}) WHERE r.number IS NOT NULL
SET r.status = 'unfinished', r.current = false

// name: verdicts
MATCH (v:Coterie:Verdict {study: $study}) WHERE v.person IS NOT NULL AND v.superseded IS NULL
RETURN v.person AS person, v.type AS value, v.enteredAt.epochMillis / 1000.0 AS time,
       v.overruled AS overruled, v.picked AS picked, v.earlierTypes AS earlier_value,
       v.earlierTimes AS earlier_time, v.earlierPicked AS earlier_picked

// name: verdict-of
MATCH (v:Coterie:Verdict {study: $study, person: $person}) RETURN properties(v) AS verdict

// name: set-verdict
MERGE (v:Coterie:Verdict {study: $study, person: $person})
WITH v, v.enteredAt IS NOT NULL AND v.superseded IS NULL AS stood
SET v += {
  earlierTypes: CASE WHEN stood THEN coalesce(v.earlierTypes, []) + coalesce(v.type, '') END,
  earlierTimes: CASE WHEN stood THEN coalesce(v.earlierTimes, []) + v.enteredAt.epochMillis / 1000.0 END,
  earlierPicked: CASE WHEN stood THEN coalesce(v.earlierPicked, []) + coalesce(v.picked, '') END
}
SET v.type = $value, v.name = $person + ': ' + coalesce($value, 'unknown'), v.enteredAt = datetime(),
    v.overruled = $overruled, v.picked = $picked, v.superseded = null

// name: restore-verdict
MERGE (v:Coterie:Verdict {study: $study, person: $person}) SET v = $verdict

// name: verdicts-changed
MATCH (s:Coterie:Study {study: $study})
SET s.dataVersion = s.dataVersion + 1, s.changedAt = datetime(), s.revision = randomUUID()
WITH s MATCH (r:Coterie:Run {study: $study}) WHERE r.number IS NOT NULL AND r.model IN $models
SET r.stale = true

// name: supersede-verdicts
UNWIND $people AS person
MATCH (v:Coterie:Verdict {study: $study, person: person}) USING INDEX SEEK v:Verdict(study, person)
SET v.superseded = true
