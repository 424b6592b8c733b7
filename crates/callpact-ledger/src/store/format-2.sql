-- Every new column may be null, so that no row is rewritten and a writer of format 1 that is still running
-- goes on working. An entry of `history` may now have a fourth item, which says who made the change.
ALTER TABLE callpact_calls ADD COLUMN target TEXT;
ALTER TABLE callpact_calls ADD COLUMN server TEXT;
ALTER TABLE callpact_calls ADD COLUMN labels TEXT;
ALTER TABLE callpact_calls ADD COLUMN retry_of {bytewise};
ALTER TABLE callpact_calls ADD COLUMN corrected_by TEXT;
ALTER TABLE callpact_calls ADD COLUMN sealed {bytes};
ALTER TABLE callpact_calls ADD COLUMN sealed_correction {bytes};
ALTER TABLE callpact_calls ADD COLUMN judged_by TEXT;
ALTER TABLE callpact_calls ADD COLUMN correction_check TEXT;
ALTER TABLE callpact_schemas ADD COLUMN host_checks BIGINT;
CREATE INDEX callpact_calls_by_retry ON callpact_calls (retry_of, seq) WHERE retry_of IS NOT NULL;
