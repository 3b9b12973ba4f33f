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
INSERT INTO statewell.format VALUES (1, '2026-12-25 10:35:31.973459+00');
INSERT INTO statewell.format VALUES (2, '2026-12-25 10:35:31.973459+00');
INSERT INTO statewell.namespaces VALUES ('', 7258118400098608);
INSERT INTO statewell.namespaces VALUES ('purged', 7258118400098610);
INSERT INTO statewell.namespaces VALUES ('shop', 7258118400098636);
INSERT INTO statewell.namespaces VALUES ('jobs', 7258118400098627);
INSERT INTO statewell.rows VALUES (7258118400098608, 0, '0:x', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '6:purgedr=6613df51260fcd5deda3cc4b00000027', '', 'CAMQAQ==');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '6:purgedr*6613df51260fcd5deda3cc4b0000002', '', '
6 69aaa6ee92dd227c CLGC54eGp/IM
7 9a5ac11d7af09140 ');
INSERT INTO statewell.rows VALUES (7258118400098610, 0, '6:purgedx', '', '');
INSERT INTO statewell.rows VALUES (7258118400098609, 7260796800084037, '4:shoph7:vconfig1', '1 1 7258118400131251 sample:22603', '"first"');
INSERT INTO statewell.rows VALUES (7258118400098609, 7258119000131251, '4:shopw0007258118400098609', '7258118400131251', '[[7258118400098609,1,"config","\"first\"","sample:22603"]]');
INSERT INTO statewell.rows VALUES (7258118400098608, 0, '4:shopx', 'origin', '');
INSERT INTO statewell.rows VALUES (7258118400098610, 7260796800084037, '4:shoph7:vconfig2', '2 1 7258118400136525 anonymous', '{ "name": "Zoë 😀", "id": 18446744073709551617, "rate": 1.10 }');
INSERT INTO statewell.rows VALUES (7258118400098610, 0, '4:shopvconfig', '2 7258118400136525 ', '{ "name": "Zoë 😀", "id": 18446744073709551617, "rate": 1.10 }');
INSERT INTO statewell.rows VALUES (7258118400098610, 7258119000136525, '4:shopw0007258118400098610', '7258118400136525', '[[7258118400098610,1,"config","{ \"name\": \"Zoë 😀\", \"id\": 18446744073709551617, \"rate\": 1.10 }","anonymous"]]');
INSERT INTO statewell.rows VALUES (7258118400098611, 7258122000138947, '4:shopvsession', '1 7258118400138947 ', 'null');
INSERT INTO statewell.rows VALUES (7258118400098611, 7260796800084037, '4:shoph8:vsession1', '1 1 7258118400138947 sample:22603', 'null');
INSERT INTO statewell.rows VALUES (7258118400098611, 7258119000138947, '4:shopw0007258118400098611', '7258118400138947', '[[7258118400098611,1,"session","null","sample:22603"]]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=6613df51260fcd5deda3cc4b0000002a', '', 'CgQiMTAiELSC54eGp/IMGAE=');
INSERT INTO statewell.rows VALUES (7258118400098612, 0, '4:shopvpage', '1 7258118400140870 any-text', '"10"');
INSERT INTO statewell.rows VALUES (7258118400098612, 7260796800084037, '4:shoph5:vpage1', '1 1 7258118400140870 sample:22603', '"10"');
INSERT INTO statewell.rows VALUES (7258118400098612, 7258119000140870, '4:shopw0007258118400098612', '7258118400140870', '[[7258118400098612,1,"page","\"10\"","sample:22603"]]');
INSERT INTO statewell.rows VALUES (7258118400098613, 7260796800084037, '4:shoph8:vdeleted1', '1 1 7258118400142744 sample:22603', '1');
INSERT INTO statewell.rows VALUES (7258118400098613, 7258119000142744, '4:shopw0007258118400098613', '7258118400142744', '[[7258118400098613,1,"deleted","1","sample:22603"]]');
INSERT INTO statewell.rows VALUES (2, 7263302400144580, '4:shopgvdeleted', '', '');
INSERT INTO statewell.rows VALUES (7258118400098614, 7260796800084037, '4:shoph8:vdeleted2', '2 2 7258118400144580 sample:22603', '');
INSERT INTO statewell.rows VALUES (7258118400098614, 7258119000144580, '4:shopw0007258118400098614', '7258118400144580', '[[7258118400098614,2,"deleted","","sample:22603"]]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr*resent', '', '
- ce3312a6e0208b03 CAoQt4Lnh4an8gw=');
INSERT INTO statewell.rows VALUES (7258118400098615, 0, '4:shopvvisits', '1 7258118400146745 ', '5');
INSERT INTO statewell.rows VALUES (7258118400098615, 7260796800084037, '4:shoph7:vvisits1', '1 1 7258118400146745 anonymous', '5');
INSERT INTO statewell.rows VALUES (7258118400098615, 7258119000146745, '4:shopw0007258118400098615', '7258118400146745', '[[7258118400098615,1,"visits","5","anonymous"]]');
INSERT INTO statewell.rows VALUES (1, 0, '4:shopi6:eventse', '', '');
INSERT INTO statewell.rows VALUES (2, 0, '4:shopi6:eventsd', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr*6613df51260fcd5deda3cc4b0000003', '', '
0 6dc5c5cefa081644 CAE=
1 2f737f067c4a6bdf CAE=
2 ebfec4f8aaeacdae CAE=
3 9f501901f6f34ccb CAE=
4 de58458efeda5e5d CAE=
5 ac4166261c839711 
6 0e1ab986d9311d40 
7 9b2a22f47314e27d 
8 de477f08153772dd 
9 7e654a4caef7e5e4 ');
INSERT INTO statewell.rows VALUES (3, 0, '4:shopi6:eventsc', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr*6613df51260fcd5deda3cc4b0000002', '', '
8 8ead38598e7e2732 CLGC54eGp/IM
9 4da0bc650466774a CLOC54eGp/IM
a f7874f001d6611cc 
b 919668f4e4c74c5e CLWC54eGp/IM
c 686f1db6a33e68b1 CAE=
d af07a0a38ad83b93 CAE=
e cb8f7a4c8f61aa0c CAE=
f 725383c95bdedfd2 CAE=');
INSERT INTO statewell.rows VALUES (4, 0, '4:shopi6:eventsb', '', '');
INSERT INTO statewell.rows VALUES (5, 0, '4:shopi6:eventsa', '', '');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopsevents', '', '{"count":5,"floor":2,"walked":2,"max_size":2}');
INSERT INTO statewell.rows VALUES (0, 7258118400155628, '4:shopz7:sevents', '', '');
INSERT INTO statewell.rows VALUES (1, 7258122000158104, '4:shopi6:recenta', '', '');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopsrecent', '', '{"count":1}');
INSERT INTO statewell.rows VALUES (1, 0, '4:shopi7:cleareda', '', '');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopscleared', '', '{"count":1,"floor":1,"cleared":1,"walked":1}');
INSERT INTO statewell.rows VALUES (0, 7258118400163365, '4:shopz8:scleared', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=6613df51260fcd5deda3cc4b00000035', '', 'Ch0KBm9yZGVycxIEc2hvcBoEcG9sbCDAgueHhqfyDBoDCgEwIgQIAUoAKgEw');
INSERT INTO statewell.rows VALUES (7258118400098625, 7260796800084037, '4:shoph7:vorders1', '1 1 7258118400167572 sample:22603', '0');
INSERT INTO statewell.rows VALUES (7258118400098625, 7258119000167572, '4:shopw0007258118400098625', '7258118400167572', '[[7258118400098625,1,"orders","0","sample:22603"]]');
INSERT INTO statewell.rows VALUES (0, 7258118400167572, '4:shopz7:porders', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=6613df51260fcd5deda3cc4b00000036', '', 'EggIAhICAAFKAA==');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=6613df51260fcd5deda3cc4b00000037', '', 'CgkKAggCEAEaATISAA==');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopuorders', '', '[{"token":7258118400098624,"holder":"sample:22603","started_at":7258118400167572,"stepped_at":7258118400173969,"outcome":"done","counts":{"handled":2}}]');
INSERT INTO statewell.rows VALUES (7258118400098627, 7260796800084037, '4:shoph7:vorders2', '2 1 7258118400173969 sample:22603', '2');
INSERT INTO statewell.rows VALUES (2, 0, '4:shopj6:orders51b58b90d408039350365454d63b1c8e', '', '2');
INSERT INTO statewell.rows VALUES (1, 0, '4:shopj6:ordersd9119ff6e116c802550f215b7e511648', '', '1');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopporders', '', '{"count":2,"since":"0","kind":"number"}');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopqorders', '', '{"floor":"0","last_started_at":7258118400167572,"last_success_at":7258118400173969}');
INSERT INTO statewell.rows VALUES (7258118400098627, 0, '4:shopvorders', '2 7258118400173969 number', '2');
INSERT INTO statewell.rows VALUES (7258118400098627, 7258119000173969, '4:shopw0007258118400098627', '7258118400173969', '[[7258118400098627,1,"orders","2","sample:22603"]]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=6613df51260fcd5deda3cc4b00000038', '', 'CMSC54eGp/IM');
INSERT INTO statewell.rows VALUES (0, 7258122000178561, '4:shopc8:paymentsdone', 'f1', '{"receipt":7}');
INSERT INTO statewell.rows VALUES (7258118400098630, 7258122000181545, '4:shopc8:paymentsrunning', '', 'worker');
INSERT INTO statewell.rows VALUES (7258118400098631, 7258122000184301, '4:shopl:nightly', '', 'worker');
INSERT INTO statewell.rows VALUES (7258118400098633, 7260796800084037, '4:shoph15:yextraction:crm1', '1 1 7258118400186695 anonymous', '{"lastSyncStarted":"","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400098634, 7260796800084037, '4:shoph15:yextraction:crm2', '2 1 7258118400188666 anonymous', '{"page":3,"lastSyncStarted":"2200-01-01T00:00:00.186Z","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400098634, 0, '4:shopyextraction:crm', '{"changes":2,"created_at":7258118400186695,"last_event":"DATA_EXTRACTION_PROGRESS","last_event_at":7258118400188666,"next_event":"CONTINUE_EXTRACTING_DATA","keys_reset":true}', '{"page":3,"lastSyncStarted":"2200-01-01T00:00:00.186Z","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400098635, 7258122000191193, '4:shoplextraction:erp', '{"event": "START_EXTRACTING_DATA", "extract_from": "", "extract_to": "", "steps": {"lastSyncStarted": "\"2200-01-01T00:00:00.191Z\""}, "keys_reset": true}', 'worker');
INSERT INTO statewell.rows VALUES (7258118400098636, 0, '4:shopyextraction:erp', '{"changes":1,"created_at":7258118400191193}', '{"lastSyncStarted":"","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (1, 0, '4:jobsj6:orders5e35d6f61468020381f07d85ca24dc5a', '99ee73bf4738fdf2d003dca691061255', '"2025-03-01T10:00:00Z"');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b00000047', '', 'Cg8KBBACIAEhAAAAAAAAAAA=');
INSERT INTO statewell.rows VALUES (7258118400098636, 7260796800084037, '4:shoph15:yextraction:erp1', '1 1 7258118400191193 anonymous', '{"lastSyncStarted":"","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b0000003a', '', 'CgkiT1BTLTk5OSIQsYLnh4an8gwYAQ==');
INSERT INTO statewell.rows VALUES (7258118400098609, 0, '4:jobsvticket', '1 7258118400197883 natural', '"OPS-999"');
INSERT INTO statewell.rows VALUES (7258118400098609, 7260796800084037, '4:jobsh7:vticket1', '1 1 7258118400197883 sample:22603', '"OPS-999"');
INSERT INTO statewell.rows VALUES (7258118400098609, 7258119000197883, '4:jobsw0007258118400098609', '7258118400197883', '[[7258118400098609,1,"ticket","\"OPS-999\"","sample:22603"]]');
INSERT INTO statewell.rows VALUES (7258118400098608, 0, '4:jobsx', 'origin', '');
INSERT INTO statewell.rows VALUES (1, 0, '4:jobsi6:eventséééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé...75628d88c411e2c7a3e1cbb3f0eb5498e51455875142fedd62677987cdecf107', '', '');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobssevents', '', '{"count":1}');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsporders', '', '{"count":10,"since":"\"2025-01-01\"","kind":"instant","by_lead":true}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b0000003c', '', 'Ch0KBm9yZGVycxIEam9icxoEcG9sbCCzgueHhqfyDBoOCgwiMjAyNS0wMS0wMSIiBAgBSgAqDCIyMDI1LTAxLTAxIg==');
INSERT INTO statewell.rows VALUES (7258118400098612, 0, '4:jobsvorders', '1 7258118400205797 instant', '"2025-01-01"');
INSERT INTO statewell.rows VALUES (7258118400098612, 7260796800084037, '4:jobsh7:vorders1', '1 1 7258118400205797 sample:22603', '"2025-01-01"');
INSERT INTO statewell.rows VALUES (7258118400098612, 7258119000205797, '4:jobsw0007258118400098612', '7258118400205797', '[[7258118400098612,1,"orders","\"2025-01-01\"","sample:22603"]]');
INSERT INTO statewell.rows VALUES (0, 7258118400205797, '4:jobsz7:porders', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b0000003d', '', 'ChIIAhIKAAECAwQFBgcICTABSgA=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsqorders', '', '{"new_option":"this fingerprint=","floor":"\"2025-01-01\"","waits_until":7258118400217153,"behind":true,"last_started_at":7258118400205797,"last_success_at":7258118400217153}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr*6613df51260fcd5deda3cc4b0000003', '', '
a 8e1c50b393df6e23 
b b300ab3cf67e283b CAE=
c 3893ac9783408de8 
d a6ce31642d7deaa5 
e 6ebace35a9f476dc 
f 0e136bd84a33a578 ');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b0000003e', '', 'CgYIA0oCCAo=');
INSERT INTO statewell.rows VALUES (8, 0, '4:jobsj6:orders31cd5447ae75a6bca3540acb7150946f', 'd39f0f5dc88f85831da766da6602e5b7', '"2025-03-01T10:07:00Z"');
INSERT INTO statewell.rows VALUES (7, 0, '4:jobsj6:orders400fbf006e94f2532ac598cab376d09c', '30964b31129e8bb929a92c1968e6ecc3', '"2025-03-01T10:06:00Z"');
INSERT INTO statewell.rows VALUES (3, 0, '4:jobsj6:orders480fb511b2605a3550b6e8b0a04c6deb', '7e8f129757fbfad1c19d8cc1a73b4500', '"2025-03-01T10:02:00Z"');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsoorders', '', '{"scan":{"shape":"(''poll'', '''', '''', '''', '''', False)","began_at":7258118400205797,"version":7258118400098612,"resume":"10","kind":"instant","since":"\"2025-01-01\"","resume_since":"\"2025-01-01\"","greatest":"\"2025-03-01T10:09:00Z\"","recorded":10}}');
INSERT INTO statewell.rows VALUES (2, 0, '4:jobsj6:ordersa62f385bca8a49f97572ce1f28c4b4c4', '9011762bedaf1c5fb81787694a4fda23', '"2025-03-01T10:01:00Z"');
INSERT INTO statewell.rows VALUES (5, 0, '4:jobsj6:ordersad5dd895fb938dbf5745aae3c540d101', '784d19d8f966886cbda9374fd7f881a8', '"2025-03-01T10:04:00Z"');
INSERT INTO statewell.rows VALUES (6, 0, '4:jobsj6:ordersc8a52b2cef7e2587af4015219378e2ab', 'e5c496066923f8b207063b0917335603', '"2025-03-01T10:05:00Z"');
INSERT INTO statewell.rows VALUES (10, 0, '4:jobsj6:orderscc0536fb49076c793a417e91a26dd26e', 'da4cd9d1c97cabc0c7d972d50f3042a9', '"2025-03-01T10:09:00Z"');
INSERT INTO statewell.rows VALUES (4, 0, '4:jobsj6:ordersd99b3bf410ae03ce7f44cc618cd25ccd', 'a0b5b8509b01cf3773706aa0bfacd26b', '"2025-03-01T10:03:00Z"');
INSERT INTO statewell.rows VALUES (9, 0, '4:jobsj6:ordersef6663eb790176b16300a9987895e27e', '069c0a5430220dfa11a82d11b6f65b31', '"2025-03-01T10:08:00Z"');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b0000003f', '', 'ChsKAggKGgwiMjAyNS0wMS0wMSIhAAAAAAAAAAA=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsuorders', '', '[{"token":7258118400098611,"holder":"sample:22603","started_at":7258118400205797,"stepped_at":7258118400217153,"outcome":"unfinished","counts":{"handled":10}}]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b00000040', '', 'ChwKBWZpbGVzEgRqb2JzGgRwb2xsILiC54eGp/IMGgAiBAgBSgA=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobskfiles', '', '{"count":3}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b00000041', '', 'Eh4IAhIDAAECIgVhZGRlZCIFYWRkZWQiBWFkZGVkSgA=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsqfiles', '', '{"call":"diff","new_option":"diff","scanned":true,"known":3,"waits_until":7258118400254543,"behind":true,"last_started_at":7258118400241009,"last_success_at":7258118400254543,"failed":1}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b00000045', '', 'CgYIAkoCIAE=');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsf5:files8ae89b6bb7628ee95daee1d50c16ce05', '', '{"key":"8ae89b6bb7628ee95daee1d50c16ce05","number":7258118400098618,"fingerprint":"2e85c584523161d45710ece8d438385f","kind":"added","attempts":2,"error":"ZeroDivisionError: division by zero","size":10}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b00000042', '', 'EhIIAxIBAiIFYWRkZWRKBAgBIAE=');
INSERT INTO statewell.rows VALUES (2, 0, '4:jobsd5:files8ae89b6bb7628ee95daee1d50c16ce05', '2e85c584523161d45710ece8d438385f  0', '["b",2]');
INSERT INTO statewell.rows VALUES (1, 0, '4:jobsd5:filesb1ada549dc838a474dbd9606a1397aa0', 'dbea35bc7f21752194bf49390c6f6a35  0', '["a",1]');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobse5:files8ae89b6bb7628ee95daee1d50c16ce05', '["b",2]', '"b"');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsufiles', '', '[{"token":7258118400098620,"holder":"sample:22603","started_at":7258118400241009,"stepped_at":7258118400254543,"outcome":"unfinished","counts":{"repeats":2,"failed":1}},{"token":7258118400098616,"holder":"sample:22603","started_at":7258118400221600,"stepped_at":7258118400237001,"outcome":"done","counts":{"handled":2,"failed":1}}]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b00000043', '', 'CggKBAgCIAEQARIA');
INSERT INTO statewell.rows VALUES (3, 0, '4:jobsd5:files88ed8b427396285584f81fe08d4d3eb7', 'b2b72e9a1d5e40f6bbab23fba07adf70  0', '["c",3]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b00000044', '', 'ChwKBWZpbGVzEgRqb2JzGgRwb2xsILyC54eGp/IMGgAiHQgBGg4KB1siYiIsMl0SAyJiIiIFYWRkZWQwAUoA');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr*6613df51260fcd5deda3cc4b0000004', '', '
0 2555aa95b7fa4d94 
1 72abe3fbb5c1f562 
2 f2c076646dc801d3 
3 e6b0ca4c0d19d900 
4 543f224e7bcc9fd6 
5 403c5ee5e12eb7e1 
6 96c57ffcd1999e57 
7 55279d3845aa9fdd 
8 ea64665eba3c8e11 
9 554a749b16a3e9a5 
a 1f0792e383a718a8 
b 19cb99021ec11803 ');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsm5:files0', '', 'Bg==');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b00000046', '', 'CggIA0oEEAIgAQ==');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsofiles', '', '{"scan":{"shape":"(''diff'', '''', '''', '''', '''', False)","began_at":7258118400241009,"resume":"\"more\"","known_before":3,"met":2}}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b00000048', '', 'ChsKBG1haWwSBGpvYnMaBHBvbGwgwILnh4an8gwaACIECAFKAA==');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b00000049', '', 'CgQIAkoA');
INSERT INTO statewell.rows VALUES (7258118400098625, 0, '4:jobsvmail', '1 7258118400261257 ', '"Zx9"');
INSERT INTO statewell.rows VALUES (7258118400098625, 7260796800084037, '4:jobsh5:vmail1', '1 1 7258118400261257 sample:22603', '"Zx9"');
INSERT INTO statewell.rows VALUES (7258118400098625, 7258119000261257, '4:jobsw0007258118400098625', '7258118400261257', '[[7258118400098625,1,"mail","\"Zx9\"","sample:22603"]]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:jobsr=6613df51260fcd5deda3cc4b0000004a', '', 'CgsKABABGgUiWng5IhIA');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsumail', '', '[{"token":7258118400098624,"holder":"sample:22603","started_at":7258118400258281,"stepped_at":7258118400263823,"outcome":"done","counts":{}}]');
INSERT INTO statewell.rows VALUES (0, 0, '4:jobsqmail', '', '{"call":"follow","every":3600000000,"new_option":"follow","paused":true,"last_started_at":7258118400258281,"last_success_at":7258118400263823}');
ALTER TABLE ONLY statewell.format
    ADD CONSTRAINT format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY statewell.namespaces
    ADD CONSTRAINT namespaces_pkey PRIMARY KEY (name);
ALTER TABLE ONLY statewell.rows
    ADD CONSTRAINT rows_pkey PRIMARY KEY (key);
CREATE INDEX rows_by_expiry ON statewell.rows USING btree (expires_at) WHERE (expires_at > 0);
