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
CREATE FUNCTION statewell.commit(names text[], expected bigint[], revisions bigint[], inserts integer, owners integer[], keys text[], texts text[], metas text[], versions bigint[], expiries bigint[], delete_owners integer[], delete_keys text[]) RETURNS boolean[]
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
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
CREATE FUNCTION statewell.commit_one(namespace text, expected bigint, next_revision bigint, keys text[], texts text[], metas text[], versions bigint[], expiries bigint[], delete_keys text[], started text, earliest bigint, latest bigint, absent_keys text[]) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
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
CREATE FUNCTION statewell.read(names text[], keys text[], scans json) RETURNS TABLE(part integer, key text, value text, meta text, version bigint, expires_at bigint)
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
CREATE FUNCTION statewell.read(names text[], keys text[], scans json, inline_bytes bigint) RETURNS TABLE(part integer, key text, value text, meta text, version bigint, expires_at bigint, size integer)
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
    key text NOT NULL COLLATE pg_catalog."C",
    meta text NOT NULL,
    value text NOT NULL
)
WITH (fillfactor='85', autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_cost_delay='0');
INSERT INTO statewell.format VALUES (1, '2026-12-25 16:06:48.439082+00');
INSERT INTO statewell.format VALUES (2, '2026-12-25 16:06:48.439082+00');
INSERT INTO statewell.namespaces VALUES ('', 7258118400144138);
INSERT INTO statewell.namespaces VALUES ('purged', 7258118400144140);
INSERT INTO statewell.namespaces VALUES ('shop', 7258118400144166);
INSERT INTO statewell.namespaces VALUES ('jobs', 7258118400144157);
INSERT INTO statewell.rows VALUES (7258118400144138, 0, '0:x', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '6:purgedr*3c072d8cb5d506b60d8c77200000002', '', '
6 f9ea9c8ea79ad1d7 CIvm6YeGp/IM
7 1b616af7bde95972 CAMQAQ==');
INSERT INTO statewell.rows VALUES (7258118400144140, 0, '6:purgedx', '', '');
INSERT INTO statewell.rows VALUES (7258118400144139, 7260796800084037, '4:shoph7:vconfig1', '1 1 7258118400166339 sample:22557', '"first"');
INSERT INTO statewell.rows VALUES (7258118400144139, 7258119000166339, '4:shopw0007258118400144139', '7258118400166339', '[[7258118400144139,1,"config","\"first\"","sample:22557"]]');
INSERT INTO statewell.rows VALUES (7258118400144138, 0, '4:shopx', 'origin', '');
INSERT INTO statewell.rows VALUES (7258118400144140, 7260796800084037, '4:shoph7:vconfig2', '2 1 7258118400169640 anonymous', '{ "name": "Zoë 😀", "id": 18446744073709551617, "rate": 1.10 }');
INSERT INTO statewell.rows VALUES (7258118400144140, 0, '4:shopvconfig', '2 7258118400169640 ', '{ "name": "Zoë 😀", "id": 18446744073709551617, "rate": 1.10 }');
INSERT INTO statewell.rows VALUES (7258118400144140, 7258119000169640, '4:shopw0007258118400144140', '7258118400169640', '[[7258118400144140,1,"config","{ \"name\": \"Zoë 😀\", \"id\": 18446744073709551617, \"rate\": 1.10 }","anonymous"]]');
INSERT INTO statewell.rows VALUES (7258118400144141, 7258122000171764, '4:shopvsession', '1 7258118400171764 ', 'null');
INSERT INTO statewell.rows VALUES (7258118400144141, 7260796800084037, '4:shoph8:vsession1', '1 1 7258118400171764 sample:22557', 'null');
INSERT INTO statewell.rows VALUES (7258118400144141, 7258119000171764, '4:shopw0007258118400144141', '7258118400171764', '[[7258118400144141,1,"session","null","sample:22557"]]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=3c072d8cb5d506b60d8c77200000002a', '', 'CgQiMTAiEI7m6YeGp/IMGAE=');
INSERT INTO statewell.rows VALUES (7258118400144142, 0, '4:shopvpage', '1 7258118400173705 any-text', '"10"');
INSERT INTO statewell.rows VALUES (7258118400144142, 7260796800084037, '4:shoph5:vpage1', '1 1 7258118400173705 sample:22557', '"10"');
INSERT INTO statewell.rows VALUES (7258118400144142, 7258119000173705, '4:shopw0007258118400144142', '7258118400173705', '[[7258118400144142,1,"page","\"10\"","sample:22557"]]');
INSERT INTO statewell.rows VALUES (7258118400144143, 7260796800084037, '4:shoph8:vdeleted1', '1 1 7258118400175717 sample:22557', '1');
INSERT INTO statewell.rows VALUES (7258118400144143, 7258119000175717, '4:shopw0007258118400144143', '7258118400175717', '[[7258118400144143,1,"deleted","1","sample:22557"]]');
INSERT INTO statewell.rows VALUES (2, 7263302400177695, '4:shopgvdeleted', '', '');
INSERT INTO statewell.rows VALUES (7258118400144144, 7260796800084037, '4:shoph8:vdeleted2', '2 2 7258118400177695 sample:22557', '');
INSERT INTO statewell.rows VALUES (7258118400144144, 7258119000177695, '4:shopw0007258118400144144', '7258118400177695', '[[7258118400144144,2,"deleted","","sample:22557"]]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr*resent', '', '
- ce3312a6e0208b03 CAoQkebph4an8gw=');
INSERT INTO statewell.rows VALUES (7258118400144145, 0, '4:shopvvisits', '1 7258118400180068 ', '5');
INSERT INTO statewell.rows VALUES (7258118400144145, 7260796800084037, '4:shoph7:vvisits1', '1 1 7258118400180068 anonymous', '5');
INSERT INTO statewell.rows VALUES (7258118400144145, 7258119000180068, '4:shopw0007258118400144145', '7258118400180068', '[[7258118400144145,1,"visits","5","anonymous"]]');
INSERT INTO statewell.rows VALUES (1, 0, '4:shopi6:eventse', '', '');
INSERT INTO statewell.rows VALUES (2, 0, '4:shopi6:eventsd', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr*3c072d8cb5d506b60d8c77200000003', '', '
0 debdfca2ec1a6e34 CAE=
1 f26ce9a192793a5f CAE=
2 64896f22456d7230 CAE=
3 b0c37a5cda142f3b CAE=
4 71ef9f0ccf3f0910 CAE=
5 e2b87d7286a416d0 
6 ac0eff07835e0a69 
7 149219f55e051a0b 
8 4a0dcf58a1370206 
9 08952c805097a30a ');
INSERT INTO statewell.rows VALUES (3, 0, '4:shopi6:eventsc', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr*3c072d8cb5d506b60d8c77200000002', '', '
8 53522988708fe108 CIvm6YeGp/IM
9 605f4511d0869bdb CI3m6YeGp/IM
a 8a2eb08e39425dd6 
b 61aa40c23fa45a90 CI/m6YeGp/IM
c 0a14a5ed03e8a7fb CAE=
d 493d38f84351e973 CAE=
e f20f6fa0c97843df CAE=
f 2b52b7cef783e7c6 CAE=');
INSERT INTO statewell.rows VALUES (4, 0, '4:shopi6:eventsb', '', '');
INSERT INTO statewell.rows VALUES (5, 0, '4:shopi6:eventsa', '', '');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopsevents', '', '{"count":5,"floor":2,"walked":2,"max_size":2}');
INSERT INTO statewell.rows VALUES (0, 7258118400188282, '4:shopz7:sevents', '', '');
INSERT INTO statewell.rows VALUES (1, 7258122000189692, '4:shopi6:recenta', '', '');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopsrecent', '', '{"count":1}');
INSERT INTO statewell.rows VALUES (1, 0, '4:shopi7:cleareda', '', '');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopscleared', '', '{"count":1,"floor":1,"cleared":1,"walked":1}');
INSERT INTO statewell.rows VALUES (0, 7258118400192936, '4:shopz8:scleared', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=3c072d8cb5d506b60d8c772000000035', '', 'Ch0KBm9yZGVycxIEc2hvcBoEcG9sbCCa5umHhqfyDBoDCgEwIgQIAUoAKgEw');
INSERT INTO statewell.rows VALUES (7258118400144155, 7260796800084037, '4:shoph7:vorders1', '1 1 7258118400194990 sample:22557', '0');
INSERT INTO statewell.rows VALUES (7258118400144155, 7258119000194990, '4:shopw0007258118400144155', '7258118400194990', '[[7258118400144155,1,"orders","0","sample:22557"]]');
INSERT INTO statewell.rows VALUES (0, 7258118400194990, '4:shopz7:porders', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=3c072d8cb5d506b60d8c772000000036', '', 'EggIAhICAAFKAA==');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=3c072d8cb5d506b60d8c772000000037', '', 'CgkKAggCEAEaATISAA==');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopuorders', '', '[{"token":7258118400144154,"holder":"sample:22557","started_at":7258118400194990,"stepped_at":7258118400200229,"outcome":"done","counts":{"handled":2}}]');
INSERT INTO statewell.rows VALUES (7258118400144157, 7260796800084037, '4:shoph7:vorders2', '2 1 7258118400200229 sample:22557', '2');
INSERT INTO statewell.rows VALUES (2, 0, '4:shopj6:orders51b58b90d408039350365454d63b1c8e', '', '2');
INSERT INTO statewell.rows VALUES (1, 0, '4:shopj6:ordersd9119ff6e116c802550f215b7e511648', '', '1');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopporders', '', '{"count":2,"since":"0","kind":"number"}');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopqorders', '', '{"floor":"0","last_started_at":7258118400194990,"last_success_at":7258118400200229}');
INSERT INTO statewell.rows VALUES (7258118400144157, 0, '4:shopvorders', '2 7258118400200229 number', '2');
INSERT INTO statewell.rows VALUES (7258118400144157, 7258119000200229, '4:shopw0007258118400144157', '7258118400200229', '[[7258118400144157,1,"orders","2","sample:22557"]]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=3c072d8cb5d506b60d8c772000000038', '', 'CJ7m6YeGp/IM');
INSERT INTO statewell.rows VALUES (0, 7258122000204256, '4:shopc8:paymentsdone', 'f1', '{"receipt":7}');
INSERT INTO statewell.rows VALUES (7258118400144160, 7258122000206039, '4:shopc8:paymentsrunning', '', 'worker');
INSERT INTO statewell.rows VALUES (7258118400144161, 7258122000207896, '4:shopl:nightly', '', 'worker');
INSERT INTO statewell.rows VALUES (7258118400144163, 7260796800084037, '4:shoph15:yextraction:crm1', '1 1 7258118400209895 anonymous', '{"lastSyncStarted":"","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400144164, 7260796800084037, '4:shoph15:yextraction:crm2', '2 1 7258118400211914 anonymous', '{"page":3,"lastSyncStarted":"2200-01-01T00:00:00.209Z","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400144164, 0, '4:shopyextraction:crm', '{"changes":2,"created_at":7258118400209895,"last_event":"DATA_EXTRACTION_PROGRESS","last_event_at":7258118400211914,"next_event":"CONTINUE_EXTRACTING_DATA","keys_reset":true}', '{"page":3,"lastSyncStarted":"2200-01-01T00:00:00.209Z","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400144165, 7258122000214164, '4:shoplextraction:erp', '{"event": "START_EXTRACTING_DATA", "extract_from": "", "extract_to": "", "steps": {"lastSyncStarted": "\"2200-01-01T00:00:00.214Z\""}, "keys_reset": true}', 'worker');
INSERT INTO statewell.rows VALUES (7258118400144166, 0, '4:shopyextraction:erp', '{"changes":1,"created_at":7258118400214164}', '{"lastSyncStarted":"","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (2, 0, '4:jobsj6:ordersa62f385bca8a49f97572ce1f28c4b4c4', '9011762bedaf1c5fb81787694a4fda23', '"2025-03-01T10:01:00Z"');
INSERT INTO statewell.rows VALUES (5, 0, '4:jobsj6:ordersad5dd895fb938dbf5745aae3c540d101', '784d19d8f966886cbda9374fd7f881a8', '"2025-03-01T10:04:00Z"');
INSERT INTO statewell.rows VALUES (7258118400144166, 7260796800084037, '4:shoph15:yextraction:erp1', '1 1 7258118400214164 anonymous', '{"lastSyncStarted":"","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c77200000003a', '', 'CgkiT1BTLTk5OSIQi+bph4an8gwYAQ==');
INSERT INTO statewell.rows VALUES (7258118400144139, 0, '4:jobsvticket', '1 7258118400219211 natural', '"OPS-999"');
INSERT INTO statewell.rows VALUES (7258118400144139, 7260796800084037, '4:jobsh7:vticket1', '1 1 7258118400219211 sample:22557', '"OPS-999"');
INSERT INTO statewell.rows VALUES (7258118400144139, 7258119000219211, '4:jobsw0007258118400144139', '7258118400219211', '[[7258118400144139,1,"ticket","\"OPS-999\"","sample:22557"]]');
INSERT INTO statewell.rows VALUES (7258118400144138, 0, '4:jobsx', 'origin', '');
INSERT INTO statewell.rows VALUES (1, 0, '4:jobsi6:eventséééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé...75628d88c411e2c7a3e1cbb3f0eb5498e51455875142fedd62677987cdecf107', '', '');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobssevents', '', '{"count":1}');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsporders', '', '{"count":10,"since":"\"2025-01-01\"","kind":"instant","by_lead":true}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c77200000003c', '', 'Ch0KBm9yZGVycxIEam9icxoEcG9sbCCN5umHhqfyDBoOCgwiMjAyNS0wMS0wMSIiBAgBSgAqDCIyMDI1LTAxLTAxIg==');
INSERT INTO statewell.rows VALUES (7258118400144142, 0, '4:jobsvorders', '1 7258118400225281 instant', '"2025-01-01"');
INSERT INTO statewell.rows VALUES (7258118400144142, 7260796800084037, '4:jobsh7:vorders1', '1 1 7258118400225281 sample:22557', '"2025-01-01"');
INSERT INTO statewell.rows VALUES (7258118400144142, 7258119000225281, '4:jobsw0007258118400144142', '7258118400225281', '[[7258118400144142,1,"orders","\"2025-01-01\"","sample:22557"]]');
INSERT INTO statewell.rows VALUES (0, 7258118400225281, '4:jobsz7:porders', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c77200000003d', '', 'ChIIAhIKAAECAwQFBgcICTABSgA=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsqorders', '', '{"new_option":"this fingerprint=","floor":"\"2025-01-01\"","waits_until":7258118400234426,"behind":true,"last_started_at":7258118400225281,"last_success_at":7258118400234426}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr*3c072d8cb5d506b60d8c77200000003', '', '
a 9df969e29c269480 
b 3c6c046d66e6aa3a CAE=
c e77abfa8fda0fee0 
d 8e7a4c29f326afba 
e 97e832d6fcde2c71 
f 891d2cfe4b006f46 ');
INSERT INTO statewell.rows VALUES (0, 7260796800084037, '4:jobsa', '', '[[7258118400270180,"sample:22557",["paused","poller","mail"]]]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c77200000003e', '', 'CgYIA0oCCAo=');
INSERT INTO statewell.rows VALUES (8, 0, '4:jobsj6:orders31cd5447ae75a6bca3540acb7150946f', 'd39f0f5dc88f85831da766da6602e5b7', '"2025-03-01T10:07:00Z"');
INSERT INTO statewell.rows VALUES (7, 0, '4:jobsj6:orders400fbf006e94f2532ac598cab376d09c', '30964b31129e8bb929a92c1968e6ecc3', '"2025-03-01T10:06:00Z"');
INSERT INTO statewell.rows VALUES (3, 0, '4:jobsj6:orders480fb511b2605a3550b6e8b0a04c6deb', '7e8f129757fbfad1c19d8cc1a73b4500', '"2025-03-01T10:02:00Z"');
INSERT INTO statewell.rows VALUES (1, 0, '4:jobsj6:orders5e35d6f61468020381f07d85ca24dc5a', '99ee73bf4738fdf2d003dca691061255', '"2025-03-01T10:00:00Z"');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsoorders', '', '{"scan":{"shape":"(''poll'', '''', '''', '''', '''', False)","began_at":7258118400225281,"version":7258118400144142,"resume":"10","kind":"instant","since":"\"2025-01-01\"","resume_since":"\"2025-01-01\"","greatest":"\"2025-03-01T10:09:00Z\"","recorded":10,"lowest":"\"2025-03-01T10:00:00Z\"","highest":"\"2025-03-01T10:09:00Z\""}}');
INSERT INTO statewell.rows VALUES (6, 0, '4:jobsj6:ordersc8a52b2cef7e2587af4015219378e2ab', 'e5c496066923f8b207063b0917335603', '"2025-03-01T10:05:00Z"');
INSERT INTO statewell.rows VALUES (10, 0, '4:jobsj6:orderscc0536fb49076c793a417e91a26dd26e', 'da4cd9d1c97cabc0c7d972d50f3042a9', '"2025-03-01T10:09:00Z"');
INSERT INTO statewell.rows VALUES (4, 0, '4:jobsj6:ordersd99b3bf410ae03ce7f44cc618cd25ccd', 'a0b5b8509b01cf3773706aa0bfacd26b', '"2025-03-01T10:03:00Z"');
INSERT INTO statewell.rows VALUES (9, 0, '4:jobsj6:ordersef6663eb790176b16300a9987895e27e', '069c0a5430220dfa11a82d11b6f65b31', '"2025-03-01T10:08:00Z"');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c77200000003f', '', 'ChsKAggKGgwiMjAyNS0wMS0wMSIhAAAAAAAAAAA=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsuorders', '', '[{"token":7258118400144141,"holder":"sample:22557","started_at":7258118400225281,"stepped_at":7258118400234426,"outcome":"unfinished","counts":{"handled":10}}]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c772000000040', '', 'ChwKBWZpbGVzEgRqb2JzGgRwb2xsIJLm6YeGp/IMGgAiBAgBSgA=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobskfiles', '', '{"count":3}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c772000000041', '', 'Eh4IAhIDAAECIgVhZGRlZCIFYWRkZWQiBWFkZGVkSgA=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsqmail', '', '{"call":"follow","every":3600000000,"new_option":"follow","paused":true,"last_started_at":7258118400262216,"last_success_at":7258118400267262}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c772000000045', '', 'CgYIAkoCIAE=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsf5:files8ae89b6bb7628ee95daee1d50c16ce05', '', '{"key":"8ae89b6bb7628ee95daee1d50c16ce05","number":7258118400144148,"fingerprint":"2e85c584523161d45710ece8d438385f","kind":"added","attempts":2,"error":"ZeroDivisionError: division by zero","size":10}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c772000000042', '', 'EhIIAxIBAiIFYWRkZWRKBAgBIAE=');
INSERT INTO statewell.rows VALUES (2, 0, '4:jobsd5:files8ae89b6bb7628ee95daee1d50c16ce05', '2e85c584523161d45710ece8d438385f  0', '["b",2]');
INSERT INTO statewell.rows VALUES (1, 0, '4:jobsd5:filesb1ada549dc838a474dbd9606a1397aa0', 'dbea35bc7f21752194bf49390c6f6a35  0', '["a",1]');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobse5:files8ae89b6bb7628ee95daee1d50c16ce05', '["b",2]', '"b"');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsufiles', '', '[{"token":7258118400144150,"holder":"sample:22557","started_at":7258118400249732,"stepped_at":7258118400259190,"outcome":"unfinished","counts":{"repeats":2,"failed":1}},{"token":7258118400144146,"holder":"sample:22557","started_at":7258118400237214,"stepped_at":7258118400246702,"outcome":"done","counts":{"handled":2,"failed":1}}]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c772000000043', '', 'CggKBAgCIAEQARIA');
INSERT INTO statewell.rows VALUES (3, 0, '4:jobsd5:files88ed8b427396285584f81fe08d4d3eb7', 'b2b72e9a1d5e40f6bbab23fba07adf70  0', '["c",3]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c772000000048', '', 'ChsKBG1haWwSBGpvYnMaBHBvbGwgmubph4an8gwaACIECAFKAA==');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c772000000044', '', 'ChwKBWZpbGVzEgRqb2JzGgRwb2xsIJbm6YeGp/IMGgAiHQgBGg4KB1siYiIsMl0SAyJiIiIFYWRkZWQwAUoA');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr*3c072d8cb5d506b60d8c77200000004', '', '
0 27a3b1df25502ac1 
1 0bf5e3d1a8714a79 
2 28d3a82d305a5b21 
3 146352cd01992343 
4 e33f1d01e0dd5bd4 
5 f96e9eb933443391 
6 9b02e6d518770da0 
7 2126a427e942250f 
8 702d4e419a5f2488 
9 0e7c956d2f46cd56 
a eec5b7dbf4b7f19e 
b ef83af3a0e633bf7 ');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsm5:files0', '', 'Bg==');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c772000000046', '', 'CggIA0oEEAIgAQ==');
INSERT INTO statewell.rows VALUES (7258118400144155, 7258119000264879, '4:jobsw0007258118400144155', '7258118400264879', '[[7258118400144155,1,"mail","\"Zx9\"","sample:22557"]]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c77200000004a', '', 'CgsKABABGgUiWng5IhIA');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c772000000047', '', 'Cg8KBBACIAEhAAAAAAAAAAA=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsofiles', '', '{"scan":{"shape":"(''diff'', '''', '''', '''', '''', False)","began_at":7258118400249732,"resume":"\"more\"","known_before":3,"met":2}}');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsqfiles', '', '{"call":"diff","new_option":"diff","scanned":true,"known":3,"waits_until":7258118400259190,"behind":true,"last_started_at":7258118400249732,"last_success_at":7258118400259190,"failed":1}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=3c072d8cb5d506b60d8c772000000049', '', 'CgQIAkoA');
INSERT INTO statewell.rows VALUES (7258118400144155, 0, '4:jobsvmail', '1 7258118400264879 ', '"Zx9"');
INSERT INTO statewell.rows VALUES (7258118400144155, 7260796800084037, '4:jobsh5:vmail1', '1 1 7258118400264879 sample:22557', '"Zx9"');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsumail', '', '[{"token":7258118400144154,"holder":"sample:22557","started_at":7258118400262216,"stepped_at":7258118400267262,"outcome":"done","counts":{}}]');
ALTER TABLE ONLY statewell.format
    ADD CONSTRAINT format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY statewell.namespaces
    ADD CONSTRAINT namespaces_pkey PRIMARY KEY (name);
ALTER TABLE ONLY statewell.rows
    ADD CONSTRAINT rows_pkey PRIMARY KEY (key);
CREATE INDEX rows_by_expiry ON statewell.rows USING btree (expires_at) WHERE (expires_at > 0);
