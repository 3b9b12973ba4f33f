-- Format 2 adds key spaces for pollers, cursors in natural order and digests for long ids, all of which format 1's
-- server would misread. The tables and the rows that are there stay as they are.
-- So do its functions, for those of its servers that are still running.

-- Being STABLE, all its statements see one snapshot. `part` tells what a row of the result is:
--   -1  a namespace: `version` is its revision, `expires_at` the clock, `meta` whether we are read-only, and
--       `value` when this Postgres started
--    0  a row that was wanted by key
--    n  a row of the nth scan, or with no key, the mark that this scan was cut short
-- A value of more than `inline_bytes` is left out. Its `size` is known without reading it.
CREATE FUNCTION statewell.read(names text[], keys text[], scans json, inline_bytes bigint)
RETURNS TABLE (part int, key text, value text, meta text, version bigint, expires_at bigint, size int)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    scan record;
    found_rows int;
    found_bytes bigint;
BEGIN
    RETURN QUERY
    SELECT -1, wanted, extract(epoch FROM pg_postmaster_start_time())::text, current_setting('transaction_read_only'),
           coalesce((SELECT revision FROM statewell.namespaces WHERE name = wanted), 0),
           (extract(epoch FROM clock_timestamp()) * 1000000)::bigint, 0
    FROM (SELECT unnest(names) COLLATE "C" AS wanted) AS given
    UNION ALL
    SELECT 0, r.key, CASE WHEN octet_length(r.value) <= inline_bytes THEN r.value END,
           r.meta, r.version, r.expires_at, octet_length(r.value)
    FROM statewell.rows r WHERE r.key = ANY (keys);

    IF scans IS NULL THEN
        RETURN;
    END IF;
    part := 0;
    FOR scan IN
        SELECT s->>0 AS above, s->>1 AS below, (s->>2)::int AS max_rows, (s->>3)::bigint AS max_bytes
        FROM json_array_elements(scans) AS s
    LOOP
        part := part + 1;
        found_rows := 0;
        found_bytes := 0;
        FOR key, value, meta, version, expires_at, size IN
            SELECT r.key, CASE WHEN octet_length(r.value) <= inline_bytes THEN r.value END,
                   r.meta, r.version, r.expires_at, octet_length(r.value)
            FROM statewell.rows r
            WHERE r.key > scan.above AND r.key < scan.below ORDER BY r.key LIMIT scan.max_rows
        LOOP
            RETURN NEXT;
            found_rows := found_rows + 1;
            found_bytes := found_bytes + size;
            IF found_rows = scan.max_rows OR found_bytes >= scan.max_bytes THEN
                key := '';
                value := '';
                RETURN NEXT;
                EXIT;
            END IF;
        END LOOP;
    END LOOP;
END $$;

-- `commit` for one namespace that exists, which takes a fifth less time. It returns whether the commit stands.
-- If the round did without a read, then this Postgres must have `started` as remembered, its clock must be between
-- `earliest` and `latest`, and no `absent_keys` may be there. Otherwise these are null.
CREATE FUNCTION statewell.commit_one(
    namespace text, expected bigint, next_revision bigint,
    keys text[], texts text[], metas text[], versions bigint[], expiries bigint[], delete_keys text[],
    started text, earliest bigint, latest bigint, absent_keys text[]
) RETURNS boolean
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
AS $$
BEGIN
    IF started <> extract(epoch FROM pg_postmaster_start_time())::text
        OR (extract(epoch FROM clock_timestamp()) * 1000000)::bigint NOT BETWEEN earliest AND latest THEN
        RETURN false;
    END IF;
    -- Rows change only with their revision, so a key that is absent now is so still if the guard then holds.
    IF absent_keys IS NOT NULL THEN
        IF EXISTS (SELECT FROM statewell.rows WHERE key = ANY (absent_keys)) THEN
            RETURN false;
        END IF;
    END IF;

    UPDATE statewell.namespaces SET revision = next_revision WHERE name = (
        SELECT name FROM statewell.namespaces WHERE name = namespace AND revision = expected FOR NO KEY UPDATE SKIP LOCKED
    );
    IF NOT FOUND THEN
        RETURN false;
    END IF;

    IF delete_keys IS NOT NULL THEN
        DELETE FROM statewell.rows WHERE key = ANY (delete_keys);
    END IF;
    INSERT INTO statewell.rows (key, value, meta, version, expires_at)
    SELECT unnest(keys), unnest(texts), unnest(metas), unnest(versions), unnest(expiries)
    ON CONFLICT (key) DO UPDATE SET
        value = excluded.value, meta = excluded.meta, version = excluded.version, expires_at = excluded.expires_at;
    RETURN true;
END $$;
