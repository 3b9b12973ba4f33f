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

-- For commits that were made without a read: returns `expected`, with -1 where a presumption is wrong.
-- A clock of 0 is that of a commit which presumed nothing. `owners` are the positions of the keys' namespaces.
-- Rows change only with their revision, so a key that is absent now is so still if the guard then holds.
CREATE FUNCTION statewell.verify(
    expected bigint[], started text, clocks bigint[], slack bigint, owners int[], keys text[]
) RETURNS bigint[]
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
AS $$
DECLARE
    clock bigint := (extract(epoch FROM clock_timestamp()) * 1000000)::bigint;
    is_same boolean := started = extract(epoch FROM pg_postmaster_start_time())::text;
    present text;
BEGIN
    FOR i IN 1..cardinality(clocks) LOOP
        IF clocks[i] > 0 AND NOT (is_same AND clock - clocks[i] BETWEEN 0 AND slack) THEN
            expected[i] := -1;
        END IF;
    END LOOP;
    IF cardinality(keys) > 0 THEN
        FOR present IN SELECT key FROM statewell.rows WHERE key = ANY (keys) LOOP
            expected[owners[array_position(keys, present)]] := -1;
        END LOOP;
    END IF;
    RETURN expected;
END $$;
