CREATE TABLE callpact_calls (
    seq bigint NOT NULL,
    request_id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    fingerprint text,
    schema_version bigint,
    prompt_version text,
    model text,
    code_version text,
    stop text,
    recorded_at bigint NOT NULL,
    state text NOT NULL,
    masked bigint NOT NULL,
    digest text NOT NULL,
    text_bytes bigint NOT NULL,
    migrated_version bigint,
    correction_version bigint,
    text text,
    request text,
    value text,
    migrated text,
    correction text,
    repairs text,
    errors text,
    decisions text,
    history text NOT NULL
);
CREATE SEQUENCE callpact_calls_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE callpact_calls_seq_seq OWNED BY callpact_calls.seq;
CREATE TABLE callpact_claims (
    request_id text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL,
    claimed_at bigint NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE callpact_meta (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE callpact_schemas (
    name text NOT NULL COLLATE pg_catalog."C",
    edition text NOT NULL COLLATE pg_catalog."C",
    json_schema text NOT NULL,
    sensitive text NOT NULL
);
ALTER TABLE ONLY callpact_calls ALTER COLUMN seq SET DEFAULT nextval('callpact_calls_seq_seq'::regclass);
INSERT INTO callpact_calls VALUES (1, 'r1', 'support-ticket', NULL, 1, 'support-v1', 'small', NULL, NULL, 1772442000000, 'migrated', 0, 'f49a5151a71718ddfbb93d40d8d99c49', 72, NULL, NULL, '"{\"title\":\"Cannot log in\",\"priority\":\"high\",\"actions\":[\"reset password\"]}"', NULL, '{"title":"Cannot log in","priority":"high","actions":["reset password"]}', NULL, NULL, NULL, NULL, '{"queue":"urgent"}', '[["received",1772442000000,"recorded"],["validated",1772442000000,"clean"],["migrated",1772442000000,"no steps"]]');
INSERT INTO callpact_calls VALUES (2, 'r2', 'support-ticket', NULL, 1, 'support-v1', 'small', NULL, NULL, 1772442060000, 'migrated', 0, 'c454fdd7c81c26107e053898fc9b80e6', 87, NULL, NULL, '"```json\n{\"title\":\"Typo on invoice\",\"priority\":\"low\",\"actions\":[],\"note\":\"cosmetic\"}\n```"', NULL, '{"title":"Typo on invoice","priority":"low","actions":[]}', NULL, NULL, '[{"code":"fence","path":[],"was":"```json"},{"code":"fence","path":[],"was":"```"},{"code":"dropped_key","path":["note"],"was":"cosmetic","type":"string"}]', NULL, '{"queue":"normal"}', '[["received",1772442060000,"recorded"],["validated",1772442060000,"3 repairs"],["migrated",1772442060000,"no steps"]]');
INSERT INTO callpact_calls VALUES (3, 'r3', 'support-ticket', NULL, 1, 'support-v1', 'small', NULL, NULL, 1772442120000, 'migrated', 0, 'eb46ce9971f81b765d3ca1eeb5315559', 90, NULL, NULL, '"{\"title\":\"Export is slow\",\"priority\":\"medium\",\"actions\":[\"profile\"],\"note\":\"since Monday\"}"', NULL, '{"title":"Export is slow","priority":"medium","actions":["profile"]}', NULL, NULL, '[{"code":"dropped_key","path":["note"],"was":"since Monday","type":"string"}]', NULL, '{"queue":"normal"}', '[["received",1772442120000,"recorded"],["validated",1772442120000,"1 repair"],["migrated",1772442120000,"no steps"]]');
INSERT INTO callpact_calls VALUES (4, 'r4', 'support-ticket', NULL, 1, 'support-v1', 'small', NULL, NULL, 1772442180000, 'migrated', 0, '2f8d1945299ca5cbadf8e696fdd159e1', 76, NULL, NULL, '"{\"title\":\"Add dark mode\",\"priority\":\"Low\",\"actions\":[],\"note\":\"asked twice\"}"', NULL, '{"title":"Add dark mode","priority":"low","actions":[]}', NULL, NULL, '[{"code":"enum_spelling","path":["priority"],"was":"Low"},{"code":"dropped_key","path":["note"],"was":"asked twice","type":"string"}]', NULL, '{"queue":"normal"}', '[["received",1772442180000,"recorded"],["validated",1772442180000,"2 repairs"],["migrated",1772442180000,"no steps"]]');
INSERT INTO callpact_calls VALUES (5, 'r5', 'support-ticket', NULL, 2, 'support-v2', 'small', NULL, NULL, 1773046800000, 'migrated', 1, '680e508a7bcc3dab546391544c5ea974', 82, NULL, NULL, '"{\"title\":\"Charged twice\",\"priority\":3,\"customerId\":\"[masked]\",\"actions\":[\"refund\"]}"', NULL, '{"title":"Charged twice","priority":3,"customerId":"[masked]","actions":["refund"]}', NULL, NULL, NULL, NULL, '{"queue":"urgent"}', '[["received",1773046800000,"recorded"],["validated",1773046800000,"clean"],["migrated",1773046800000,"no steps"]]');
INSERT INTO callpact_calls VALUES (6, 'r6', 'support-ticket', NULL, 2, 'support-v2', 'small', NULL, NULL, 1773046860000, 'migrated', 1, 'f140f7727e22f4b0da79ce562926f318', 87, NULL, 2, '"{\"title\":\"Site is down\",\"priority\":5,\"customerId\":\"[masked]\",\"actions\":[\"page on-call\"]}"', NULL, NULL, NULL, '{"title":"Site is down","priority":3,"customerId":"[masked]","actions":["page on-call"]}', NULL, '[{"code":"max","path":["priority"],"expected":"at most 3","actual":"5","problem":"must be at most 3 (was 5)","message":"priority must be at most 3 (was 5)"}]', '{"queue":"urgent"}', '[["received",1773046860000,"recorded"],["rejected",1773046860000,"priority must be at most 3 (was 5)"],["manual_review",1773046860000,"priority must be at most 3 (was 5)"],["migrated",1798874035040,"corrected: asked the customer"]]');
INSERT INTO callpact_calls VALUES (8, 'running', 'pay', '24521d01eba7aa7ccf000379335dedeb', NULL, 'p', 'm', 'c', 'stop', 1798874035156, 'migrated', 0, 'ab99f0e8652c996914faaa208b6d6315', 56, NULL, NULL, '"{\"to\": \"Zoë \\u0000 ''x''\", \"cents\": 12345678901234567890}"', '{"messages":[]}', '{"to":"Zoë \u0000 ''x''","cents":12345678901234567890}', NULL, NULL, NULL, NULL, NULL, '[["received",1798874035156,"recorded"],["validated",1798874035156,"clean"],["migrated",1798874035156,"no steps"]]');
INSERT INTO callpact_calls VALUES (10, 'expired', 'pay', '24521d01eba7aa7ccf000379335dedeb', NULL, 'p', 'm', 'c', 'stop', 1798874035165, 'migrated', 0, 'ab99f0e8652c996914faaa208b6d6315', 56, NULL, NULL, '"{\"to\": \"Zoë \\u0000 ''x''\", \"cents\": 12345678901234567890}"', '{"messages":[]}', '{"to":"Zoë \u0000 ''x''","cents":12345678901234567890}', NULL, NULL, NULL, NULL, NULL, '[["received",1798874035165,"recorded"],["validated",1798874035165,"clean"],["migrated",1798874035165,"no steps"]]');
INSERT INTO callpact_calls VALUES (13, 'waiting', 'pay', '24521d01eba7aa7ccf000379335dedeb', NULL, NULL, NULL, NULL, NULL, 1798874035189, 'manual_review', 0, '2855d58bfba95afa4c677e78c424afdf', 17, NULL, NULL, '"{\"cents\": \"many\"}"', NULL, NULL, NULL, NULL, NULL, '[{"code":"domain","path":["cents"],"expected":"an integer","actual":"a string","problem":"must be an integer (was a string)","message":"cents must be an integer (was a string)"}]', NULL, '[["received",1798874035189,"recorded"],["rejected",1798874035189,"cents must be an integer (was a string)"],["manual_review",1798874035189,"cents must be an integer (was a string)"]]');
INSERT INTO callpact_calls VALUES (12, 'dismissed', 'pay', '24521d01eba7aa7ccf000379335dedeb', NULL, NULL, NULL, NULL, NULL, 1798874035180, 'dismissed', 0, '08262c0d2cbb243e7fdc7a1a4692ac2e', 8, NULL, NULL, '"not JSON"', NULL, NULL, NULL, NULL, NULL, '[{"code":"no_value","path":[],"expected":"a JSON value","actual":"text without one","problem":"must be a JSON value (was text without one)","message":"must be a JSON value (was text without one)"}]', NULL, '[["received",1798874035180,"recorded"],["rejected",1798874035180,"must be a JSON value (was text without one)"],["manual_review",1798874035180,"must be a JSON value (was text without one)"],["dismissed",1798874035203,"spam"]]');
INSERT INTO callpact_calls VALUES (7, 'done', 'pay', '24521d01eba7aa7ccf000379335dedeb', NULL, 'p', 'm', 'c', 'stop', 1798874035145, 'processed', 0, 'ab99f0e8652c996914faaa208b6d6315', 56, NULL, NULL, '"{\"to\": \"Zoë \\u0000 ''x''\", \"cents\": 12345678901234567890}"', '{"messages":[]}', '{"to":"Zoë \u0000 ''x''","cents":12345678901234567890}', NULL, NULL, NULL, NULL, NULL, '[["received",1798874035145,"recorded"],["validated",1798874035145,"clean"],["migrated",1798874035145,"no steps"],["processed",1798874035238,"send ran"]]');
INSERT INTO callpact_calls VALUES (9, 'abandoned', 'pay', '24521d01eba7aa7ccf000379335dedeb', NULL, 'p', 'm', 'c', 'stop', 1798874035162, 'manual_review', 0, 'ab99f0e8652c996914faaa208b6d6315', 56, NULL, NULL, '"{\"to\": \"Zoë \\u0000 ''x''\", \"cents\": 12345678901234567890}"', '{"messages":[]}', '{"to":"Zoë \u0000 ''x''","cents":12345678901234567890}', NULL, NULL, NULL, NULL, NULL, '[["received",1798874035162,"recorded"],["validated",1798874035162,"clean"],["migrated",1798874035162,"no steps"],["manual_review",1798874035245,"send failed: timed out"]]');
INSERT INTO callpact_calls VALUES (11, 'settled', 'pay', '24521d01eba7aa7ccf000379335dedeb', NULL, 'p', 'm', 'c', 'stop', 1798874035172, 'processed', 0, 'ab99f0e8652c996914faaa208b6d6315', 56, NULL, NULL, '"{\"to\": \"Zoë \\u0000 ''x''\", \"cents\": 12345678901234567890}"', '{"messages":[]}', '{"to":"Zoë \u0000 ''x''","cents":12345678901234567890}', NULL, NULL, NULL, NULL, NULL, '[["received",1798874035172,"recorded"],["validated",1798874035172,"clean"],["migrated",1798874035172,"no steps"],["manual_review",1798874035253,"send failed: timed out"],["processed",1798874035263,"settled in review: send ran"]]');
INSERT INTO callpact_claims VALUES ('running', 'send', 'running', 1798874035232, 4952474035232);
INSERT INTO callpact_claims VALUES ('done', 'send', 'done', 1798874035210, 1798874335210);
INSERT INTO callpact_claims VALUES ('abandoned', 'send', 'unfinished', 1798874035219, 1798874335219);
INSERT INTO callpact_claims VALUES ('settled', 'send', 'done', 1798874035225, 1798874335225);
INSERT INTO callpact_claims VALUES ('expired', 'send', 'running', 1798874035269, 1798874035269);
INSERT INTO callpact_meta VALUES ('hash_key', '563ddfc885f432ee3418937b8f36fac778933f1de1d858b50f9e5bf2fb58edb3');
INSERT INTO callpact_meta VALUES ('format', '1');
INSERT INTO callpact_schemas VALUES ('support-ticket', '1', '{"type":"object","properties":{"title":{"type":"string"},"priority":{"type":"string","enum":["low","medium","high"]},"actions":{"type":"array","items":{"type":"string"}}},"required":["title","priority","actions"]}', '["/customerId"]');
INSERT INTO callpact_schemas VALUES ('support-ticket', '2', '{"type":"object","properties":{"title":{"type":"string"},"priority":{"type":"integer","minimum":1,"maximum":3},"customerId":{"type":"string"},"actions":{"type":"array","items":{"type":"string"}}},"required":["title","priority","customerId","actions"]}', '["/customerId"]');
INSERT INTO callpact_schemas VALUES ('pay', '24521d01eba7aa7ccf000379335dedeb', '{"type":"object","properties":{"to":{"type":"string"},"cents":{"type":"integer"}},"required":["cents"]}', '[]');
SELECT pg_catalog.setval('callpact_calls_seq_seq', 13, true);
ALTER TABLE ONLY callpact_calls
    ADD CONSTRAINT callpact_calls_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY callpact_calls
    ADD CONSTRAINT callpact_calls_request_id_key UNIQUE (request_id);
ALTER TABLE ONLY callpact_claims
    ADD CONSTRAINT callpact_claims_pkey PRIMARY KEY (request_id, action);
ALTER TABLE ONLY callpact_meta
    ADD CONSTRAINT callpact_meta_pkey PRIMARY KEY (name);
ALTER TABLE ONLY callpact_schemas
    ADD CONSTRAINT callpact_schemas_pkey PRIMARY KEY (name, edition);
CREATE INDEX callpact_calls_by_name ON callpact_calls USING btree (name, seq);
CREATE INDEX callpact_calls_by_time ON callpact_calls USING btree (recorded_at);
CREATE INDEX callpact_calls_in_review ON callpact_calls USING btree (seq) WHERE (state = 'manual_review'::text);
CREATE INDEX callpact_claims_running ON callpact_claims USING btree (expires_at) WHERE (state = 'running'::text);
