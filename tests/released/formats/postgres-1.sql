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
INSERT INTO statewell.format VALUES (1, '2026-12-25 06:41:53.126037+00');
INSERT INTO statewell.namespaces VALUES ('', 7258118400131145);
INSERT INTO statewell.namespaces VALUES ('purged', 7258118400131147);
INSERT INTO statewell.namespaces VALUES ('shop', 7258118400131175);
INSERT INTO statewell.rows VALUES (7258118400131145, 0, '0:x', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '6:purgedr=0e906b26ea3459a9ece6a1d700000018', '', 'CAMQAQ==');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '6:purgedr*0e906b26ea3459a9ece6a1d70000001', '', '
7 a7440c04f780169d CMqA6YeGp/IM
8 84d9756c363df011 ');
INSERT INTO statewell.rows VALUES (7258118400131147, 0, '6:purgedx', '', '');
INSERT INTO statewell.rows VALUES (7258118400131146, 7260796800084037, '4:shoph7:vconfig1', '1 1 7258118400155450 sample:26003', '"first"');
INSERT INTO statewell.rows VALUES (7258118400131146, 7258119000155450, '4:shopw0007258118400131146', '7258118400155450', '[[7258118400131146,1,"config","\"first\"","sample:26003"]]');
INSERT INTO statewell.rows VALUES (7258118400131145, 0, '4:shopx', 'origin', '');
INSERT INTO statewell.rows VALUES (7258118400131147, 7260796800084037, '4:shoph7:vconfig2', '2 1 7258118400159802 anonymous', '{ "name": "Zoë 😀", "id": 18446744073709551617, "rate": 1.10 }');
INSERT INTO statewell.rows VALUES (7258118400131147, 0, '4:shopvconfig', '2 7258118400159802 ', '{ "name": "Zoë 😀", "id": 18446744073709551617, "rate": 1.10 }');
INSERT INTO statewell.rows VALUES (7258118400131147, 7258119000159802, '4:shopw0007258118400131147', '7258118400159802', '[[7258118400131147,1,"config","{ \"name\": \"Zoë 😀\", \"id\": 18446744073709551617, \"rate\": 1.10 }","anonymous"]]');
INSERT INTO statewell.rows VALUES (7258118400131148, 7258122000162429, '4:shopvsession', '1 7258118400162429 ', 'null');
INSERT INTO statewell.rows VALUES (7258118400131148, 7260796800084037, '4:shoph8:vsession1', '1 1 7258118400162429 sample:26003', 'null');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=0e906b26ea3459a9ece6a1d70000002a', '', 'CgEyEN2A6YeGp/IMGAE=');
INSERT INTO statewell.rows VALUES (7258118400131148, 7258119000162429, '4:shopw0007258118400131148', '7258118400162429', '[[7258118400131148,1,"session","null","sample:26003"]]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=0e906b26ea3459a9ece6a1d70000001b', '', 'CgQiMTAiEM2A6YeGp/IMGAE=');
INSERT INTO statewell.rows VALUES (7258118400131149, 0, '4:shopvpage', '1 7258118400164822 any-text', '"10"');
INSERT INTO statewell.rows VALUES (7258118400131149, 7260796800084037, '4:shoph5:vpage1', '1 1 7258118400164822 sample:26003', '"10"');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopscleared', '', '{"count":1,"floor":1,"cleared":1,"walked":1}');
INSERT INTO statewell.rows VALUES (7258118400131149, 7258119000164822, '4:shopw0007258118400131149', '7258118400164822', '[[7258118400131149,1,"page","\"10\"","sample:26003"]]');
INSERT INTO statewell.rows VALUES (7258118400131150, 7260796800084037, '4:shoph8:vdeleted1', '1 1 7258118400167240 sample:26003', '1');
INSERT INTO statewell.rows VALUES (0, 7258118400191251, '4:shopz8:scleared', '', '');
INSERT INTO statewell.rows VALUES (7258118400131150, 7258119000167240, '4:shopw0007258118400131150', '7258118400167240', '[[7258118400131150,1,"deleted","1","sample:26003"]]');
INSERT INTO statewell.rows VALUES (2, 7263302400169531, '4:shopgvdeleted', '', '');
INSERT INTO statewell.rows VALUES (7258118400131151, 7260796800084037, '4:shoph8:vdeleted2', '2 2 7258118400169531 sample:26003', '');
INSERT INTO statewell.rows VALUES (7258118400131151, 7258119000169531, '4:shopw0007258118400131151', '7258118400169531', '[[7258118400131151,2,"deleted","","sample:26003"]]');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr*resent', '', '
- ce3312a6e0208b03 CAoQ0IDph4an8gw=');
INSERT INTO statewell.rows VALUES (7258118400131152, 0, '4:shopvvisits', '1 7258118400172351 ', '5');
INSERT INTO statewell.rows VALUES (7258118400131152, 7260796800084037, '4:shoph7:vvisits1', '1 1 7258118400172351 anonymous', '5');
INSERT INTO statewell.rows VALUES (7258118400131152, 7258119000172351, '4:shopw0007258118400131152', '7258118400172351', '[[7258118400131152,1,"visits","5","anonymous"]]');
INSERT INTO statewell.rows VALUES (1, 0, '4:shopi6:eventse', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=0e906b26ea3459a9ece6a1d700000026', '', 'Ch0KBm9yZGVycxIEc2hvcBoEcG9sbCDZgOmHhqfyDA==');
INSERT INTO statewell.rows VALUES (2, 0, '4:shopi6:eventsd', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr*0e906b26ea3459a9ece6a1d70000001', '', '
9 747634753a1cf245 CMqA6YeGp/IM
a 648b0ebcbf60abb6 CMyA6YeGp/IM
b 55ef2cb537a4f965 
c da67ba92db51cf09 CM6A6YeGp/IM
d d78b9eb514e0dbf2 CAE=
e 3929d4d35ec0d931 CAE=
f 2505c9ebc39efa4e CAE=');
INSERT INTO statewell.rows VALUES (7258118400131165, 7260796800084037, '4:shoph7:vorders2', '2 1 7258118400207044 sample:26003', '2');
INSERT INTO statewell.rows VALUES (3, 0, '4:shopi6:eventsc', '', '');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=0e906b26ea3459a9ece6a1d700000027', '', 'CgEwEgZudW1iZXIaCwiAsviEGxCI9PBd');
INSERT INTO statewell.rows VALUES (4, 0, '4:shopi6:eventsb', '', '');
INSERT INTO statewell.rows VALUES (7258118400131162, 7260796800084037, '4:shoph7:vorders1', '1 1 7258118400196885 sample:26003', '0');
INSERT INTO statewell.rows VALUES (5, 0, '4:shopi6:eventsa', '', '');
INSERT INTO statewell.rows VALUES (0, 7258122000216257, '4:shopc8:paymentsdone', 'f1', '{"receipt":7}');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopsevents', '', '{"count":5,"floor":2,"walked":2,"max_size":2}');
INSERT INTO statewell.rows VALUES (0, 7258118400184099, '4:shopz7:sevents', '', '');
INSERT INTO statewell.rows VALUES (1, 7258122000186265, '4:shopi6:recenta', '', '');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopsrecent', '', '{"count":1}');
INSERT INTO statewell.rows VALUES (7258118400131162, 7258119000196885, '4:shopw0007258118400131162', '7258118400196885', '[[7258118400131162,1,"orders","0","sample:26003"]]');
INSERT INTO statewell.rows VALUES (1, 0, '4:shopi7:cleareda', '', '');
INSERT INTO statewell.rows VALUES (7258118400131165, 0, '4:shopvorders', '2 7258118400207044 number', '2');
INSERT INTO statewell.rows VALUES (7258118400131165, 7258119000207044, '4:shopw0007258118400131165', '7258118400207044', '[[7258118400131165,1,"orders","2","sample:26003"]]');
INSERT INTO statewell.rows VALUES (0, 7258118400199636, '4:shopz7:porders', '', '');
INSERT INTO statewell.rows VALUES (2, 0, '4:shopj6:orders51b58b90d408039350365454d63b1c8e', '', '2');
INSERT INTO statewell.rows VALUES (1, 0, '4:shopj6:ordersd9119ff6e116c802550f215b7e511648', '', '1');
INSERT INTO statewell.rows VALUES (0, 0, '4:shopporders', '', '{"count":2,"since":"0","kind":"number"}');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr*0e906b26ea3459a9ece6a1d70000002', '', '
0 eebc6007fc40e9bc CAE=
1 dbe7db73d14eb84c CAE=
2 7f52fc6029136bf4 CAE=
3 7251463bc5f94265 CAE=
4 8f44f62df15b270c CAE=
5 a6d7f74204617e89 CAE=
6 161561ea77021e6e 
7 5d7a3e90d78b6a52 
8 833d062c10aa235c 
9 30368a84b70489e5 
a d0bc231941862e70 
b 1b5249ab3ccb6131 CAE=
c c593fdeaa8dded54 
d 436d39037f482877 ');
INSERT INTO statewell.rows VALUES (7258118400131169, 7258122000218869, '4:shopc8:paymentsrunning', '', 'worker');
INSERT INTO statewell.rows VALUES (0, 7258119002905932, '4:shopr=0e906b26ea3459a9ece6a1d70000002c', '', 'CN+A6YeGp/IM');
INSERT INTO statewell.rows VALUES (7258118400131170, 7258122000221240, '4:shopl:nightly', '', 'worker');
INSERT INTO statewell.rows VALUES (7258118400131172, 7260796800084037, '4:shoph15:yextraction:crm1', '1 1 7258118400223805 anonymous', '{"lastSyncStarted":"","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400131173, 7260796800084037, '4:shoph15:yextraction:crm2', '2 1 7258118400227298 anonymous', '{"page":3,"lastSyncStarted":"2200-01-01T00:00:00.223Z","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400131173, 0, '4:shopyextraction:crm', '{"changes":2,"created_at":7258118400223805,"last_event":"DATA_EXTRACTION_PROGRESS","last_event_at":7258118400227298,"next_event":"CONTINUE_EXTRACTING_DATA","keys_reset":true}', '{"page":3,"lastSyncStarted":"2200-01-01T00:00:00.223Z","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400131174, 7258122000230668, '4:shoplextraction:erp', '{"event": "START_EXTRACTING_DATA", "extract_from": "", "extract_to": "", "steps": {"lastSyncStarted": "\"2200-01-01T00:00:00.230Z\""}, "keys_reset": true}', 'worker');
INSERT INTO statewell.rows VALUES (7258118400131175, 0, '4:shopyextraction:erp', '{"changes":1,"created_at":7258118400230668}', '{"lastSyncStarted":"","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
INSERT INTO statewell.rows VALUES (7258118400131175, 7260796800084037, '4:shoph15:yextraction:erp1', '1 1 7258118400230668 anonymous', '{"lastSyncStarted":"","lastSuccessfulSyncStarted":"","pendingWorkersOldest":"","pendingWorkersNewest":"","workersOldest":"","workersNewest":"","snapInVersionId":"","toDevRev":{"attachmentsMetadata":{"artifactIds":[],"lastProcessed":0,"lastProcessedAttachmentsIdsList":[]}}}');
ALTER TABLE ONLY statewell.format
    ADD CONSTRAINT format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY statewell.namespaces
    ADD CONSTRAINT namespaces_pkey PRIMARY KEY (name);
ALTER TABLE ONLY statewell.rows
    ADD CONSTRAINT rows_pkey PRIMARY KEY (key);
CREATE INDEX rows_by_expiry ON statewell.rows USING btree (expires_at) WHERE (expires_at > 0);
