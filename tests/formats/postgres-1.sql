SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA statewell;
CREATE FUNCTION statewell.commit(owner_names text[], expected bigint[], revisions bigint[], inserts integer, owners integer[], names text[], texts text[], metas text[], versions bigint[], expiries bigint[], delete_owners integer[], delete_names text[]) RETURNS boolean[]
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    AS $$
DECLARE
    won boolean[];
BEGIN
    -- A caller is answered only once its write is durable, whatever the database's default.
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    -- Namespaces come sorted, so two commits that create the same ones cannot deadlock.
    FOR i IN 1..cardinality(owner_names) LOOP
        IF expected[i] = 0 AND NOT EXISTS (SELECT FROM statewell.namespaces WHERE name = owner_names[i]) THEN
            INSERT INTO statewell.namespaces VALUES (owner_names[i], 0) ON CONFLICT DO NOTHING;
        END IF;
        -- A namespace that is locked counts as lost, so that it holds up none of the others.
        UPDATE statewell.namespaces SET revision = revisions[i] WHERE name = (
            SELECT name FROM statewell.namespaces
            WHERE name = owner_names[i] AND revision = expected[i] FOR NO KEY UPDATE SKIP LOCKED
        );
        won[i] := FOUND;
    END LOOP;
    IF cardinality(delete_names) > 0 THEN
        DELETE FROM statewell.rows WHERE ctid = ANY (ARRAY(
            SELECT (SELECT r.ctid FROM statewell.rows r WHERE r.namespace = owner_names[d.owner] AND r.name = d.name)
            FROM (SELECT unnest(delete_owners) AS owner, unnest(delete_names) AS name) AS d
            WHERE won[d.owner]
        ));
    END IF;
    IF inserts > 0 THEN
        INSERT INTO statewell.rows (namespace, name, value, meta, version, expires_at)
        SELECT owner_names[owner], name, value, meta, version, expires_at
        FROM (
            SELECT unnest(owners[:inserts]) AS owner, unnest(names[:inserts]) AS name,
                   unnest(texts[:inserts]) AS value, unnest(metas[:inserts]) AS meta,
                   unnest(versions[:inserts]) AS version, unnest(expiries[:inserts]) AS expires_at
        ) AS given WHERE won[owner];
    END IF;
    IF cardinality(names) > inserts THEN
        INSERT INTO statewell.rows (namespace, name, value, meta, version, expires_at)
        SELECT owner_names[owner], name, value, meta, version, expires_at
        FROM (
            SELECT unnest(owners[inserts + 1:]) AS owner, unnest(names[inserts + 1:]) AS name,
                   unnest(texts[inserts + 1:]) AS value, unnest(metas[inserts + 1:]) AS meta,
                   unnest(versions[inserts + 1:]) AS version, unnest(expiries[inserts + 1:]) AS expires_at
        ) AS given WHERE won[owner]
        ON CONFLICT (namespace, name) DO UPDATE SET
            value = excluded.value, meta = excluded.meta, version = excluded.version, expires_at = excluded.expires_at;
    END IF;
    RETURN won;
END $$;
CREATE FUNCTION statewell.read(owner_names text[], owners integer[], names text[], scans json) RETURNS TABLE(part integer, owner integer, name text, value text, meta text, version bigint, expires_at bigint)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    scan record;
    found_rows int;
    found_bytes bigint;
BEGIN
    RETURN QUERY
    SELECT -1, wanted.position::int, '', '', current_setting('transaction_read_only'),
           coalesce((SELECT n.revision FROM statewell.namespaces n WHERE n.name = wanted.name), 0),
           (extract(epoch FROM clock_timestamp()) * 1000000)::bigint
    FROM unnest(owner_names) WITH ORDINALITY AS wanted (name, position)
    UNION ALL
    SELECT 0, wanted.owner, wanted.name, r.value, r.meta, r.version, r.expires_at
    FROM (SELECT unnest(owners) AS owner, unnest(names) AS name) AS wanted,
    LATERAL (
        SELECT * FROM statewell.rows r
        WHERE r.namespace = owner_names[wanted.owner] AND r.name = wanted.name OFFSET 0
    ) AS r;
    IF scans IS NULL THEN
        RETURN;
    END IF;
    part := 0;
    FOR scan IN
        SELECT (s->>0)::int AS owner, s->>1 AS above, s->>2 AS below, (s->>3)::int AS max_rows,
               (s->>4)::bigint AS max_bytes
        FROM json_array_elements(scans) AS s
    LOOP
        part := part + 1;
        owner := scan.owner;
        found_rows := 0;
        found_bytes := 0;
        FOR name, value, meta, version, expires_at IN
            SELECT r.name, r.value, r.meta, r.version, r.expires_at FROM statewell.rows r
            WHERE r.namespace = owner_names[scan.owner] AND r.name > scan.above AND r.name < scan.below
            ORDER BY r.name LIMIT scan.max_rows
        LOOP
            RETURN NEXT;
            found_rows := found_rows + 1;
            found_bytes := found_bytes + octet_length(value);
            IF found_rows = scan.max_rows OR found_bytes >= scan.max_bytes THEN
                name := '';
                value := '';
                RETURN NEXT;
                EXIT;
            END IF;
        END LOOP;
    END LOOP;
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE statewell.format (
    version integer NOT NULL,
    migrated_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE statewell.namespaces (
    name text NOT NULL COLLATE pg_catalog."C",
    revision bigint NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE statewell.rows (
    version bigint NOT NULL,
    expires_at bigint NOT NULL,
    namespace text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    meta text NOT NULL,
    value text NOT NULL
)
WITH (fillfactor='85', autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_cost_delay='0');
INSERT INTO statewell.format VALUES (1, '2026-12-25 06:00:45.930849+00');
INSERT INTO statewell.namespaces VALUES ('', 7258118400414906);
INSERT INTO statewell.namespaces VALUES ('purged', 7258118400414908);
INSERT INTO statewell.namespaces VALUES ('shop', 7258118400414936);
INSERT INTO statewell.rows VALUES (7258118400414906, 0, '', 'x', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119000473616, 'purged', 'r78aac1493cae0b2b5603615800000017', '0952cc3a790e05dc', 'CLup+oeGp/IM');
INSERT INTO statewell.rows VALUES (7258118400414908, 0, 'purged', 'x', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119000514680, 'purged', 'r78aac1493cae0b2b5603615800000018', '941f64fdadd1963d', 'CAMQAQ==');
INSERT INTO statewell.rows VALUES (0, 7258119000541072, 'shop', 'r78aac1493cae0b2b5603615800000019', '2961e794d4b46bbf', 'CLup+oeGp/IM');
INSERT INTO statewell.rows VALUES (7258118400414907, 7260796800084037, 'shop', 'h7:vconfig1', '1 1 7258118400541072 sample:9670', '"first"');
INSERT INTO statewell.rows VALUES (7258118400414907, 7258119000541072, 'shop', 'w0007258118400414907', '7258118400541072', '[[7258118400414907,1,"config","\"first\"","sample:9670"]]');
INSERT INTO statewell.rows VALUES (7258118400414908, 7260796800084037, 'shop', 'h7:vconfig2', '2 1 7258118400569589 anonymous', '{ "name": "Zoë 😀", "id": 18446744073709551617, "rate": 1.10 }');
INSERT INTO statewell.rows VALUES (7258118400414908, 0, 'shop', 'vconfig', '2 7258118400569589 ', '{ "name": "Zoë 😀", "id": 18446744073709551617, "rate": 1.10 }');
INSERT INTO statewell.rows VALUES (7258118400414908, 7258119000569589, 'shop', 'w0007258118400414908', '7258118400569589', '[[7258118400414908,1,"config","{ \"name\": \"Zoë 😀\", \"id\": 18446744073709551617, \"rate\": 1.10 }","anonymous"]]');
INSERT INTO statewell.rows VALUES (7258118400414909, 7258122000594339, 'shop', 'vsession', '1 7258118400594339 ', 'null');
INSERT INTO statewell.rows VALUES (0, 7258119000594339, 'shop', 'r78aac1493cae0b2b560361580000001a', '6dd60959a577a3e5', 'CL2p+oeGp/IM');
INSERT INTO statewell.rows VALUES (7258118400414909, 7260796800084037, 'shop', 'h8:vsession1', '1 1 7258118400594339 sample:9670', 'null');
INSERT INTO statewell.rows VALUES (7258118400414909, 7258119000594339, 'shop', 'w0007258118400414909', '7258118400594339', '[[7258118400414909,1,"session","null","sample:9670"]]');
INSERT INTO statewell.rows VALUES (7258118400414910, 0, 'shop', 'vpage', '1 7258118400617010 any-text', '"10"');
INSERT INTO statewell.rows VALUES (0, 7258119000617010, 'shop', 'r78aac1493cae0b2b560361580000001b', '9d78e3256d9a0417', 'CgQiMTAiEL6p+oeGp/IMGAE=');
INSERT INTO statewell.rows VALUES (7258118400414910, 7260796800084037, 'shop', 'h5:vpage1', '1 1 7258118400617010 sample:9670', '"10"');
INSERT INTO statewell.rows VALUES (7258118400414910, 7258119000617010, 'shop', 'w0007258118400414910', '7258118400617010', '[[7258118400414910,1,"page","\"10\"","sample:9670"]]');
INSERT INTO statewell.rows VALUES (0, 7258119000637513, 'shop', 'r78aac1493cae0b2b560361580000001c', 'a2e0e67765384a04', 'CL+p+oeGp/IM');
INSERT INTO statewell.rows VALUES (7258118400414911, 7260796800084037, 'shop', 'h8:vdeleted1', '1 1 7258118400637513 sample:9670', '1');
INSERT INTO statewell.rows VALUES (7258118400414911, 7258119000637513, 'shop', 'w0007258118400414911', '7258118400637513', '[[7258118400414911,1,"deleted","1","sample:9670"]]');
INSERT INTO statewell.rows VALUES (0, 7258119000655808, 'shop', 'r78aac1493cae0b2b560361580000001d', 'e272f725a9be336e', 'CAE=');
INSERT INTO statewell.rows VALUES (7258118400414912, 7260796800084037, 'shop', 'h8:vdeleted2', '2 2 7258118400655808 sample:9670', '');
INSERT INTO statewell.rows VALUES (2, 7263302400655808, 'shop', 'gvdeleted', '', '');
INSERT INTO statewell.rows VALUES (7258118400414912, 7258119000655808, 'shop', 'w0007258118400414912', '7258118400655808', '[[7258118400414912,2,"deleted","","sample:9670"]]');
INSERT INTO statewell.rows VALUES (7258118400414913, 0, 'shop', 'vvisits', '1 7258118400676535 ', '5');
INSERT INTO statewell.rows VALUES (0, 7258119000676535, 'shop', 'rresent', 'ce3312a6e0208b03', 'CAoQwan6h4an8gw=');
INSERT INTO statewell.rows VALUES (7258118400414913, 7260796800084037, 'shop', 'h7:vvisits1', '1 1 7258118400676535 anonymous', '5');
INSERT INTO statewell.rows VALUES (7258118400414913, 7258119000676535, 'shop', 'w0007258118400414913', '7258118400676535', '[[7258118400414913,1,"visits","5","anonymous"]]');
INSERT INTO statewell.rows VALUES (1, 0, 'shop', 'i6:eventse', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119000692913, 'shop', 'r78aac1493cae0b2b560361580000001e', '7cc41b1af7f88123', 'CAE=');
INSERT INTO statewell.rows VALUES (2, 0, 'shop', 'i6:eventsd', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119000705549, 'shop', 'r78aac1493cae0b2b560361580000001f', 'bb936959b87c11e3', 'CAE=');
INSERT INTO statewell.rows VALUES (7258118400414926, 0, 'shop', 'vorders', '2 7258118400882310 number', '2');
INSERT INTO statewell.rows VALUES (3, 0, 'shop', 'i6:eventsc', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119000721014, 'shop', 'r78aac1493cae0b2b5603615800000020', '11343a8b2e3bf072', 'CAE=');
INSERT INTO statewell.rows VALUES (4, 0, 'shop', 'i6:eventsb', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119000738944, 'shop', 'r78aac1493cae0b2b5603615800000021', '44d7fa834a6b991b', 'CAE=');
INSERT INTO statewell.rows VALUES (5, 0, 'shop', 'i6:eventsa', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119000750451, 'shop', 'r78aac1493cae0b2b5603615800000022', '842be24a55d5364a', 'CAE=');
INSERT INTO statewell.rows VALUES (0, 7258118400750451, 'shop', 'z7:sevents', '', '');
INSERT INTO statewell.rows VALUES (0, 0, 'shop', 'sevents', '', '{"count":5,"floor":2,"walked":2,"max_size":2}');
INSERT INTO statewell.rows VALUES (1, 7258122000765422, 'shop', 'i6:recenta', '', '');
INSERT INTO statewell.rows VALUES (0, 0, 'shop', 'srecent', '', '{"count":1}');
INSERT INTO statewell.rows VALUES (0, 7258119000765422, 'shop', 'r78aac1493cae0b2b5603615800000023', 'efb356a155be1757', 'CAE=');
INSERT INTO statewell.rows VALUES (1, 0, 'shop', 'i7:cleareda', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119000773656, 'shop', 'r78aac1493cae0b2b5603615800000024', '3d8ccb46a43ee862', 'CAE=');
INSERT INTO statewell.rows VALUES (0, 7258119000783129, 'shop', 'r78aac1493cae0b2b5603615800000025', 'e06ac87b8f3827a2', 'CAE=');
INSERT INTO statewell.rows VALUES (0, 0, 'shop', 'scleared', '', '{"count":1,"floor":1,"cleared":1,"walked":1}');
INSERT INTO statewell.rows VALUES (0, 7258118400783129, 'shop', 'z8:scleared', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119000805314, 'shop', 'r78aac1493cae0b2b5603615800000026', 'e10dfc87987095b4', 'Ch0KBm9yZGVycxIEc2hvcBoEcG9sbCDKqfqHhqfyDA==');
INSERT INTO statewell.rows VALUES (0, 7258119000818705, 'shop', 'r78aac1493cae0b2b5603615800000027', '9016c4b6c8bf6a22', 'CgEwEgZudW1iZXIaDAiAsviEGxDo5LGGAw==');
INSERT INTO statewell.rows VALUES (7258118400414923, 7260796800084037, 'shop', 'h7:vorders1', '1 1 7258118400818705 sample:9670', '0');
INSERT INTO statewell.rows VALUES (7258118400414923, 7258119000818705, 'shop', 'w0007258118400414923', '7258118400818705', '[[7258118400414923,1,"orders","0","sample:9670"]]');
INSERT INTO statewell.rows VALUES (0, 0, 'shop', 'porders', '', '{"count":2,"since":"0","kind":"number"}');
INSERT INTO statewell.rows VALUES (0, 7258119000830516, 'shop', 'r78aac1493cae0b2b5603615800000028', 'c24c608d808d5261', '');
INSERT INTO statewell.rows VALUES (0, 7258118400830516, 'shop', 'z7:porders', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119000904917, 'shop', 'r78aac1493cae0b2b560361580000002b', '44fbbda28842f015', 'CAE=');
INSERT INTO statewell.rows VALUES (0, 7258119000924034, 'shop', 'r78aac1493cae0b2b560361580000002c', 'f613c6a85d86ccd1', 'CNCp+oeGp/IM');
INSERT INTO statewell.rows VALUES (0, 7258119000936910, 'shop', 'r78aac1493cae0b2b560361580000002d', 'e130bc78f3db0a6e', '');
INSERT INTO statewell.rows VALUES (0, 7258122000936910, 'shop', 'c8:paymentsdone', 'f1', '{"receipt":7}');
INSERT INTO statewell.rows VALUES (7258118400414930, 7258122000955008, 'shop', 'c8:paymentsrunning', '', 'worker');
INSERT INTO statewell.rows VALUES (7258118400414931, 7258122000977027, 'shop', 'l:nightly', '', 'worker');
INSERT INTO statewell.rows VALUES (7258118400414933, 7260796800084037, 'shop', 'h15:yextraction:crm1', '1 1 7258118400994268 anonymous', '{"lastSyncStarted":"","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400414934, 7260796800084037, 'shop', 'h15:yextraction:crm2', '2 1 7258118401008063 anonymous', '{"page":3,"lastSyncStarted":"2200-01-01T00:00:00.994Z","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400414934, 0, 'shop', 'yextraction:crm', '{"changes":2,"created_at":7258118400994268,"last_event":"DATA_EXTRACTION_PROGRESS","last_event_at":7258118401008063,"next_event":"CONTINUE_EXTRACTING_DATA","keys_reset":true}', '{"page":3,"lastSyncStarted":"2200-01-01T00:00:00.994Z","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400414935, 7258122001033313, 'shop', 'lextraction:erp', '{"event": "START_EXTRACTING_DATA", "extract_from": "", "extract_to": "", "steps": {"lastSyncStarted": "\"2200-01-01T00:00:01.033Z\""}, "keys_reset": true}', 'worker');
INSERT INTO statewell.rows VALUES (7258118400414936, 0, 'shop', 'yextraction:erp', '{"changes":1,"created_at":7258118401033313}', '{"lastSyncStarted":"","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400414936, 7260796800084037, 'shop', 'h15:yextraction:erp1', '1 1 7258118401033313 anonymous', '{"lastSyncStarted":"","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (0, 7258119000857548, 'shop', 'r78aac1493cae0b2b5603615800000029', '6464f276e0518602', '');
INSERT INTO statewell.rows VALUES (1, 0, 'shop', 'j6:ordersd9119ff6e116c802550f215b7e511648', '', '1');
INSERT INTO statewell.rows VALUES (2, 0, 'shop', 'j6:orders51b58b90d408039350365454d63b1c8e', '', '2');
INSERT INTO statewell.rows VALUES (0, 7258119000882310, 'shop', 'r78aac1493cae0b2b560361580000002a', '4208e2bc276bfaba', 'CgEyEM6p+oeGp/IMGAE=');
INSERT INTO statewell.rows VALUES (7258118400414926, 7260796800084037, 'shop', 'h7:vorders2', '2 1 7258118400882310 sample:9670', '2');
INSERT INTO statewell.rows VALUES (7258118400414926, 7258119000882310, 'shop', 'w0007258118400414926', '7258118400882310', '[[7258118400414926,1,"orders","2","sample:9670"]]');
ALTER TABLE ONLY statewell.format
    ADD CONSTRAINT format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY statewell.namespaces
    ADD CONSTRAINT namespaces_pkey PRIMARY KEY (name);
ALTER TABLE ONLY statewell.rows
    ADD CONSTRAINT rows_pkey PRIMARY KEY (namespace, name);
CREATE INDEX rows_by_expiry ON statewell.rows USING btree (expires_at) WHERE (expires_at > 0);
