-- INSERT
INSERT INTO teams (name) VALUES ('new')
INSERT INTO teams VALUES (7, 'new')
INSERT INTO teams VALUES (DEFAULT, 'x', DEFAULT, NULL), (9, 'y', 2 + 2, 1) RETURNING *
INSERT INTO log DEFAULT VALUES
INSERT INTO jobs DEFAULT VALUES RETURNING id, state
INSERT INTO "people" ("team", "mail", "Name", "made") VALUES ($1, $2, $3, $4) RETURNING "people"."id" -- (1, 'z@x', 'Z', '2024-05-05')
INSERT INTO "public"."people" ("mail","active","tags","data") VALUES ($1,$2,$3,$4), ($5,$6,$7,$8) RETURNING "public"."people"."id", "public"."people"."tags" -- ('p', true, '{x}', '{}', 'q', false, '{}', NULL)
INSERT INTO people (mail, code, pay, purse, weight, rank, plain, home, token, born, gone, raw) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) RETURNING * -- ('p', 'a', 1.005, 3, 0.1, 2, '{"a":  1}', '(a,1)', '00000000-0000-0000-0000-000000000001', '2020-01-01', '2020-01-01 10:00:00.7', '\x01')
INSERT INTO people (mail, code, pay, purse, weight, rank, plain, home, token, born, gone, raw) VALUES ('p', 'a', 1.005, 3, 0.1, 2.5, '{"a":  1}', ROW('a', 1), '00000000-0000-0000-0000-000000000001', 'epoch', '2020-01-01 10:00:00.7', '\x01') RETURNING *
INSERT INTO people (mail, "Name", born, gone, rank) VALUES (12, true, now(), now(), 7::bigint), ('x', 1.50, '2020-01-01', NULL, '3')
INSERT INTO people (mail, made, data, token, tags) VALUES ('d', '2024-01-01T00:00:00+00:00'::timestamptz, '{"a": 1}'::jsonb, '00000000000000000000000000000001'::uuid, ARRAY['a', 'b']::varchar(5)[])
INSERT INTO people (mail, tags, data) VALUES ($1::VARCHAR, $2::TEXT[], $3::JSONB) RETURNING people.id, people.made AS made__1 -- ('p', '{}', '1')
INSERT INTO teams (name) VALUES ('much too long for it') -- fails
INSERT INTO teams (name) SELECT repeat(name, 9) FROM teams -- fails
INSERT INTO teams (name) VALUES ('much too long for it'::varchar(5))
INSERT INTO teams (name) VALUES (NULL) -- fails
INSERT INTO people (mail, purse) VALUES ('p', -1) -- fails
INSERT INTO jobs (state, priority) VALUES (CAST($1::text AS "public"."job_state"), $2) RETURNING state::text -- ('done', 4)
INSERT INTO jobs (queue, args, due, priority) VALUES (coalesce($1, 'main'), coalesce($2::jsonb, '{}'), coalesce($3::timestamptz, now()), $4::smallint) RETURNING * -- (NULL, NULL, NULL, 2)
INSERT INTO jobs (id, owner) VALUES (nextval('jobs_id_seq'), (SELECT max(id) FROM people)), (nextval('jobs_id_seq'), (SELECT min(id) FROM people WHERE mail = $1)) RETURNING id, owner -- ('cy@y')
INSERT INTO log VALUES ((SELECT count(*) FROM log), 'a'), ((SELECT count(*) FROM log), 'b')
INSERT INTO log SELECT * FROM log
INSERT INTO log SELECT id, mail FROM people WHERE false
INSERT INTO log (SELECT id, 'x', NULL FROM people ORDER BY id DESC LIMIT 2)
INSERT INTO log (what, who) SELECT $1, $2 WHERE NOT EXISTS (SELECT 1 FROM log WHERE who = $2) -- ('a', 5)
INSERT INTO jobs (queue, state, due, args) SELECT name, 'done', '2024-01-01', '{"a": 1}' FROM teams ORDER BY name DESC RETURNING id, queue
INSERT INTO jobs (owner, state) SELECT id, $1 FROM people WHERE team = $2 ORDER BY id -- ('done', 1)
INSERT INTO log (who, n) SELECT team, avg(pay) FROM people GROUP BY team
INSERT INTO log (who, what) SELECT id, 'p' FROM people UNION ALL SELECT id, 't' FROM teams
INSERT INTO log (who) SELECT DISTINCT p.team FROM people p LEFT JOIN teams t ON t.id = p.team
INSERT INTO log (who, n) SELECT id, row_number() OVER (ORDER BY mail) FROM people
INSERT INTO log (who) WITH few AS (SELECT id FROM people WHERE active) SELECT * FROM few
WITH RECURSIVE up AS (SELECT id, parent FROM teams WHERE id = 2 UNION ALL SELECT t.id, t.parent FROM teams t JOIN up ON t.id = up.parent) INSERT INTO log (who) SELECT id FROM up
INSERT INTO log (who) VALUES (3), (1), (2) ORDER BY 1 LIMIT 2
INSERT INTO teams (name, size) SELECT p0::VARCHAR, p1::INTEGER FROM (VALUES ($1::VARCHAR, $2::INTEGER, 0), ($3::VARCHAR, $4::INTEGER, 1)) AS batch(p0, p1, place) ORDER BY place RETURNING teams.id, teams.id AS id__1, name -- ('b', 1, 'a', 2)
INSERT INTO teams (name, size) SELECT * FROM UNNEST(($1)::varchar[], ($2)::integer[]) RETURNING teams.id, name -- ('{b,a}', '{1,2}')
INSERT INTO jobs (queue, state, args) SELECT unnest($1::text[]), unnest($2::text[])::job_state, unnest($3::jsonb[]) RETURNING * -- ('{a,b}', '{done,waiting}', '{1,2}')
INSERT INTO people (mail, tags) SELECT unnest($1::text[]), string_to_array(unnest($2::text[]), ',') -- ('{a,b}', '{"x,y",""}')
INSERT INTO teams (name, size) SELECT name, size FROM json_to_recordset($1) AS x(name text, size int) -- ('[{"name": "a", "size": 1}]')
INSERT INTO log SELECT * FROM jsonb_populate_recordset(NULL::log, $1) -- ('[{"who": 1}, {"what": "x"}]')
INSERT INTO counters SELECT 'd', d, 0 FROM generate_series('2024-01-01'::date, '2024-01-03', '1 day') d
INSERT INTO tickets (id, price) OVERRIDING SYSTEM VALUE VALUES (50, 1) RETURNING *
INSERT INTO people (id, mail) OVERRIDING USER VALUE VALUES (1, 'p') RETURNING id
INSERT INTO tickets VALUES (DEFAULT, 3, DEFAULT), (DEFAULT, 4, DEFAULT) RETURNING doubled
INSERT INTO tickets (id) VALUES (50) -- fails
INSERT INTO other.shelf AS l ("order") VALUES ('x') RETURNING l."order", l.*
INSERT INTO log VALUES (1, 'x', 2) RETURNING (SELECT mail FROM people WHERE id = who), (SELECT count(*) FROM log), n + 1 AS more, 'k', log
INSERT INTO teams (name) VALUES ('n') RETURNING to_jsonb(teams.*), row_to_json(teams), tableoid::regclass

-- ON CONFLICT
INSERT INTO teams (name) VALUES ('core'), ('new') ON CONFLICT DO NOTHING RETURNING id
INSERT INTO teams (name) VALUES ($1) ON CONFLICT (name) DO NOTHING -- ('core')
INSERT INTO teams (id, name) VALUES (1, 'x') ON CONFLICT (name) DO NOTHING -- fails
INSERT INTO "teams" ("name","size") VALUES ('core', 5), ('n', 6) ON CONFLICT ("name") DO UPDATE SET "size"=excluded."size" RETURNING "id", (xmax = 0) AS inserted
INSERT INTO teams (name, size) VALUES ('core', 2) ON CONFLICT (name) DO UPDATE SET parent = (CASE WHEN (teams.size IS NOT DISTINCT FROM excluded.size) THEN teams.parent ELSE 3 END), size = excluded.size
INSERT INTO counters AS c VALUES ($1, $2, $3) ON CONFLICT (name, day) DO UPDATE SET n = c.n + $3 WHERE c.n < $4 RETURNING n -- ('hits', '2024-01-01', 2, 10)
INSERT INTO counters VALUES ('hits', '2024-01-01', 1), ('hits', '2024-01-02', 1) ON CONFLICT ON CONSTRAINT one_a_day DO UPDATE SET n = counters.n + EXCLUDED.n WHERE counters.n > 2
INSERT INTO counters VALUES ('hits', '2024-01-01', 1) ON CONFLICT (day, name) DO UPDATE SET n = DEFAULT WHERE false
INSERT INTO counters VALUES ('hits', '2024-01-01', 1) ON CONFLICT (day, name) DO UPDATE SET (n, name) = (excluded.n, 'x')
INSERT INTO counters VALUES ('hits', '2024-01-01', 1) ON CONFLICT (day, name) DO UPDATE SET (n, name) = ROW(excluded.n, 'x') WHERE (counters.*) IS DISTINCT FROM (excluded.*)
INSERT INTO counters VALUES ('hits', '2024-01-01', 1) ON CONFLICT (day, name) DO UPDATE SET n = (SELECT count(*) FROM log WHERE n = excluded.n) WHERE EXISTS (SELECT FROM teams WHERE size < counters.n)
INSERT INTO counters SELECT 'hits', made, count(*) FROM people GROUP BY made ON CONFLICT (name, day) DO UPDATE SET n = greatest(counters.n, excluded.n) RETURNING *
INSERT INTO counters SELECT 'hits', '2024-01-01', 1 FROM people ON CONFLICT (name, day) DO UPDATE SET n = 0 -- fails
INSERT INTO people (mail, data) VALUES ('ANN@x', '{"z": 1}') ON CONFLICT (lower(mail)) WHERE gone IS NULL DO UPDATE SET data = people.data || excluded.data, tags[1] = 'q', made = now() RETURNING id
INSERT INTO people (mail) VALUES ('ANN@x') ON CONFLICT ((lower(mail::text))) WHERE (gone IS NULL) DO NOTHING
INSERT INTO jobs (queue, key) SELECT unnest($1::text[]), nullif(unnest($2::text[]), '') ON CONFLICT (queue, key) WHERE key IS NOT NULL AND state IN ('waiting', 'running') DO UPDATE SET queue = EXCLUDED.queue RETURNING jobs.id, (xmax != 0) AS skipped -- ('{main,main}', '{k,""}')
INSERT INTO "public"."teams" ("name","size") VALUES ($1,$2) ON CONFLICT ("name") DO UPDATE SET "size" = ("public"."teams"."size" + $3) WHERE ("public"."teams"."name" = $4 AND 1=1) RETURNING "public"."teams"."id" -- ('core', 1, 2, 'core')

-- UPDATE
UPDATE teams SET size = 0
UPDATE "people" SET "Name" = $1, "made" = $2, "version" = $3 WHERE "people"."id" = $4 AND "people"."version" = $5 -- ('x', '2024-01-01', 1, 1, 0)
update people p1_0 set pay=(p1_0.pay*$1),version=(p1_0.version+1) where p1_0.team=$2 -- (1.111, 1)
UPDATE "teams" SET "size" = COALESCE("size", 0) + $1 WHERE "teams"."id" IN ($2, $3) -- (1, 1, 2)
UPDATE people SET rank = (CASE WHEN (people.id = 1) THEN 5 WHEN (people.id = 2) THEN NULL ELSE NULL END)::smallint WHERE people.id IN (1, 2)
UPDATE people SET "Name" = CASE WHEN $1::boolean THEN $2 ELSE "Name" END, pay = coalesce($3, pay), mail = coalesce($4, mail) WHERE id = $5 RETURNING * -- (true, 'x', NULL, 'm', 1)
UPDATE jobs SET state = CASE WHEN tries < 3 THEN 'waiting' ELSE 'done' END::job_state, errors = array_append(errors, $1::jsonb), due = now() + make_interval(secs => tries * 2) + $2 * interval '1 second' WHERE id = ANY($3) -- ('{}', 5, '{2,3}')
UPDATE jobs SET state = CASE WHEN priority = 1 THEN 'done' ELSE state END, key = NULL
UPDATE people SET pay = DEFAULT, (rank, code) = (1, DEFAULT), active = NOT active WHERE team IS NOT NULL
UPDATE people SET mail = "Name", "Name" = mail WHERE id < 3
UPDATE people SET pay = pay, version = version
UPDATE people SET rank = 1 WHERE false RETURNING id
UPDATE people SET rank = 1 WHERE id = 1 AND id = 2
UPDATE people SET team = 2 WHERE team = 1 RETURNING team, team = 1, team IS NULL
UPDATE people SET gone = NULL, mail = 'o' WHERE gone IS NOT NULL RETURNING gone IS NULL
UPDATE people SET tags[2] = 'z', home.zip = 9, data['by']['x'] = '"w"' WHERE id = 1
UPDATE people SET tags[1:2] = ARRAY['p', 'q'], tags[$1] = $2 WHERE id = 3 -- (4, 'r')
UPDATE people SET data = jsonb_set(coalesce(data, '{}'), '{n}', to_jsonb(id)) - 'to', tags = array_remove(tags, 'b') || $1::text WHERE NOT tags @> '{c}' -- ('k')
UPDATE people SET data = (SELECT jsonb_agg(e) FROM jsonb_array_elements(data -> 'to') e WHERE e <> '1')
UPDATE people SET tags = ARRAY(SELECT DISTINCT unnest(tags || '{b}') ORDER BY 1)
UPDATE teams SET name = name || name || name || name -- fails
UPDATE teams SET size = (SELECT count(*) FROM people WHERE people.team = teams.id)
UPDATE teams SET size = (SELECT sum(size) FROM teams t WHERE t.id <= teams.id)
UPDATE teams SET size = (SELECT id FROM people WHERE people.team = teams.id) -- fails
UPDATE teams t SET (size, name) = (SELECT count(*), t.name || count(pay) FROM people p WHERE p.team = t.id) RETURNING *
UPDATE people p SET ("Name", rank) = (SELECT name, size FROM teams t WHERE t.id = p.team)
UPDATE people SET rank = 1 WHERE id IN (SELECT U0.id FROM people U0 INNER JOIN teams U1 ON (U0.team = U1.id) WHERE U1.name = $1) -- ('core')
UPDATE people SET rank = 1 WHERE people.id IN (SELECT people.id FROM people WHERE active ORDER BY people.id DESC LIMIT $1) -- (2)
UPDATE people SET version = version + 1 WHERE id IN (SELECT who FROM log)
UPDATE people SET version = version + 1 WHERE id NOT IN (SELECT who FROM log)
UPDATE people SET version = version + 1 WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE owner = people.id) OR pay > (SELECT avg(pay) FROM people)
UPDATE people SET version = version + 1 FROM log WHERE log.who = people.id RETURNING people.id, log.what
UPDATE people p SET "Name" = t.name FROM teams t WHERE t.id = p.team AND t.size > 1 RETURNING *
UPDATE people p SET rank = 1 FROM teams t WHERE t.id = p.team
UPDATE people SET rank = 1 FROM teams WHERE teams.id = 99
UPDATE people p SET rank = u.size FROM teams t LEFT JOIN teams u ON u.id = t.parent, jobs j WHERE t.id = p.team AND j.owner = p.id AND j.state = 'waiting'
UPDATE teams t SET size = old.size + 1 FROM teams old WHERE old.id = t.id RETURNING old.size, t.size
UPDATE teams SET size = s.n FROM (SELECT team, count(*) + 1 AS n FROM people GROUP BY team) s WHERE s.team = teams.id
UPDATE teams SET size = s.n * 2 FROM sizes s WHERE s.team = teams.id
UPDATE people SET rank = r.place FROM (SELECT id, row_number() OVER (PARTITION BY team ORDER BY id) AS place FROM people) r WHERE r.id = people.id AND rank IS DISTINCT FROM r.place
UPDATE people AS p SET pay = v.pay FROM (VALUES (1, 2.5), (2, NULL)) AS v(id, pay) WHERE p.id = v.id
UPDATE jobs SET state = u.state, tries = u.tries FROM (SELECT unnest($1::bigint[]) AS id, unnest($2::job_state[]) AS state, unnest($3::int[]) AS tries) u WHERE jobs.id = u.id -- ('{2,3}', '{done,done}', '{4,5,6}')
UPDATE people SET rank = u.place FROM unnest($1::bigint[]) WITH ORDINALITY u(id, place) WHERE u.id = people.id -- ('{3,1}')
UPDATE log SET n = 7 WHERE ctid = (SELECT min(ctid) FROM log WHERE who = 1)
UPDATE log SET n = coalesce(n, 0) + 1
UPDATE people SET rank = nextval('jobs_id_seq') WHERE id = 1 RETURNING rank
UPDATE people SET rank = 1 WHERE (team, active) = (1, true) RETURNING (SELECT name FROM teams WHERE id = team), EXISTS (SELECT FROM jobs WHERE owner = people.id)
UPDATE tickets SET price = 5, doubled = DEFAULT, id = DEFAULT WHERE price = 4 RETURNING *
UPDATE people SET rank=$1::SMALLINT, made=now() WHERE people.id = $2::BIGINT RETURNING people.made -- (1,1)
UPDATE jobs SET tries = 10 / (priority - 1) WHERE priority <> 1
UPDATE jobs SET tries = 10 / x.d FROM (SELECT id, priority - 1 AS d FROM jobs WHERE priority <> 1) x WHERE x.id = jobs.id AND 10 / x.d > 1
UPDATE people SET rank = CASE WHEN team IS NULL THEN 0 ELSE (SELECT size FROM teams WHERE id = team) END, version = CASE WHEN id IN (SELECT owner FROM jobs) THEN 1 ELSE 2 END
UPDATE people SET rank = CASE WHEN id < 0 THEN (SELECT size FROM teams) ELSE 1 END
UPDATE people SET rank = coalesce(rank, (SELECT max(id) FROM jobs WHERE owner = people.id), 0), active = EXISTS (SELECT FROM jobs WHERE owner = people.id AND state = 'done')
UPDATE people SET rank = (SELECT id FROM jobs WHERE owner = people.id ORDER BY due DESC LIMIT 1) WHERE (SELECT count(*) FROM jobs WHERE owner = people.id) > 1
UPDATE people SET rank = (SELECT count(*) FROM jobs j JOIN log l ON l.who = j.owner WHERE j.owner = people.id) + (SELECT count(*) FROM log WHERE who = people.id)
UPDATE people SET rank = 1 WHERE (team, id) NOT IN (SELECT n, who FROM log WHERE n IS NOT NULL)
UPDATE people SET rank = 1 WHERE id IN (SELECT owner FROM jobs UNION SELECT who FROM log) AND team IN (SELECT id FROM teams WHERE size > 0)
UPDATE people SET rank = j.n FROM teams t, LATERAL (SELECT count(*) n FROM people q WHERE q.team = t.id) j WHERE t.id = people.team
UPDATE people SET rank = coalesce(j.n, 0) FROM people p LEFT JOIN (SELECT owner, count(*) n FROM jobs GROUP BY 1) j ON j.owner = p.id WHERE p.id = people.id
UPDATE people SET rank = coalesce(j.one, 0) FROM people p LEFT JOIN (SELECT DISTINCT owner, 1 AS one FROM jobs) j ON j.owner = p.id WHERE p.id = people.id AND j.owner IS NULL
UPDATE people SET rank = t.id FROM teams t FULL JOIN log l ON l.who = t.id WHERE people.id = coalesce(t.id, l.who)
UPDATE people SET rank = t.id FROM log l RIGHT JOIN teams t ON l.who = t.id WHERE people.id = t.id AND l.who IS NULL
UPDATE people SET rank = a.id FROM teams a JOIN teams b ON a.parent = b.id JOIN teams c ON c.id = b.id WHERE people.team = a.id OR (people.team IS NULL AND a.id = 3)
UPDATE people SET rank = m.top FROM (SELECT max(size) top FROM teams) m
UPDATE people SET rank = m.top, version = m.low FROM (SELECT max(size) top, min(size) low FROM teams) m WHERE id > m.top RETURNING m.top + rank, m.*
UPDATE people SET rank = v.r FROM (SELECT $1::int AS r, $2::bigint AS id) v WHERE v.id = people.id RETURNING v.r, v.id -- (4, 1)
UPDATE people SET rank = v.r, "Name" = v.n FROM (VALUES ($1::bigint, $2::smallint, $3), ($4, $5, $6)) v (id, r, n) WHERE v.id = people.id -- (1, 1, 'a', 2, 2, 'b')
UPDATE people SET rank = e.value::int FROM jsonb_each_text($1) e WHERE e.key::bigint = id -- ('{"1":"4"}')
UPDATE people SET rank = t.size FROM teams t WHERE t.id = team RETURNING people.id, t.id, t.id = team, upper(t.name), to_jsonb(t)
UPDATE people SET team = 3 FROM teams t WHERE t.id = team RETURNING t.id, team
UPDATE people SET team = 3 FROM people o WHERE o.id = people.id AND o.team = people.team RETURNING o.team AS was, people.team
UPDATE people SET team = 3 FROM teams t WHERE t.id = team AND t.id = 1 RETURNING t.id
UPDATE people SET rank = (SELECT 1) WHERE EXISTS (SELECT 1 FROM teams)
UPDATE people SET rank = 1 WHERE $1 -- (true)
UPDATE people SET rank = 1 WHERE ($1::int IS NULL OR team = $1) AND (mail ILIKE '%' || $2 || '%') -- (NULL, 'x')
UPDATE people SET rank = random()::int * 0, token = CASE WHEN gen_random_uuid() IS NULL THEN token END WHERE random() < 2
UPDATE people SET rank = 1 WHERE xmin::text <> '0' AND tableoid = 'people'::regclass RETURNING ctid IS NULL

-- DELETE
DELETE FROM log
DELETE FROM "jobs" WHERE "jobs"."id" IN ($1, $2) -- (1, 2)
delete from jobs j1_0 where j1_0.due<$1 and j1_0.state<>'running' -- ('2024-01-03')
DELETE FROM people WHERE id = 1 RETURNING *
DELETE FROM teams WHERE id = 1 -- fails
DELETE FROM log WHERE 1 = 0
DELETE FROM log USING people p WHERE p.id = log.who AND p.active RETURNING p.mail, log.*
DELETE FROM jobs j USING people p JOIN teams t ON t.id = p.team WHERE p.id = j.owner AND t.name = 'web'
DELETE FROM log a USING log b WHERE a.ctid < b.ctid AND a.who = b.who
DELETE FROM log WHERE ctid = ANY (ARRAY(SELECT ctid FROM log WHERE what = 'in' ORDER BY n LIMIT 2))
DELETE FROM log WHERE ctid NOT IN (SELECT min(ctid) FROM log GROUP BY who)
DELETE FROM log WHERE NOT EXISTS (SELECT FROM people WHERE id = who)
DELETE FROM jobs WHERE id IN (SELECT id FROM (SELECT id, rank() OVER (PARTITION BY queue ORDER BY due) r FROM jobs) x WHERE r > 1)
DELETE FROM counters WHERE (name, day) IN (SELECT name, max(day) FROM counters GROUP BY name)
DELETE FROM counters WHERE (name, day) IN (($1, $2), ($3, $4)) -- ('hits', '2024-01-01', 'x', '2024-01-02')

-- Triggers, rules, views, partitions and inheritance
INSERT INTO watched VALUES (3, NULL) RETURNING n, n IS NULL
INSERT INTO watched SELECT id, 1 FROM teams WHERE false
UPDATE watched SET n = n WHERE id = 1 RETURNING n
UPDATE watched SET n = 5 WHERE n >= 100
UPDATE watched SET n = 5 RETURNING n = 5
DELETE FROM watched WHERE false
DELETE FROM ruled WHERE id IN (SELECT who FROM log WHERE what = 'in')
INSERT INTO staff (address, team) VALUES ('s', 1) RETURNING *
UPDATE staff SET pay = 0 WHERE team = 1 RETURNING address
DELETE FROM staff s USING teams t WHERE t.id = s.team AND t.name = 'web'
INSERT INTO sizes VALUES (1, NULL) RETURNING *
UPDATE sizes SET n = 0 WHERE n > 1 RETURNING *
INSERT INTO events VALUES (5, 'a', 1), (1, 'b', 1) ON CONFLICT (id, kind) DO UPDATE SET n = 9 RETURNING tableoid::regclass, *
UPDATE events SET kind = 'c' WHERE kind = 'a' RETURNING *
UPDATE events_a SET n = 0
DELETE FROM events e USING teams t WHERE t.id = e.id AND e.kind <> 'a'
UPDATE things SET n = n + 1 WHERE id = 1
UPDATE ONLY things SET n = n + 1 WHERE id = 1
UPDATE things SET n = 0 WHERE id IN (SELECT id FROM things WHERE n = 5)
DELETE FROM ONLY things WHERE id IN (SELECT id FROM gadgets)

-- Writes in WITH
WITH unread AS (DELETE FROM log) SELECT 1
WITH unread AS (DELETE FROM log RETURNING *) SELECT count(*) FROM log
WITH gone AS (DELETE FROM log RETURNING *) SELECT * FROM gone WHERE false
WITH gone AS (DELETE FROM log RETURNING 1 AS one) SELECT * FROM gone LIMIT 1
WITH gone AS (DELETE FROM log RETURNING *) SELECT * FROM gone WHERE who = 1
WITH gone AS (DELETE FROM log WHERE who < $1 RETURNING 1) SELECT count(*) FROM gone -- (3)
WITH gone AS NOT MATERIALIZED (DELETE FROM log RETURNING who) SELECT * FROM gone a JOIN gone b USING (who)
WITH moved AS (DELETE FROM jobs WHERE state = 'done' RETURNING *) INSERT INTO log (who, what) SELECT owner, queue FROM moved
WITH t AS (INSERT INTO teams (name) VALUES ($1) RETURNING id), p AS (INSERT INTO people (team, mail) SELECT id, $2 FROM t RETURNING id, team) SELECT * FROM t JOIN p ON p.team = t.id -- ('n', 'm')
WITH made AS (INSERT INTO teams (name) VALUES ($1) ON CONFLICT DO NOTHING RETURNING *) SELECT * FROM made UNION ALL SELECT * FROM teams WHERE name = $1 LIMIT 1 -- ('core')
WITH changed AS (UPDATE counters SET n = n + 1 WHERE name = $1 RETURNING *) INSERT INTO counters SELECT $1, '2024-01-01', 1 WHERE NOT EXISTS (SELECT * FROM changed) -- ('new')
WITH changed AS (UPDATE people SET team = 3 WHERE team = 1 RETURNING *) SELECT c.id, c.team, p.team, t.name FROM changed c JOIN people p USING (id) LEFT JOIN teams t ON t.id = c.team ORDER BY 1
WITH a(x) AS (UPDATE teams SET size = 9 RETURNING id), b AS (DELETE FROM log WHERE who IN (SELECT x FROM a)) UPDATE people SET rank = (SELECT count(*) FROM a)
WITH few AS (SELECT id FROM people WHERE active), a AS (DELETE FROM jobs WHERE owner IN (SELECT id FROM few) RETURNING id) SELECT (SELECT count(*) FROM a), (SELECT count(*) FROM few)
WITH source AS (INSERT INTO log (who, what) SELECT body.* FROM (SELECT $1::json AS given) payload, LATERAL (SELECT who, what FROM json_to_record(payload.given) AS _(who bigint, what text)) body RETURNING log.*) SELECT pg_catalog.count(t), coalesce(json_agg(t), '[]')::text AS body FROM (SELECT source.* FROM source) t -- ('{"who": 4}')
WITH told AS (SELECT id, note(id) FROM jobs WHERE queue = 'mail') UPDATE jobs SET tries = 1 FROM told WHERE told.id = jobs.id
WITH changed AS (UPDATE jobs SET tries = 1 WHERE queue = 'mail' RETURNING id) SELECT count(*) FROM (SELECT note(id) FROM changed) told
WITH changed AS (UPDATE jobs SET tries = 1 WHERE queue = 'mail' RETURNING id, note(id)) SELECT id FROM changed
WITH changed AS (UPDATE jobs SET tries = 1 WHERE queue = 'mail' RETURNING id) SELECT pg_notify('jobs', id::text) FROM changed
