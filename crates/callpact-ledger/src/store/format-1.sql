CREATE TABLE callpact_meta (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- Times are milliseconds since 1970. The columns from `text` on hold JSON.
CREATE TABLE callpact_calls (
    seq {serial},
    request_id {bytewise} NOT NULL UNIQUE,
    name {bytewise} NOT NULL,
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
CREATE INDEX callpact_calls_by_name ON callpact_calls (name, seq);
CREATE INDEX callpact_calls_by_time ON callpact_calls (recorded_at);
CREATE INDEX callpact_calls_in_review ON callpact_calls (seq) WHERE state = 'manual_review';

CREATE TABLE callpact_claims (
    request_id {bytewise} NOT NULL,
    action {bytewise} NOT NULL,
    state TEXT NOT NULL,
    claimed_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (request_id, action)
);
CREATE INDEX callpact_claims_running ON callpact_claims (expires_at) WHERE state = 'running';

-- An edition is a contract's version number, or a tool's fingerprint.
CREATE TABLE callpact_schemas (
    name {bytewise} NOT NULL,
    edition {bytewise} NOT NULL,
    json_schema TEXT NOT NULL,
    sensitive TEXT NOT NULL,
    PRIMARY KEY (name, edition)
);
