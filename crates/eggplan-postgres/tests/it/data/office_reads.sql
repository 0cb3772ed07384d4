-- Locks
SELECT * FROM people WHERE id = $1 LIMIT $2 FOR UPDATE -- (1, 1)
SELECT id FROM people ORDER BY id FOR NO KEY UPDATE NOWAIT
SELECT 1 FROM ONLY teams x WHERE id = 1 FOR KEY SHARE OF x
SELECT id FROM people ORDER BY id OFFSET 1 ROWS FETCH FIRST 2 ROWS ONLY FOR SHARE
SELECT id FROM people ORDER BY id FOR UPDATE LIMIT 1
SELECT p.id, t.name FROM people p JOIN teams t ON t.id = p.team FOR UPDATE
SELECT p.id FROM people p LEFT JOIN teams t ON t.id = p.team FOR UPDATE OF p SKIP LOCKED
SELECT p.id FROM people p, teams t, jobs j WHERE t.id = p.team AND j.owner = p.id FOR UPDATE OF p, j FOR SHARE OF t NOWAIT
SELECT * FROM people WHERE id IN (SELECT who FROM log) AND NOT EXISTS (SELECT FROM jobs WHERE owner = people.id) FOR UPDATE
SELECT id, (SELECT count(*) FROM jobs WHERE owner = people.id) FROM people FOR UPDATE
SELECT count(*) FROM (SELECT 1 FROM jobs WHERE state = 'waiting' FOR UPDATE SKIP LOCKED) x
SELECT * FROM (SELECT * FROM people WHERE active ORDER BY id LIMIT 2) p JOIN teams t ON t.id = p.team FOR UPDATE OF t
SELECT * FROM (SELECT id, pay + 1 AS more FROM people WHERE active) p WHERE more > 5 FOR UPDATE
SELECT * FROM staff WHERE team = 1 FOR UPDATE
SELECT * FROM events WHERE id = 1 FOR UPDATE
SELECT 1 FOR UPDATE
SELECT EXISTS (SELECT 1 FROM teams WHERE id = $1 FOR UPDATE) -- (1)
SELECT q, j.id FROM unnest($1::text[]) q, LATERAL (SELECT id FROM jobs WHERE queue = q ORDER BY priority, id LIMIT 1 FOR UPDATE SKIP LOCKED) j -- ('{main,mail,none}')
WITH few AS (SELECT id FROM teams WHERE size > 0) SELECT p.id FROM people p JOIN few ON few.id = p.team ORDER BY p.id LIMIT 2 FOR UPDATE
SELECT id FROM jobs WHERE pg_try_advisory_xact_lock(id) AND state = 'waiting' ORDER BY priority DESC NULLS LAST, due + interval '1 day' LIMIT 1 FOR UPDATE
UPDATE jobs SET state = 'running', tries = tries + 1 WHERE id = (SELECT id FROM jobs WHERE state = 'waiting' AND due <= now() ORDER BY priority, id FOR UPDATE SKIP LOCKED LIMIT 1) RETURNING *
UPDATE jobs SET state = 'running' WHERE id IN (SELECT id FROM jobs WHERE queue = $1 AND state = 'waiting' ORDER BY id LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED) RETURNING id -- ('main', 1)
WITH next AS (SELECT * FROM jobs WHERE state = 'waiting' ORDER BY priority, id LIMIT $1::integer FOR UPDATE SKIP LOCKED) UPDATE jobs SET state = 'running', tries = jobs.tries + 1 FROM next WHERE jobs.id = next.id RETURNING jobs.* -- (2)
WITH next AS MATERIALIZED (SELECT id FROM jobs ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED) DELETE FROM jobs USING next WHERE jobs.id = next.id RETURNING jobs.id
WITH held AS (SELECT id FROM jobs WHERE id = $1 FOR UPDATE), gone AS (DELETE FROM jobs USING held WHERE jobs.id = held.id AND state <> 'running' RETURNING jobs.*) SELECT * FROM jobs WHERE id = $1 AND id NOT IN (SELECT id FROM gone) UNION SELECT * FROM gone -- (4)
UPDATE teams t SET size = 0 FROM (SELECT id, size FROM teams WHERE id = 1 FOR UPDATE) old WHERE old.id = t.id RETURNING old.size
DELETE FROM log WHERE ctid IN (SELECT ctid FROM log ORDER BY who LIMIT 3 FOR UPDATE SKIP LOCKED)
INSERT INTO log (who) SELECT id FROM people WHERE active FOR SHARE

-- Functions in FROM
SELECT * FROM generate_series(1, 3)
SELECT g, g.g FROM generate_series(10, 1, -4) g
SELECT n FROM generate_series(0, $1) AS s(n) WHERE n % 2 = 0 ORDER BY n DESC -- (5)
SELECT * FROM generate_series(1, 5, 0) -- fails
SELECT * FROM generate_series(1, NULL)
SELECT * FROM pg_catalog.generate_series(1.5, 3), generate_series(1, 2::bigint) b
SELECT d::date, count(p.id) FROM generate_series(date '2024-01-01', date '2024-01-04', interval '1 day') d LEFT JOIN people p ON p.made::date = d::date GROUP BY d ORDER BY d
SELECT * FROM generate_series($1::timestamp, $2, $3) -- ('2024-01-01', '2024-01-02', '12 hours')
SELECT * FROM generate_series((SELECT min(id) FROM jobs), (SELECT max(id) + 1 FROM jobs)) n WHERE n NOT IN (SELECT id FROM people)
SELECT t.id, n FROM teams t, generate_series(1, t.size) n
SELECT t.id, n FROM teams t LEFT JOIN LATERAL generate_series(1, t.size) n ON n > 1
SELECT id, tag, place FROM people LEFT JOIN unnest(tags) WITH ORDINALITY AS u(tag, place) ON true
SELECT * FROM unnest(ARRAY[3, 1]) WITH ORDINALITY
SELECT * FROM unnest(ARRAY[1, 2], ARRAY['a']) AS u(a, b)
SELECT p.id FROM unnest($1::bigint[]) WITH ORDINALITY u(id, n) JOIN people p USING (id) ORDER BY n -- ('{3,1,3}')
SELECT * FROM unnest($1::place[]) p WHERE p.zip > 0 -- ('{"(a,1)"}')
SELECT tag, count(*) FROM people, unnest(tags) tag GROUP BY tag
SELECT id FROM people WHERE EXISTS (SELECT 1 FROM unnest(tags) t WHERE t LIKE $1) -- ('b%')
SELECT id, (SELECT count(*) FROM unnest(tags)), (SELECT string_agg(t, ',' ORDER BY n DESC) FROM unnest(tags) WITH ORDINALITY u(t, n)) FROM people
SELECT id, ARRAY(SELECT upper(t) FROM unnest(tags) t) FROM people
SELECT id, e, e.value, e ->> 0 FROM people, jsonb_array_elements(data -> 'to') e
SELECT id, e::int + 1 FROM people CROSS JOIN LATERAL jsonb_array_elements_text(data -> 'to') AS x(e)
SELECT id, key, value, e FROM people, jsonb_each(data) e
SELECT id, k FROM people, jsonb_object_keys(data) k
SELECT id, v FROM people, jsonb_each(data) e, jsonb_array_elements(CASE jsonb_typeof(e.value) WHEN 'array' THEN e.value ELSE '[]' END) v
SELECT id, v FROM people, jsonb_path_query(data, '$.to[*] ? (@ > 1)') v
SELECT id, r.* FROM people, jsonb_to_record(data) AS r(n int, "to" int[], missing varchar(3))
SELECT * FROM json_populate_record(NULL::place, '{"zip": 3}')
SELECT * FROM loose() AS (a int, b text)
SELECT * FROM ROWS FROM (generate_series(1, 3), loose() AS (a int, b text), evens(4)) WITH ORDINALITY AS r(x, y)
SELECT w FROM people, regexp_split_to_table(mail, '@') w
SELECT m[1] FROM people, regexp_matches(mail, '(\w)', 'g') m
SELECT * FROM string_to_table('a,b', ',') s, lower('A') l, now() n
SELECT id, tags[i] FROM people, generate_subscripts(tags, 1) i
SELECT id FROM people, plainto_tsquery('simple', $1) q WHERE to_tsvector('simple', "Name") @@ q -- ('ann')
SELECT * FROM members(1)
SELECT t.name, m.mail FROM teams t JOIN members(t.id) m ON m.active
SELECT * FROM bounds(x => 5) WHERE below > 0
SELECT * FROM halves(2, 1, 1), bounds(3), evens($1) -- (4)
SELECT h FROM halves(2) h
SELECT t.id FROM teams t LEFT JOIN notes(t.id) n ON true
SELECT count(*) FROM note(1)

-- Functions in the select list
SELECT generate_series(1, 3)
SELECT generate_series(1, 3), generate_series(1, 2) * 2
SELECT id, unnest(tags) FROM people ORDER BY 2, 1 LIMIT 4
SELECT DISTINCT unnest(tags) AS tag FROM people ORDER BY tag
SELECT unnest(tags) AS tag, count(*) FROM people GROUP BY 1
SELECT unnest(tags), count(*) FROM people GROUP BY unnest(tags)
SELECT team, unnest(array_agg(id ORDER BY id)) FROM people GROUP BY team
SELECT id, count(*) OVER (), unnest(tags) FROM people
SELECT generate_series(1, generate_series(1, 3))
SELECT id, jsonb_array_elements(data -> 'to') ->> 0, jsonb_object_keys(data) FROM people
SELECT id, (jsonb_each(data)).* FROM people
SELECT id, (jsonb_each_text(data)).key, jsonb_each(data) FROM people
SELECT id, evens(id::int), halves(2) FROM people
SELECT (members(1)).mail
SELECT (bounds(id)).* FROM teams
SELECT (t).*, (jsonb_populate_record(NULL::log, '{"n": 1}')).*, ('(a,1)'::place).* FROM teams t
SELECT count(*) FROM (SELECT id, note(id) FROM teams) t JOIN people p ON p.team = t.id
SELECT 1 FROM (SELECT note(id) + 1 FROM teams UNION ALL SELECT note(7)) t
SELECT EXISTS (SELECT note(id) FROM teams)
SELECT * FROM unnest(ARRAY[1.5, 2]) a, unnest(string_to_array('a b', ' ')) b
SELECT count(*) FROM (SELECT unnest(tags) FROM people) x
SELECT * FROM people WHERE id IN (SELECT unnest($1::bigint[])) -- ('{1,1,3}')
SELECT id FROM people WHERE EXISTS (SELECT unnest(tags))
SELECT id FROM people WHERE 'b' = ANY (SELECT unnest(tags))
SELECT generate_series(date_trunc('day', min(made)), max(made), '1 day')::date AS day FROM people
SELECT nextval('jobs_id_seq') FROM generate_series(1, 3)
SELECT nextval('jobs_id_seq'), generate_series(1, 3)

-- The rest of FROM
SELECT * FROM ONLY things
SELECT tableoid::regclass, * FROM things
SELECT id, ctid, xmin::text <> '' FROM teams WHERE ctid = '(0,1)'
SELECT count(*) FROM people TABLESAMPLE BERNOULLI (50) REPEATABLE (1)
SELECT p.id FROM people p TABLESAMPLE SYSTEM (100) JOIN teams t ON t.id = p.team
SELECT j.* FROM (teams t JOIN log l ON l.who = t.id) AS j

-- System catalogs
SELECT tablename FROM pg_tables WHERE schemaname = ANY (current_schemas(false))
SELECT c.relname, CASE WHEN c.relispartition THEN 'p' WHEN c.relkind IN ('m', 'v') THEN 'v' ELSE 't' END, obj_description(c.oid, 'pg_class') FROM pg_catalog.pg_class c LEFT JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('f', 'm', 'p', 'r', 'v') AND n.nspname NOT IN ('pg_catalog', 'pg_toast') AND pg_catalog.pg_table_is_visible(c.oid)
SELECT a.attname, format_type(a.atttypid, a.atttypmod), pg_get_expr(d.adbin, d.adrelid), a.attnotnull, c.collname, col_description(a.attrelid, a.attnum), attidentity FROM pg_attribute a LEFT JOIN pg_attrdef d ON a.attrelid = d.adrelid AND a.attnum = d.adnum LEFT JOIN pg_type t ON a.atttypid = t.oid LEFT JOIN pg_collation c ON a.attcollation = c.oid AND a.attcollation <> t.typcollation WHERE a.attrelid = '"people"'::regclass AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
SELECT a.attname FROM (SELECT indrelid, indkey, generate_subscripts(indkey, 1) idx FROM pg_index WHERE indrelid = 'counters'::regclass AND indisprimary) i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[i.idx] ORDER BY i.idx
SELECT DISTINCT i.relname, d.indisunique, d.indkey::text, pg_get_indexdef(d.indexrelid) FROM pg_class t JOIN pg_index d ON t.oid = d.indrelid JOIN pg_class i ON d.indexrelid = i.oid WHERE i.relkind IN ('i', 'I') AND d.indisprimary = 'f' AND t.relname = $1 ORDER BY i.relname -- ('jobs')
SELECT c.conname, array(SELECT attname FROM unnest(c.conkey) WITH ORDINALITY cols(colid, place) JOIN pg_attribute a ON cols.colid = a.attnum WHERE a.attrelid = c.conrelid ORDER BY cols.place), c.contype, c.confrelid::regclass::text FROM pg_constraint c JOIN pg_class cl ON c.conrelid = cl.oid WHERE cl.relname = 'people'
SELECT a.attname FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = ANY (i.indkey) WHERE i.indrelid = $1::regclass -- ('teams')
SELECT t.typname, array_agg(e.enumlabel ORDER BY e.enumsortorder) FROM pg_type t JOIN pg_enum e ON e.enumtypid = t.oid GROUP BY 1
SELECT t.oid, t.typname, t.typdelim, t.typinput, r.rngsubtype FROM pg_type t LEFT JOIN pg_range r ON oid = rngtypid WHERE t.typname IN ('int4', 'daterange') OR t.oid = 25
SELECT column_name, data_type, is_nullable = 'YES', character_maximum_length + 1 FROM information_schema.columns WHERE table_schema = current_schema() AND table_name = $1 ORDER BY ordinal_position -- ('teams')
SELECT EXISTS (SELECT FROM information_schema.tables WHERE table_name = 'jobs' AND table_type = 'BASE TABLE' AND table_catalog = current_database())
SELECT k.column_name FROM information_schema.table_constraints c JOIN information_schema.key_column_usage k USING (constraint_schema, constraint_name) WHERE c.table_name = 'counters'
SELECT reltuples::bigint, pg_size_pretty(pg_relation_size(oid)) IS NULL FROM pg_class WHERE oid = to_regclass('other.shelf')
SELECT count(*) > 0 FROM pg_stat_activity a LEFT JOIN pg_locks l ON l.pid = a.pid AND l.locktype = 'advisory' WHERE a.pid = pg_backend_pid()
SELECT relname FROM pg_stat_user_tables WHERE n_live_tup >= 0
SELECT name, setting FROM pg_settings WHERE name = 'jit'
SELECT extname FROM pg_extension UNION ALL SELECT datname FROM pg_database UNION ALL SELECT rolname FROM pg_roles UNION ALL SELECT indexname FROM pg_indexes WHERE tablename = 'jobs'
SELECT word FROM pg_get_keywords() WHERE catcode = 'R' ORDER BY 1 LIMIT 2
SELECT last_value, is_called FROM jobs_id_seq
SELECT setval(pg_get_serial_sequence('teams', 'id'), coalesce(max(id), 1), max(id) IS NOT NULL) FROM teams
