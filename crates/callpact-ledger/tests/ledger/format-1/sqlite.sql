PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE callpact_meta (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
INSERT INTO callpact_meta VALUES('hash_key','030caad733764f2647789d4a75d29fa86f32835c5777825444b690e93729567f');
INSERT INTO callpact_meta VALUES('format','1');
CREATE TABLE callpact_calls (
    seq INTEGER PRIMARY KEY,
    request_id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    fingerprint TEXT,
    schema_version BIGINT,
    prompt_version TEXT,
    model TEXT,
    code_version TEXT,
    stop TEXT,
    recorded_at BIGINT NOT NULL,
    state TEXT NOT NULL,
    masked BIGINT NOT NULL,
    digest TEXT NOT NULL,
    text_bytes BIGINT NOT NULL,
    migrated_version BIGINT,
    correction_version BIGINT,
    text TEXT,
    request TEXT,
    value TEXT,
    migrated TEXT,
    correction TEXT,
    repairs TEXT,
    errors TEXT,
    decisions TEXT,
    history TEXT NOT NULL
);
INSERT INTO callpact_calls VALUES(1,'r1','support-ticket',NULL,1,'support-v1','small',NULL,NULL,1772442000000,'migrated',0,'57647b0ef0f0b42bc01440955f40bb27',72,NULL,NULL,'"{\"title\":\"Cannot log in\",\"priority\":\"high\",\"actions\":[\"reset password\"]}"',NULL,'{"title":"Cannot log in","priority":"high","actions":["reset password"]}',NULL,NULL,NULL,NULL,'{"queue":"urgent"}','[["received",1772442000000,"recorded"],["validated",1772442000000,"clean"],["migrated",1772442000000,"no steps"]]');
INSERT INTO callpact_calls VALUES(2,'r2','support-ticket',NULL,1,'support-v1','small',NULL,NULL,1772442060000,'migrated',0,'702c5d992628ec42798e19244bbe7e71',87,NULL,NULL,'"```json\n{\"title\":\"Typo on invoice\",\"priority\":\"low\",\"actions\":[],\"note\":\"cosmetic\"}\n```"',NULL,'{"title":"Typo on invoice","priority":"low","actions":[]}',NULL,NULL,'[{"code":"fence","path":[],"was":"```json"},{"code":"fence","path":[],"was":"```"},{"code":"dropped_key","path":["note"],"was":"cosmetic","type":"string"}]',NULL,'{"queue":"normal"}','[["received",1772442060000,"recorded"],["validated",1772442060000,"3 repairs"],["migrated",1772442060000,"no steps"]]');
INSERT INTO callpact_calls VALUES(3,'r3','support-ticket',NULL,1,'support-v1','small',NULL,NULL,1772442120000,'migrated',0,'802e7736c778f3002dfe9f0c9cef5882',90,NULL,NULL,'"{\"title\":\"Export is slow\",\"priority\":\"medium\",\"actions\":[\"profile\"],\"note\":\"since Monday\"}"',NULL,'{"title":"Export is slow","priority":"medium","actions":["profile"]}',NULL,NULL,'[{"code":"dropped_key","path":["note"],"was":"since Monday","type":"string"}]',NULL,'{"queue":"normal"}','[["received",1772442120000,"recorded"],["validated",1772442120000,"1 repair"],["migrated",1772442120000,"no steps"]]');
INSERT INTO callpact_calls VALUES(4,'r4','support-ticket',NULL,1,'support-v1','small',NULL,NULL,1772442180000,'migrated',0,'646900edde3a7203b11f657fc40c606c',76,NULL,NULL,'"{\"title\":\"Add dark mode\",\"priority\":\"Low\",\"actions\":[],\"note\":\"asked twice\"}"',NULL,'{"title":"Add dark mode","priority":"low","actions":[]}',NULL,NULL,'[{"code":"enum_spelling","path":["priority"],"was":"Low"},{"code":"dropped_key","path":["note"],"was":"asked twice","type":"string"}]',NULL,'{"queue":"normal"}','[["received",1772442180000,"recorded"],["validated",1772442180000,"2 repairs"],["migrated",1772442180000,"no steps"]]');
INSERT INTO callpact_calls VALUES(5,'r5','support-ticket',NULL,2,'support-v2','small',NULL,NULL,1773046800000,'migrated',1,'a4c106a194eefbec2d3b4bade9dc4ac5',82,NULL,NULL,'"{\"title\":\"Charged twice\",\"priority\":3,\"customerId\":\"[masked]\",\"actions\":[\"refund\"]}"',NULL,'{"title":"Charged twice","priority":3,"customerId":"[masked]","actions":["refund"]}',NULL,NULL,NULL,NULL,'{"queue":"urgent"}','[["received",1773046800000,"recorded"],["validated",1773046800000,"clean"],["migrated",1773046800000,"no steps"]]');
INSERT INTO callpact_calls VALUES(6,'r6','support-ticket',NULL,2,'support-v2','small',NULL,NULL,1773046860000,'migrated',1,'205f13942e1acf5aa075f9d01764369f',87,NULL,2,'"{\"title\":\"Site is down\",\"priority\":5,\"customerId\":\"[masked]\",\"actions\":[\"page on-call\"]}"',NULL,NULL,NULL,'{"title":"Site is down","priority":3,"customerId":"[masked]","actions":["page on-call"]}',NULL,'[{"code":"max","path":["priority"],"expected":"at most 3","actual":"5","problem":"must be at most 3 (was 5)","message":"priority must be at most 3 (was 5)"}]','{"queue":"urgent"}','[["received",1773046860000,"recorded"],["rejected",1773046860000,"priority must be at most 3 (was 5)"],["manual_review",1773046860000,"priority must be at most 3 (was 5)"],["migrated",1798874033939,"corrected: asked the customer"]]');
INSERT INTO callpact_calls VALUES(7,'done','pay','24521d01eba7aa7ccf000379335dedeb',NULL,'p','m','c','stop',1798874033986,'processed',0,'78ee349cf1fb8e9bb1ff38f5284e0d03',56,NULL,NULL,'"{\"to\": \"Zoë \\u0000 ''x''\", \"cents\": 12345678901234567890}"','{"messages":[]}','{"to":"Zoë \u0000 ''x''","cents":12345678901234567890}',NULL,NULL,NULL,NULL,NULL,'[["received",1798874033986,"recorded"],["validated",1798874033986,"clean"],["migrated",1798874033986,"no steps"],["processed",1798874034035,"send ran"]]');
INSERT INTO callpact_calls VALUES(8,'running','pay','24521d01eba7aa7ccf000379335dedeb',NULL,'p','m','c','stop',1798874034000,'migrated',0,'78ee349cf1fb8e9bb1ff38f5284e0d03',56,NULL,NULL,'"{\"to\": \"Zoë \\u0000 ''x''\", \"cents\": 12345678901234567890}"','{"messages":[]}','{"to":"Zoë \u0000 ''x''","cents":12345678901234567890}',NULL,NULL,NULL,NULL,NULL,'[["received",1798874034000,"recorded"],["validated",1798874034000,"clean"],["migrated",1798874034000,"no steps"]]');
INSERT INTO callpact_calls VALUES(9,'abandoned','pay','24521d01eba7aa7ccf000379335dedeb',NULL,'p','m','c','stop',1798874034004,'manual_review',0,'78ee349cf1fb8e9bb1ff38f5284e0d03',56,NULL,NULL,'"{\"to\": \"Zoë \\u0000 ''x''\", \"cents\": 12345678901234567890}"','{"messages":[]}','{"to":"Zoë \u0000 ''x''","cents":12345678901234567890}',NULL,NULL,NULL,NULL,NULL,'[["received",1798874034004,"recorded"],["validated",1798874034004,"clean"],["migrated",1798874034004,"no steps"],["manual_review",1798874034039,"send failed: timed out"]]');
INSERT INTO callpact_calls VALUES(10,'expired','pay','24521d01eba7aa7ccf000379335dedeb',NULL,'p','m','c','stop',1798874034007,'migrated',0,'78ee349cf1fb8e9bb1ff38f5284e0d03',56,NULL,NULL,'"{\"to\": \"Zoë \\u0000 ''x''\", \"cents\": 12345678901234567890}"','{"messages":[]}','{"to":"Zoë \u0000 ''x''","cents":12345678901234567890}',NULL,NULL,NULL,NULL,NULL,'[["received",1798874034007,"recorded"],["validated",1798874034007,"clean"],["migrated",1798874034007,"no steps"]]');
INSERT INTO callpact_calls VALUES(11,'settled','pay','24521d01eba7aa7ccf000379335dedeb',NULL,'p','m','c','stop',1798874034010,'processed',0,'78ee349cf1fb8e9bb1ff38f5284e0d03',56,NULL,NULL,'"{\"to\": \"Zoë \\u0000 ''x''\", \"cents\": 12345678901234567890}"','{"messages":[]}','{"to":"Zoë \u0000 ''x''","cents":12345678901234567890}',NULL,NULL,NULL,NULL,NULL,'[["received",1798874034010,"recorded"],["validated",1798874034010,"clean"],["migrated",1798874034010,"no steps"],["manual_review",1798874034043,"send failed: timed out"],["processed",1798874034047,"settled in review: send ran"]]');
INSERT INTO callpact_calls VALUES(12,'dismissed','pay','24521d01eba7aa7ccf000379335dedeb',NULL,NULL,NULL,NULL,NULL,1798874034012,'dismissed',0,'a0c48f05b5909e89720381cbf28de8ea',8,NULL,NULL,'"not JSON"',NULL,NULL,NULL,NULL,NULL,'[{"code":"no_value","path":[],"expected":"a JSON value","actual":"text without one","problem":"must be a JSON value (was text without one)","message":"must be a JSON value (was text without one)"}]',NULL,'[["received",1798874034012,"recorded"],["rejected",1798874034012,"must be a JSON value (was text without one)"],["manual_review",1798874034012,"must be a JSON value (was text without one)"],["dismissed",1798874034019,"spam"]]');
INSERT INTO callpact_calls VALUES(13,'waiting','pay','24521d01eba7aa7ccf000379335dedeb',NULL,NULL,NULL,NULL,NULL,1798874034016,'manual_review',0,'c3fcaa1652de1e471aa8967c6428ab4d',17,NULL,NULL,'"{\"cents\": \"many\"}"',NULL,NULL,NULL,NULL,NULL,'[{"code":"domain","path":["cents"],"expected":"an integer","actual":"a string","problem":"must be an integer (was a string)","message":"cents must be an integer (was a string)"}]',NULL,'[["received",1798874034016,"recorded"],["rejected",1798874034016,"cents must be an integer (was a string)"],["manual_review",1798874034016,"cents must be an integer (was a string)"]]');
CREATE TABLE callpact_claims (
    request_id TEXT NOT NULL,
    action TEXT NOT NULL,
    state TEXT NOT NULL,
    claimed_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (request_id, action)
);
INSERT INTO callpact_claims VALUES('done','send','done',1798874034024,1798874334024);
INSERT INTO callpact_claims VALUES('abandoned','send','unfinished',1798874034026,1798874334026);
INSERT INTO callpact_claims VALUES('settled','send','done',1798874034027,1798874334027);
INSERT INTO callpact_claims VALUES('running','send','running',1798874034031,4952474034031);
INSERT INTO callpact_claims VALUES('expired','send','running',1798874034052,1798874034052);
CREATE TABLE callpact_schemas (
    name TEXT NOT NULL,
    edition TEXT NOT NULL,
    json_schema TEXT NOT NULL,
    sensitive TEXT NOT NULL,
    PRIMARY KEY (name, edition)
);
INSERT INTO callpact_schemas VALUES('support-ticket','1','{"type":"object","properties":{"title":{"type":"string"},"priority":{"type":"string","enum":["low","medium","high"]},"actions":{"type":"array","items":{"type":"string"}}},"required":["title","priority","actions"]}','["/customerId"]');
INSERT INTO callpact_schemas VALUES('support-ticket','2','{"type":"object","properties":{"title":{"type":"string"},"priority":{"type":"integer","minimum":1,"maximum":3},"customerId":{"type":"string"},"actions":{"type":"array","items":{"type":"string"}}},"required":["title","priority","customerId","actions"]}','["/customerId"]');
INSERT INTO callpact_schemas VALUES('pay','24521d01eba7aa7ccf000379335dedeb','{"type":"object","properties":{"to":{"type":"string"},"cents":{"type":"integer"}},"required":["cents"]}','[]');
CREATE INDEX callpact_calls_by_name ON callpact_calls (name, seq);
CREATE INDEX callpact_calls_by_time ON callpact_calls (recorded_at);
CREATE INDEX callpact_calls_in_review ON callpact_calls (seq) WHERE state = 'manual_review';
CREATE INDEX callpact_claims_running ON callpact_claims (expires_at) WHERE state = 'running';
COMMIT;
