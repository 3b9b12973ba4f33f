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
    SELECT -1, wanted, '', current_setting('transaction_read_only'),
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
INSERT INTO statewell.format VALUES (1, '2026-12-25 10:56:38.054051+00');
INSERT INTO statewell.format VALUES (2, '2026-12-25 10:56:38.054051+00');
INSERT INTO statewell.namespaces VALUES ('', 7258118400084413);
INSERT INTO statewell.namespaces VALUES ('purged', 7258118400084415);
INSERT INTO statewell.namespaces VALUES ('shop', 7258118400084441);
INSERT INTO statewell.namespaces VALUES ('jobs', 7258118400084432);
INSERT INTO statewell.rows VALUES (7258118400084413, 0, '0:x', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '6:purgedr*ce3d45ff8c955e1b41530d780000002', '', '
6 ecb3d471ef42d5d6 CL6T5oeGp/IM
7 0f064c826fad9c15 CAMQAQ==');
INSERT INTO statewell.rows VALUES (7258118400084415, 0, '6:purgedx', '', '');
INSERT INTO statewell.rows VALUES (7258118400084414, 7260796800084037, '4:shoph7:vconfig1', '1 1 7258118400120707 sample:3245', '"first"');
INSERT INTO statewell.rows VALUES (7258118400084414, 7258119000120707, '4:shopw0007258118400084414', '7258118400120707', '[[7258118400084414,1,"config","\"first\"","sample:3245"]]');
INSERT INTO statewell.rows VALUES (7258118400084413, 0, '4:shopx', 'origin', '');
INSERT INTO statewell.rows VALUES (7258118400084415, 7260796800084037, '4:shoph7:vconfig2', '2 1 7258118400125564 anonymous', '{ "name": "Zoë 😀", "id": 18446744073709551617, "rate": 1.10 }');
INSERT INTO statewell.rows VALUES (7258118400084415, 0, '4:shopvconfig', '2 7258118400125564 ', '{ "name": "Zoë 😀", "id": 18446744073709551617, "rate": 1.10 }');
INSERT INTO statewell.rows VALUES (7258118400084415, 7258119000125564, '4:shopw0007258118400084415', '7258118400125564', '[[7258118400084415,1,"config","{ \"name\": \"Zoë 😀\", \"id\": 18446744073709551617, \"rate\": 1.10 }","anonymous"]]');
INSERT INTO statewell.rows VALUES (7258118400084416, 7258122000128860, '4:shopvsession', '1 7258118400128860 ', 'null');
INSERT INTO statewell.rows VALUES (7258118400084416, 7260796800084037, '4:shoph8:vsession1', '1 1 7258118400128860 sample:3245', 'null');
INSERT INTO statewell.rows VALUES (7258118400084416, 7258119000128860, '4:shopw0007258118400084416', '7258118400128860', '[[7258118400084416,1,"session","null","sample:3245"]]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=ce3d45ff8c955e1b41530d780000002a', '', 'CgQiMTAiEMGT5oeGp/IMGAE=');
INSERT INTO statewell.rows VALUES (7258118400084417, 0, '4:shopvpage', '1 7258118400131879 any-text', '"10"');
INSERT INTO statewell.rows VALUES (7258118400084417, 7260796800084037, '4:shoph5:vpage1', '1 1 7258118400131879 sample:3245', '"10"');
INSERT INTO statewell.rows VALUES (7258118400084417, 7258119000131879, '4:shopw0007258118400084417', '7258118400131879', '[[7258118400084417,1,"page","\"10\"","sample:3245"]]');
INSERT INTO statewell.rows VALUES (7258118400084418, 7260796800084037, '4:shoph8:vdeleted1', '1 1 7258118400134351 sample:3245', '1');
INSERT INTO statewell.rows VALUES (7258118400084418, 7258119000134351, '4:shopw0007258118400084418', '7258118400134351', '[[7258118400084418,1,"deleted","1","sample:3245"]]');
INSERT INTO statewell.rows VALUES (2, 7263302400136699, '4:shopgvdeleted', '', '');
INSERT INTO statewell.rows VALUES (7258118400084419, 7260796800084037, '4:shoph8:vdeleted2', '2 2 7258118400136699 sample:3245', '');
INSERT INTO statewell.rows VALUES (7258118400084419, 7258119000136699, '4:shopw0007258118400084419', '7258118400136699', '[[7258118400084419,2,"deleted","","sample:3245"]]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr*resent', '', '
- ce3312a6e0208b03 CAoQxJPmh4an8gw=');
INSERT INTO statewell.rows VALUES (7258118400084420, 0, '4:shopvvisits', '1 7258118400139693 ', '5');
INSERT INTO statewell.rows VALUES (7258118400084420, 7260796800084037, '4:shoph7:vvisits1', '1 1 7258118400139693 anonymous', '5');
INSERT INTO statewell.rows VALUES (7258118400084420, 7258119000139693, '4:shopw0007258118400084420', '7258118400139693', '[[7258118400084420,1,"visits","5","anonymous"]]');
INSERT INTO statewell.rows VALUES (1, 0, '4:shopi6:eventse', '', '');
INSERT INTO statewell.rows VALUES (2, 0, '4:shopi6:eventsd', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr*ce3d45ff8c955e1b41530d780000003', '', '
0 53dd9a45d4de6482 CAE=
1 7d6a0867413ef6ab CAE=
2 e153e03064767f5c CAE=
3 2800356b502acba0 CAE=
4 80766e1a9fe98a13 CAE=
5 e997711b63b719ca 
6 b213e46272582b95 
7 04161bc2373673f5 
8 ac4bcbff7092156b 
9 af5c64d0f2415b56 ');
INSERT INTO statewell.rows VALUES (3, 0, '4:shopi6:eventsc', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr*ce3d45ff8c955e1b41530d780000002', '', '
8 6639a8239add039d CL6T5oeGp/IM
9 0c1f4fb70ee32e72 CMCT5oeGp/IM
a 13b9a61d8f8de38c 
b 5f29bfc43a219fe1 CMKT5oeGp/IM
c 5cac2b154dde7ced CAE=
d a23cdd15095a239f CAE=
e 41bc6bc157e20fb5 CAE=
f c081993f96627f64 CAE=');
INSERT INTO statewell.rows VALUES (4, 0, '4:shopi6:eventsb', '', '');
INSERT INTO statewell.rows VALUES (5, 0, '4:shopi6:eventsa', '', '');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopsevents', '', '{"count":5,"floor":2,"walked":2,"max_size":2}');
INSERT INTO statewell.rows VALUES (0, 7258118400152586, '4:shopz7:sevents', '', '');
INSERT INTO statewell.rows VALUES (1, 7258122000154861, '4:shopi6:recenta', '', '');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopsrecent', '', '{"count":1}');
INSERT INTO statewell.rows VALUES (1, 0, '4:shopi7:cleareda', '', '');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopscleared', '', '{"count":1,"floor":1,"cleared":1,"walked":1}');
INSERT INTO statewell.rows VALUES (0, 7258118400159669, '4:shopz8:scleared', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=ce3d45ff8c955e1b41530d7800000035', '', 'Ch0KBm9yZGVycxIEc2hvcBoEcG9sbCDNk+aHhqfyDBoDCgEwIgQIAUoAKgEw');
INSERT INTO statewell.rows VALUES (7258118400084430, 7260796800084037, '4:shoph7:vorders1', '1 1 7258118400163088 sample:3245', '0');
INSERT INTO statewell.rows VALUES (7258118400084430, 7258119000163088, '4:shopw0007258118400084430', '7258118400163088', '[[7258118400084430,1,"orders","0","sample:3245"]]');
INSERT INTO statewell.rows VALUES (0, 7258118400163088, '4:shopz7:porders', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=ce3d45ff8c955e1b41530d7800000036', '', 'EggIAhICAAFKAA==');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=ce3d45ff8c955e1b41530d7800000037', '', 'CgkKAggCEAEaATISAA==');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopuorders', '', '[{"token":7258118400084429,"holder":"sample:3245","started_at":7258118400163088,"stepped_at":7258118400171379,"outcome":"done","counts":{"handled":2}}]');
INSERT INTO statewell.rows VALUES (7258118400084432, 7260796800084037, '4:shoph7:vorders2', '2 1 7258118400171379 sample:3245', '2');
INSERT INTO statewell.rows VALUES (2, 0, '4:shopj6:orders51b58b90d408039350365454d63b1c8e', '', '2');
INSERT INTO statewell.rows VALUES (1, 0, '4:shopj6:ordersd9119ff6e116c802550f215b7e511648', '', '1');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopporders', '', '{"count":2,"since":"0","kind":"number"}');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopqorders', '', '{"floor":"0","last_started_at":7258118400163088,"last_success_at":7258118400171379}');
INSERT INTO statewell.rows VALUES (7258118400084432, 0, '4:shopvorders', '2 7258118400171379 number', '2');
INSERT INTO statewell.rows VALUES (7258118400084432, 7258119000171379, '4:shopw0007258118400084432', '7258118400171379', '[[7258118400084432,1,"orders","2","sample:3245"]]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=ce3d45ff8c955e1b41530d7800000038', '', 'CNGT5oeGp/IM');
INSERT INTO statewell.rows VALUES (0, 7258122000178848, '4:shopc8:paymentsdone', 'f1', '{"receipt":7}');
INSERT INTO statewell.rows VALUES (7258118400084435, 7258122000182022, '4:shopc8:paymentsrunning', '', 'worker');
INSERT INTO statewell.rows VALUES (7258118400084436, 7258122000184973, '4:shopl:nightly', '', 'worker');
INSERT INTO statewell.rows VALUES (7258118400084438, 7260796800084037, '4:shoph15:yextraction:crm1', '1 1 7258118400188014 anonymous', '{"lastSyncStarted":"","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400084439, 7260796800084037, '4:shoph15:yextraction:crm2', '2 1 7258118400191269 anonymous', '{"page":3,"lastSyncStarted":"2200-01-01T00:00:00.188Z","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400084439, 0, '4:shopyextraction:crm', '{"changes":2,"created_at":7258118400188014,"last_event":"DATA_EXTRACTION_PROGRESS","last_event_at":7258118400191269,"next_event":"CONTINUE_EXTRACTING_DATA","keys_reset":true}', '{"page":3,"lastSyncStarted":"2200-01-01T00:00:00.188Z","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400084440, 7258122000194162, '4:shoplextraction:erp', '{"event": "START_EXTRACTING_DATA", "extract_from": "", "extract_to": "", "steps": {"lastSyncStarted": "\"2200-01-01T00:00:00.194Z\""}, "keys_reset": true}', 'worker');
INSERT INTO statewell.rows VALUES (7258118400084441, 0, '4:shopyextraction:erp', '{"changes":1,"created_at":7258118400194162}', '{"lastSyncStarted":"","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (1, 0, '4:jobsj6:orders5e35d6f61468020381f07d85ca24dc5a', '99ee73bf4738fdf2d003dca691061255', '"2025-03-01T10:00:00Z"');
INSERT INTO statewell.rows VALUES (2, 0, '4:jobsj6:ordersa62f385bca8a49f97572ce1f28c4b4c4', '9011762bedaf1c5fb81787694a4fda23', '"2025-03-01T10:01:00Z"');
INSERT INTO statewell.rows VALUES (7258118400084441, 7260796800084037, '4:shoph15:yextraction:erp1', '1 1 7258118400194162 anonymous', '{"lastSyncStarted":"","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d780000003a', '', 'CgkiT1BTLTk5OSIQvpPmh4an8gwYAQ==');
INSERT INTO statewell.rows VALUES (7258118400084414, 0, '4:jobsvticket', '1 7258118400200523 natural', '"OPS-999"');
INSERT INTO statewell.rows VALUES (7258118400084414, 7260796800084037, '4:jobsh7:vticket1', '1 1 7258118400200523 sample:3245', '"OPS-999"');
INSERT INTO statewell.rows VALUES (7258118400084414, 7258119000200523, '4:jobsw0007258118400084414', '7258118400200523', '[[7258118400084414,1,"ticket","\"OPS-999\"","sample:3245"]]');
INSERT INTO statewell.rows VALUES (7258118400084413, 0, '4:jobsx', 'origin', '');
INSERT INTO statewell.rows VALUES (1, 0, '4:jobsi6:eventséééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé...75628d88c411e2c7a3e1cbb3f0eb5498e51455875142fedd62677987cdecf107', '', '');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobssevents', '', '{"count":1}');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsporders', '', '{"count":10,"since":"\"2025-01-01\"","kind":"instant","by_lead":true}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d780000003c', '', 'Ch0KBm9yZGVycxIEam9icxoEcG9sbCDAk+aHhqfyDBoOCgwiMjAyNS0wMS0wMSIiBAgBSgAqDCIyMDI1LTAxLTAxIg==');
INSERT INTO statewell.rows VALUES (7258118400084417, 0, '4:jobsvorders', '1 7258118400208523 instant', '"2025-01-01"');
INSERT INTO statewell.rows VALUES (7258118400084417, 7260796800084037, '4:jobsh7:vorders1', '1 1 7258118400208523 sample:3245', '"2025-01-01"');
INSERT INTO statewell.rows VALUES (7258118400084417, 7258119000208523, '4:jobsw0007258118400084417', '7258118400208523', '[[7258118400084417,1,"orders","\"2025-01-01\"","sample:3245"]]');
INSERT INTO statewell.rows VALUES (0, 7258118400208523, '4:jobsz7:porders', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d780000003d', '', 'ChIIAhIKAAECAwQFBgcICTABSgA=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsqorders', '', '{"new_option":"this fingerprint=","floor":"\"2025-01-01\"","waits_until":7258118400222854,"behind":true,"last_started_at":7258118400208523,"last_success_at":7258118400222854}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr*ce3d45ff8c955e1b41530d780000003', '', '
a 6df1e2191de1ff71 
b ab0b45f5db79b7ba CAE=
c ea8b0589f032a196 
d ed1066f62622a2c3 
e c15a733e98b8e63a 
f e57aab6159aaf202 ');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d780000003e', '', 'CgYIA0oCCAo=');
INSERT INTO statewell.rows VALUES (8, 0, '4:jobsj6:orders31cd5447ae75a6bca3540acb7150946f', 'd39f0f5dc88f85831da766da6602e5b7', '"2025-03-01T10:07:00Z"');
INSERT INTO statewell.rows VALUES (7, 0, '4:jobsj6:orders400fbf006e94f2532ac598cab376d09c', '30964b31129e8bb929a92c1968e6ecc3', '"2025-03-01T10:06:00Z"');
INSERT INTO statewell.rows VALUES (3, 0, '4:jobsj6:orders480fb511b2605a3550b6e8b0a04c6deb', '7e8f129757fbfad1c19d8cc1a73b4500', '"2025-03-01T10:02:00Z"');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsoorders', '', '{"scan":{"shape":"(''poll'', '''', '''', '''', '''', False)","began_at":7258118400208523,"version":7258118400084417,"resume":"10","kind":"instant","since":"\"2025-01-01\"","resume_since":"\"2025-01-01\"","greatest":"\"2025-03-01T10:09:00Z\"","recorded":10}}');
INSERT INTO statewell.rows VALUES (5, 0, '4:jobsj6:ordersad5dd895fb938dbf5745aae3c540d101', '784d19d8f966886cbda9374fd7f881a8', '"2025-03-01T10:04:00Z"');
INSERT INTO statewell.rows VALUES (6, 0, '4:jobsj6:ordersc8a52b2cef7e2587af4015219378e2ab', 'e5c496066923f8b207063b0917335603', '"2025-03-01T10:05:00Z"');
INSERT INTO statewell.rows VALUES (10, 0, '4:jobsj6:orderscc0536fb49076c793a417e91a26dd26e', 'da4cd9d1c97cabc0c7d972d50f3042a9', '"2025-03-01T10:09:00Z"');
INSERT INTO statewell.rows VALUES (4, 0, '4:jobsj6:ordersd99b3bf410ae03ce7f44cc618cd25ccd', 'a0b5b8509b01cf3773706aa0bfacd26b', '"2025-03-01T10:03:00Z"');
INSERT INTO statewell.rows VALUES (9, 0, '4:jobsj6:ordersef6663eb790176b16300a9987895e27e', '069c0a5430220dfa11a82d11b6f65b31', '"2025-03-01T10:08:00Z"');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d780000003f', '', 'ChsKAggKGgwiMjAyNS0wMS0wMSIhAAAAAAAAAAA=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsuorders', '', '[{"token":7258118400084416,"holder":"sample:3245","started_at":7258118400208523,"stepped_at":7258118400222854,"outcome":"unfinished","counts":{"handled":10}}]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d7800000040', '', 'ChwKBWZpbGVzEgRqb2JzGgRwb2xsIMWT5oeGp/IMGgAiBAgBSgA=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobskfiles', '', '{"count":3}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d7800000041', '', 'Eh4IAhIDAAECIgVhZGRlZCIFYWRkZWQiBWFkZGVkSgA=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsqfiles', '', '{"call":"diff","new_option":"diff","scanned":true,"known":3,"waits_until":7258118400261034,"behind":true,"last_started_at":7258118400245852,"last_success_at":7258118400261034,"failed":1}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d7800000045', '', 'CgYIAkoCIAE=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsf5:files8ae89b6bb7628ee95daee1d50c16ce05', '', '{"key":"8ae89b6bb7628ee95daee1d50c16ce05","number":7258118400084423,"fingerprint":"2e85c584523161d45710ece8d438385f","kind":"added","attempts":2,"error":"ZeroDivisionError: division by zero","size":10}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d7800000042', '', 'EhIIAxIBAiIFYWRkZWRKBAgBIAE=');
INSERT INTO statewell.rows VALUES (2, 0, '4:jobsd5:files8ae89b6bb7628ee95daee1d50c16ce05', '2e85c584523161d45710ece8d438385f  0', '["b",2]');
INSERT INTO statewell.rows VALUES (1, 0, '4:jobsd5:filesb1ada549dc838a474dbd9606a1397aa0', 'dbea35bc7f21752194bf49390c6f6a35  0', '["a",1]');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobse5:files8ae89b6bb7628ee95daee1d50c16ce05', '["b",2]', '"b"');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsqmail', '', '{"call":"follow","every":3600000000,"new_option":"follow","paused":true,"last_started_at":7258118400265102,"last_success_at":7258118400273033}');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsufiles', '', '[{"token":7258118400084425,"holder":"sample:3245","started_at":7258118400245852,"stepped_at":7258118400261034,"outcome":"unfinished","counts":{"repeats":2,"failed":1}},{"token":7258118400084421,"holder":"sample:3245","started_at":7258118400227838,"stepped_at":7258118400241583,"outcome":"done","counts":{"handled":2,"failed":1}}]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d7800000043', '', 'CggKBAgCIAEQARIA');
INSERT INTO statewell.rows VALUES (3, 0, '4:jobsd5:files88ed8b427396285584f81fe08d4d3eb7', 'b2b72e9a1d5e40f6bbab23fba07adf70  0', '["c",3]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d7800000044', '', 'ChwKBWZpbGVzEgRqb2JzGgRwb2xsIMmT5oeGp/IMGgAiHQgBGg4KB1siYiIsMl0SAyJiIiIFYWRkZWQwAUoA');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d7800000048', '', 'ChsKBG1haWwSBGpvYnMaBHBvbGwgzZPmh4an8gwaACIECAFKAA==');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsm5:files0', '', 'Bg==');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d7800000046', '', 'CggIA0oEEAIgAQ==');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr*ce3d45ff8c955e1b41530d780000004', '', '
0 d1f8f7496347930d 
1 3cf74cd2df4805f9 
2 652516794d913e7c 
3 59f20ee8e0064b3b 
4 0f0a698e2300f7f4 
5 886b2cc3e803dffe 
6 bdc585243d4d383c 
7 9061192ffc06b68b 
8 b419f52ba09b867c 
9 de5e72f84467b893 
a b5b7de9a4fc3774e 
b 8cfbe542b8251dd9 ');
INSERT INTO statewell.rows VALUES (7258118400084430, 7258119000269372, '4:jobsw0007258118400084430', '7258118400269372', '[[7258118400084430,1,"mail","\"Zx9\"","sample:3245"]]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d780000004a', '', 'CgsKABABGgUiWng5IhIA');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d7800000047', '', 'Cg8KBBACIAEhAAAAAAAAAAA=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsofiles', '', '{"scan":{"shape":"(''diff'', '''', '''', '''', '''', False)","began_at":7258118400245852,"resume":"\"more\"","known_before":3,"met":2}}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=ce3d45ff8c955e1b41530d7800000049', '', 'CgQIAkoA');
INSERT INTO statewell.rows VALUES (7258118400084430, 0, '4:jobsvmail', '1 7258118400269372 ', '"Zx9"');
INSERT INTO statewell.rows VALUES (7258118400084430, 7260796800084037, '4:jobsh5:vmail1', '1 1 7258118400269372 sample:3245', '"Zx9"');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsumail', '', '[{"token":7258118400084429,"holder":"sample:3245","started_at":7258118400265102,"stepped_at":7258118400273033,"outcome":"done","counts":{}}]');
ALTER TABLE ONLY statewell.format
    ADD CONSTRAINT format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY statewell.namespaces
    ADD CONSTRAINT namespaces_pkey PRIMARY KEY (name);
ALTER TABLE ONLY statewell.rows
    ADD CONSTRAINT rows_pkey PRIMARY KEY (key);
CREATE INDEX rows_by_expiry ON statewell.rows USING btree (expires_at) WHERE (expires_at > 0);
