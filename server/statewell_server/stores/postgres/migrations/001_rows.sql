CREATE TABLE statewell.namespaces (
    name     text COLLATE "C" PRIMARY KEY,
    revision bigint NOT NULL
) WITH (fillfactor = 50);

CREATE TABLE statewell.rows (
    version    bigint NOT NULL,
    expires_at bigint NOT NULL,  -- Microseconds since the epoch, or 0 for never.
    -- The namespace's length, a colon, the namespace, and the row's name, as in "6:ordersvconfig".
    -- One column is markedly cheaper to look up and to insert than two.
    key        text COLLATE "C" PRIMARY KEY,
    meta       text NOT NULL,
    value      text NOT NULL
) WITH (
    fillfactor = 85,
    -- Replay records and the change log come and go all the time, however large the rest has grown.
    autovacuum_vacuum_scale_factor = 0.02,
    autovacuum_vacuum_cost_delay = 0
);

CREATE INDEX rows_by_expiry ON statewell.rows (expires_at) WHERE expires_at > 0;

DO $$
BEGIN
    ALTER TABLE statewell.rows ALTER value SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;  -- This server was built without it, and keeps the slower default.
END $$;

-- Each half of a round is one call of a function. That is one round trip, and Postgres keeps the plans
-- of a function without prepared statements, which a pooler in transaction mode would break. The settings
-- hold those plans to index lookups, even if they were made while the table was still empty.

-- Being STABLE, all its statements see one snapshot. `part` tells what a row of the result is:
--   -1  a namespace: `version` is its revision, `expires_at` the clock, and `meta` whether we are read-only
--    0  a row that was wanted by key
--    n  a row of the nth scan, or with no key, the mark that this scan was cut short
CREATE FUNCTION statewell.read(names text[], keys text[], scans json)
RETURNS TABLE (part int, key text, value text, meta text, version bigint, expires_at bigint)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
AS $$
DECLARE
    scan record;
    found_rows int;
    found_bytes bigint;
BEGIN
    RETURN QUERY
    SELECT -1, wanted, '', current_setting('transaction_read_only'),
           coalesce((SELECT revision FROM statewell.namespaces WHERE name = wanted), 0),
           (extract(epoch FROM clock_timestamp()) * 1000000)::bigint
    FROM (SELECT unnest(names) COLLATE "C" AS wanted) AS given
    UNION ALL
    SELECT 0, r.key, r.value, r.meta, r.version, r.expires_at FROM statewell.rows r WHERE r.key = ANY (keys);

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
        FOR key, value, meta, version, expires_at IN
            SELECT r.key, r.value, r.meta, r.version, r.expires_at FROM statewell.rows r
            WHERE r.key > scan.above AND r.key < scan.below ORDER BY r.key LIMIT scan.max_rows
        LOOP
            RETURN NEXT;
            found_rows := found_rows + 1;
            found_bytes := found_bytes + octet_length(value);
            IF found_rows = scan.max_rows OR found_bytes >= scan.max_bytes THEN
                key := '';
                value := '';
                RETURN NEXT;
                EXIT;
            END IF;
        END LOOP;
    END LOOP;
END $$;

-- Returns, for each namespace, whether its guard held. Rows come column by column, an `owner` being a
-- position in `names`. The first `inserts` of them are known to be absent.
CREATE FUNCTION statewell.commit(
    names text[], expected bigint[], revisions bigint[], inserts int,
    owners int[], keys text[], texts text[], metas text[], versions bigint[], expiries bigint[],
    delete_owners int[], delete_keys text[]
) RETURNS boolean[]
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
AS $$
DECLARE
    won boolean[];
BEGIN
    -- A caller is answered only once its write is durable, whatever the database's default.
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;

    -- Namespaces come sorted, so two commits that create the same ones cannot deadlock.
    FOR i IN 1..cardinality(names) LOOP
        IF expected[i] = 0 THEN
            INSERT INTO statewell.namespaces SELECT names[i], 0
            WHERE NOT EXISTS (SELECT FROM statewell.namespaces WHERE name = names[i]) ON CONFLICT DO NOTHING;
        END IF;
        -- A namespace that is locked counts as lost, so that it holds up none of the others.
        UPDATE statewell.namespaces SET revision = revisions[i] WHERE name = (
            SELECT name FROM statewell.namespaces
            WHERE name = names[i] AND revision = expected[i] FOR NO KEY UPDATE SKIP LOCKED
        );
        won[i] := FOUND;
    END LOOP;

    IF cardinality(delete_keys) > 0 THEN
        DELETE FROM statewell.rows WHERE key = ANY (ARRAY(
            SELECT key FROM (SELECT unnest(delete_owners) AS owner, unnest(delete_keys) AS key) AS given
            WHERE won[owner]
        ));
    END IF;

    IF inserts > 0 THEN
        INSERT INTO statewell.rows (key, value, meta, version, expires_at)
        SELECT key, value, meta, version, expires_at
        FROM (
            SELECT unnest(owners[:inserts]) AS owner, unnest(keys[:inserts]) AS key,
                   unnest(texts[:inserts]) AS value, unnest(metas[:inserts]) AS meta,
                   unnest(versions[:inserts]) AS version, unnest(expiries[:inserts]) AS expires_at
        ) AS given WHERE won[owner];
    END IF;

    IF cardinality(keys) > inserts THEN
        INSERT INTO statewell.rows (key, value, meta, version, expires_at)
        SELECT key, value, meta, version, expires_at
        FROM (
            SELECT unnest(owners[inserts + 1:]) AS owner, unnest(keys[inserts + 1:]) AS key,
                   unnest(texts[inserts + 1:]) AS value, unnest(metas[inserts + 1:]) AS meta,
                   unnest(versions[inserts + 1:]) AS version, unnest(expiries[inserts + 1:]) AS expires_at
        ) AS given WHERE won[owner]
        ON CONFLICT (key) DO UPDATE SET
            value = excluded.value, meta = excluded.meta, version = excluded.version, expires_at = excluded.expires_at;
    END IF;

    RETURN won;
END $$;
