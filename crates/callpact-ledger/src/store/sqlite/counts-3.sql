-- How many calls have one label (0 stands for any), state, day and profile. None of them was made before
-- `earliest` or after `latest`. Triggers follow each change and deletion, whichever release makes it. New calls are
-- added by their writer, a batch at a time, which costs much less than a trigger for each row.
CREATE TABLE callpact_counts (
    label BIGINT NOT NULL,
    state TEXT NOT NULL,
    day BIGINT NOT NULL,
    profile BIGINT NOT NULL,
    corrected BIGINT NOT NULL,
    calls BIGINT NOT NULL,
    earliest BIGINT NOT NULL,
    latest BIGINT NOT NULL,
    PRIMARY KEY (label, state, day, profile, corrected)
) WITHOUT ROWID;

CREATE TRIGGER callpact_counts_emptied AFTER UPDATE OF calls ON callpact_counts WHEN NEW.calls = 0 BEGIN
    DELETE FROM callpact_counts
    WHERE label = NEW.label AND state = NEW.state AND day = NEW.day AND profile = NEW.profile
        AND corrected = NEW.corrected;
END;

CREATE TRIGGER callpact_calls_updated AFTER UPDATE ON callpact_calls BEGIN
    INSERT INTO callpact_counts
    SELECT value, NEW.state, NEW.recorded_at - (NEW.recorded_at % 86400000 + 86400000) % 86400000, NEW.profile,
        NEW.correction IS NOT NULL, 1, NEW.recorded_at, NEW.recorded_at
    FROM json_each(COALESCE(NEW.label_ids, '[0]')) WHERE NEW.profile IS NOT NULL
    ON CONFLICT (label, state, day, profile, corrected) DO UPDATE
    SET calls = calls + 1, earliest = MIN(earliest, excluded.earliest), latest = MAX(latest, excluded.latest);

    UPDATE callpact_counts SET calls = calls - 1
    WHERE label IN (SELECT value FROM json_each(COALESCE(OLD.label_ids, '[0]'))) AND state = OLD.state
        AND day = OLD.recorded_at - (OLD.recorded_at % 86400000 + 86400000) % 86400000
        AND profile = OLD.profile AND corrected = (OLD.correction IS NOT NULL);
END;

CREATE TRIGGER callpact_calls_deleted AFTER DELETE ON callpact_calls BEGIN
    UPDATE callpact_counts SET calls = calls - 1
    WHERE label IN (SELECT value FROM json_each(COALESCE(OLD.label_ids, '[0]'))) AND state = OLD.state
        AND day = OLD.recorded_at - (OLD.recorded_at % 86400000 + 86400000) % 86400000
        AND profile = OLD.profile AND corrected = (OLD.correction IS NOT NULL);

    DELETE FROM callpact_changed_calls WHERE request_id = OLD.request_id;
END;
