// Format 1. Where someone else's nodes carry one of these labels, a plain index on the same
// properties stands in for the constraint, so that their writes are never refused.
CREATE CONSTRAINT coterie_lock IF NOT EXISTS FOR (n:CoterieLock) REQUIRE (n.study) IS UNIQUE;
CREATE CONSTRAINT coterie_chunk IF NOT EXISTS FOR (n:CoterieChunk) REQUIRE (n.study, n.number) IS UNIQUE;
CREATE CONSTRAINT coterie_array IF NOT EXISTS FOR (n:CoterieArray) REQUIRE (n.study, n.model, n.name, n.part) IS UNIQUE;
CREATE CONSTRAINT coterie_study IF NOT EXISTS FOR (n:Study) REQUIRE (n.study) IS UNIQUE;
CREATE CONSTRAINT coterie_file IF NOT EXISTS FOR (n:File) REQUIRE (n.study, n.number) IS UNIQUE;
CREATE CONSTRAINT coterie_run IF NOT EXISTS FOR (n:Run) REQUIRE (n.study, n.number) IS UNIQUE;
CREATE CONSTRAINT coterie_person IF NOT EXISTS FOR (n:Person) REQUIRE (n.study, n.id) IS UNIQUE;
CREATE CONSTRAINT coterie_type IF NOT EXISTS FOR (n:Type) REQUIRE (n.study, n.name) IS UNIQUE;
CREATE CONSTRAINT coterie_attribute IF NOT EXISTS FOR (n:Attribute) REQUIRE (n.study, n.variable, n.name) IS UNIQUE;
CREATE CONSTRAINT coterie_feature IF NOT EXISTS FOR (n:Feature) REQUIRE (n.study, n.name) IS UNIQUE;
CREATE CONSTRAINT coterie_option IF NOT EXISTS FOR (n:Option) REQUIRE (n.study, n.name) IS UNIQUE;
CREATE CONSTRAINT coterie_group IF NOT EXISTS FOR (n:Group) REQUIRE (n.study, n.name) IS UNIQUE;
CREATE CONSTRAINT coterie_verdict IF NOT EXISTS FOR (n:Verdict) REQUIRE (n.study, n.person) IS UNIQUE;
