-- How many calls have one label (0 stands for any), state, day and profile. None of them was made before
-- `earliest` or after `latest`. Triggers follow each insertion, change and deletion, whichever release makes it.
--
-- A count is the sum of its rows, which differ in `slot`. A transaction writes only to the lowest slot that no other
-- transaction holds, so writers never wait for each other here. A single row may be negative.
CREATE TABLE callpact_counts (
    label BIGINT NOT NULL,
    state TEXT COLLATE "C" NOT NULL,
    day BIGINT NOT NULL,
    profile BIGINT NOT NULL,
    corrected BIGINT NOT NULL,
    slot BIGINT NOT NULL,
    calls BIGINT NOT NULL,
    earliest BIGINT NOT NULL,
    latest BIGINT NOT NULL,
    PRIMARY KEY (label, state, day, profile, corrected, slot)
) WITH (fillfactor = 80);

CREATE OR REPLACE FUNCTION callpact_count() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
    free_slot INTEGER := 0;
BEGIN
    -- The tables are those beside the calls, whatever the caller's search path is. This ends with the function.
    PERFORM set_config('search_path', quote_ident(TG_TABLE_SCHEMA), true);
    IF TG_OP = 'TRUNCATE' THEN
        DELETE FROM callpact_counts;
        DELETE FROM callpact_changed_calls;
        RETURN NULL;
    END IF;
    WHILE NOT pg_try_advisory_xact_lock(CAST(TG_RELID AS INTEGER), free_slot) LOOP
        free_slot := free_slot + 1;
    END LOOP;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO callpact_counts AS stored
        SELECT label, state, recorded_at - (recorded_at % 86400000 + 86400000) % 86400000, profile,
            CAST(correction IS NOT NULL AS INTEGER), free_slot, COUNT(*), MIN(recorded_at), MAX(recorded_at)
        FROM new_calls, unnest(CAST(translate(COALESCE(label_ids, '[0]'), '[]', '{}') AS BIGINT[])) AS label
        WHERE profile IS NOT NULL GROUP BY 1, 2, 3, 4, 5
        ON CONFLICT (label, state, day, profile, corrected, slot) DO UPDATE
        SET calls = stored.calls + excluded.calls, earliest = LEAST(stored.earliest, excluded.earliest),
            latest = GREATEST(stored.latest, excluded.latest);
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO callpact_counts AS stored
        SELECT label, state, recorded_at - (recorded_at % 86400000 + 86400000) % 86400000, profile,
            CAST(correction IS NOT NULL AS INTEGER), free_slot, -COUNT(*), MIN(recorded_at), MAX(recorded_at)
        FROM old_calls, unnest(CAST(translate(COALESCE(label_ids, '[0]'), '[]', '{}') AS BIGINT[])) AS label
        WHERE profile IS NOT NULL GROUP BY 1, 2, 3, 4, 5
        ON CONFLICT (label, state, day, profile, corrected, slot) DO UPDATE
        SET calls = stored.calls + excluded.calls;
    END IF;
    IF TG_OP = 'DELETE' THEN
        DELETE FROM callpact_changed_calls WHERE request_id IN (SELECT request_id FROM old_calls);
    END IF;
    RETURN NULL;
END
$$;

CREATE TRIGGER callpact_calls_inserted AFTER INSERT ON callpact_calls
    REFERENCING NEW TABLE AS new_calls FOR EACH STATEMENT EXECUTE FUNCTION callpact_count();
CREATE TRIGGER callpact_calls_updated AFTER UPDATE ON callpact_calls
    REFERENCING OLD TABLE AS old_calls NEW TABLE AS new_calls FOR EACH STATEMENT EXECUTE FUNCTION callpact_count();
CREATE TRIGGER callpact_calls_deleted AFTER DELETE ON callpact_calls
    REFERENCING OLD TABLE AS old_calls FOR EACH STATEMENT EXECUTE FUNCTION callpact_count();
CREATE TRIGGER callpact_calls_truncated AFTER TRUNCATE ON callpact_calls
    FOR EACH STATEMENT EXECUTE FUNCTION callpact_count();

-- Whoever may read or write the calls may do the same to the new tables, or the upgrade would lock them out.
DO $$
DECLARE
    held RECORD;
BEGIN
    FOR held IN
        SELECT grantee, privilege_type FROM pg_class, aclexplode(COALESCE(relacl, acldefault('r', relowner)))
        WHERE pg_class.oid = CAST('callpact_calls' AS regclass)
            AND privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE')
    LOOP
        EXECUTE format(
            'GRANT %s ON callpact_counts, callpact_changes, callpact_changed_calls TO %s',
            CASE held.privilege_type WHEN 'SELECT' THEN 'SELECT' ELSE 'SELECT, INSERT, UPDATE, DELETE' END,
            CASE held.grantee WHEN 0 THEN 'PUBLIC' ELSE CAST(CAST(held.grantee AS regrole) AS TEXT) END
        );
    END LOOP;
END
$$;
