-- A profile is a hash of what a call shares with many others: where it came from, and its causes. `label_ids` is a
-- JSON list of 0 and a hash of each label. A call that has no profile, such as one that an older release has
-- stored, is in no count, and reports read it for themselves.
ALTER TABLE callpact_calls ADD COLUMN profile BIGINT;
ALTER TABLE callpact_calls ADD COLUMN label_ids TEXT;
CREATE INDEX callpact_calls_by_profile ON callpact_calls (profile, state, recorded_at, seq);

-- One change that a reviewer made, to one call or to many. `reason` holds JSON.
CREATE TABLE callpact_changes (
    id {bytewise} PRIMARY KEY,
    made_at BIGINT NOT NULL,
    made_by TEXT,
    reason TEXT,
    kind TEXT NOT NULL,
    name TEXT,
    calls BIGINT NOT NULL,
    undone BIGINT NOT NULL
);
CREATE INDEX callpact_changes_by_time ON callpact_changes (made_at);

-- What it did to one call, which it left at `revision`. `progress` is open, acted_on or undone. `way_back` holds
-- what undoing it needs, as JSON. A correction is moved here when it is undone.
CREATE TABLE callpact_changed_calls (
    request_id {bytewise} NOT NULL,
    revision BIGINT NOT NULL,
    change_id {bytewise} NOT NULL,
    call_seq BIGINT NOT NULL,
    progress TEXT NOT NULL,
    way_back TEXT NOT NULL,
    correction_version BIGINT,
    correction TEXT,
    sealed_correction {bytes},
    PRIMARY KEY (request_id, revision)
);
CREATE INDEX callpact_changed_calls_by_change ON callpact_changed_calls (change_id, call_seq);

{counts}
