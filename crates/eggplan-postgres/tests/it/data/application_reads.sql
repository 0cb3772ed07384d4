-- ANY and ALL
SELECT id FROM users WHERE id = ANY($1) -- ('{1,3,NULL}')
SELECT id FROM users WHERE id = ANY($1::int[]) -- ('{}')
SELECT id, boss = ANY($1), boss <> ALL($1) FROM users -- ('{}')
SELECT id, boss = ANY($1), boss <> ALL($1), NOT boss = ANY($1) FROM users -- ('{1,NULL}')
SELECT id FROM users WHERE NOT (boss = ANY($1)) -- ('{}')
SELECT id FROM users WHERE name = ANY($1) AND code = ANY($2) AND token = ANY($3) -- ('{Ann}', '{ab}', '{00000000-0000-0000-0000-000000000001}')
SELECT id FROM users WHERE mail = ANY($1) -- ('{ANN@X.ORG}')
SELECT id FROM users WHERE mail = ANY('{ANN@X.ORG}') OR mail = ANY(ARRAY['BOB@y.org']) OR mail = ANY(ARRAY['DI@x.org']::citext[])
SELECT id FROM users WHERE karma = ANY($1) OR born = ANY($2) OR seen = ANY($3) -- ('{9}', '{2001-12-31}', '{2024-03-01 23:30+00}')
SELECT id FROM posts WHERE state = ANY($1) AND score = ANY($2) AND weight = ANY($3) -- ('{live}', '{4.5}', '{1.1}')
SELECT id FROM posts WHERE weight = ANY('{1.1,2.5}') AND state <> ALL('{gone}'::state[])
SELECT id FROM posts WHERE weight = ANY('{1.1,2.5}'::numeric[])
SELECT id FROM posts WHERE ($1::int[] IS NULL OR id = ANY($1::int[])) AND (cardinality($2::text[]) = 0 OR title = ANY($2)) -- (NULL, '{Lost}')
SELECT id FROM posts WHERE id = ANY($1) ORDER BY array_position($1, id) -- ('{3,1,2}')
SELECT id FROM posts WHERE CASE WHEN array_length($1::bigint[], 1) > 0 THEN author = ANY($1) ELSE true END -- ('{1}')
SELECT id FROM posts WHERE title = ANY('{"Fat cats", Lost , NULL, "a\_b%c"}')
SELECT id, id = ANY('{{1,2},{3,4}}'), id = ANY(ARRAY[[1,2],[3,4]]), id = ANY('[0:1]={1,5}'::int[]) FROM posts
SELECT id, id = ANY('{}'), author = ANY('{}'::int[]), author = ALL(ARRAY[]::int[]), id = ANY(NULL), id = ANY(NULL::int[]) FROM posts
SELECT id FROM posts WHERE 'pets' = ANY(tags) OR $1 = ANY(readers) -- (4)
SELECT id, 2 = ANY(readers), 2 <> ALL(readers), 2 < ALL(readers), 3 >= SOME(readers) FROM posts
SELECT p.id, u.id FROM posts p JOIN users u ON u.id = ANY(p.readers)
SELECT p.id, u.id FROM posts p LEFT JOIN users u ON u.id = ANY(p.readers) AND u.active
SELECT u.id, p.id FROM users u LEFT JOIN posts p ON p.author = u.id WHERE p.id <> ALL($1) -- ('{}')
SELECT u.id, p.id FROM users u LEFT JOIN posts p ON p.author = u.id WHERE u.id = ANY($1) -- ('{1,3}')
SELECT u.id FROM users u WHERE NOT EXISTS (SELECT 1 FROM posts p WHERE u.id = ANY(p.readers))
SELECT id FROM users WHERE id = ANY((SELECT readers FROM posts WHERE id = 1)::bigint[])
SELECT u.id FROM users u, (SELECT (SELECT readers FROM posts WHERE id = 1) AS r) s WHERE u.id = ANY(s.r)
SELECT id FROM users WHERE id = ANY(ARRAY(SELECT author FROM posts))
SELECT id FROM users WHERE name = ANY(string_to_array($1, ',')) -- ('Ann,Cy')
SELECT id FROM users WHERE id = ANY(ARRAY[$1, $2]::bigint[]) -- (1, 2)
SELECT id FROM posts WHERE title LIKE ANY($1) OR title ILIKE ANY(ARRAY['%LOST%', 'x']) -- ('{Fat%}')
SELECT id, title NOT LIKE ALL(ARRAY['F%', '%s']), title NOT ILIKE ANY($1), title LIKE ALL($1) FROM posts -- ('{F%,%s}')
SELECT id FROM posts WHERE title ~ ANY(ARRAY['^F'] || ARRAY['t$']) AND title !~* ALL($1) -- ('{DOG}')
SELECT id FROM posts WHERE title LIKE ANY(SELECT left(name, 1) || '%' FROM users UNION SELECT 'L%')
SELECT id FROM posts WHERE data @> ANY(ARRAY['{"n": 1}', '{"n": 3}']::jsonb[]) AND id <~> ANY('{3}'::int[])
SELECT id FROM users WHERE ip << ANY($1::inet[]) -- ('{10.0.0.0/8}')
SELECT id FROM users WHERE (id, name) = ANY(SELECT author, 'Ann'::text FROM posts)
-- Rows that are compared
SELECT id FROM posts WHERE (made, id) > ($1, $2) ORDER BY made, id LIMIT 3 -- ('2024-01-01 10:00:00.6', 1)
SELECT id, (author, score, id) <= (1, 4.5, 1), (author, title) >= ($1, $2), NOT (author, id) < (2, 3) FROM posts -- (1, 'G')
SELECT id FROM users WHERE (seen, token) < ($1, $2) OR (name, mail) > ('Cy', 'A') -- ('2024-03-02 08:00:00.5+00', '00000000-0000-0000-0000-000000000003')
SELECT id, (author, state) IN ((1, 'live'), (2, 'gone')), (author, id) NOT IN (($1, $2), ($3, $4)) FROM posts -- (1, 1, 4, 4)
SELECT id FROM posts WHERE ROW(author, id) IS DISTINCT FROM ROW(1, 1) AND (author, id) BETWEEN (1, 1) AND (4, 2)
SELECT id FROM users WHERE home = ('Ely', 7)::address OR home = ROW(NULL::text, NULL::int)
SELECT a = b FROM (SELECT ROW(post, stars) AS a, ROW(post, stars) AS b FROM notes) s
SELECT a.post FROM notes a, notes b WHERE ROW(a.*) = ROW(b.*)
SELECT a.post FROM notes a, notes b WHERE a = b
-- Rows as values
SELECT ROW(1, 2), (id, title), ROW(), ROW(n.*, 1) FROM posts, notes n WHERE n.post = id
SELECT count(DISTINCT (post, author)) FROM notes
SELECT array_agg((post, body) ORDER BY post, body) FROM notes
SELECT u, to_json(u), row_to_json(u.*), to_jsonb(u) - 'token', u::text FROM users u
SELECT json_agg(t ORDER BY t.id) FROM (SELECT id, title AS "Title", 1 AS whole FROM posts) t
SELECT json_agg(t) FROM (SELECT id, title FROM posts ORDER BY id DESC) t
SELECT coalesce(json_agg(t), '[]') FROM (SELECT id FROM posts WHERE false) t
SELECT row_to_json(t) FROM (SELECT author, count(*) AS n FROM posts GROUP BY author) t
SELECT row_to_json(t) FROM (SELECT lower(title) AS l FROM posts GROUP BY 1) t
SELECT row_to_json(t) FROM (SELECT id, rank() OVER (ORDER BY score) FROM posts) t
SELECT to_jsonb(t) FROM (SELECT id, 'a' AS k, NULL AS z, state FROM posts WHERE id = 1 AND state = 'live') t
SELECT u.id, to_json(p) FROM users u LEFT JOIN posts p ON p.author = u.id
SELECT p.id, to_json(n), n IS NULL, n IS NOT NULL FROM posts p LEFT JOIN notes n ON n.post = p.id
SELECT to_json(p.*), to_json(n.*) FROM (SELECT score FROM posts) p FULL JOIN notes n ON n.stars = p.score
SELECT u.id, count(p.*), count(p) FROM users u LEFT JOIN posts p ON p.author = u.id GROUP BY u.id
SELECT p.id, count(n.*), count(DISTINCT n.*) FROM posts p LEFT JOIN notes n ON n.post = p.id GROUP BY p.id
SELECT count(n.*), count(n) FROM notes n
SELECT u.id, coalesce(jsonb_agg(p ORDER BY p.id) FILTER (WHERE p.id IS NOT NULL), '[]') FROM users u LEFT JOIN posts p ON p.author = u.id GROUP BY u.id
SELECT to_json(u), count(p.id) FROM users u LEFT JOIN posts p ON p.author = u.id GROUP BY u.id
SELECT p.id, row_to_json(a.*) FROM posts p LEFT JOIN LATERAL (SELECT u.born, u.code FROM users u WHERE u.id = p.author LIMIT $1) a ON true -- (1)
SELECT u.id, (SELECT coalesce(json_agg(x), '[]') FROM (SELECT p.id, p.tags FROM posts p WHERE p.author = u.id ORDER BY p.id DESC LIMIT 5) x) AS posts FROM users u
SELECT u.id, r.list FROM users u LEFT JOIN LATERAL (SELECT coalesce(jsonb_agg(o), '[]') AS list FROM (SELECT jsonb_build_object('id', p.id, 'by', u.name) AS o FROM posts p WHERE p.author = u.id ORDER BY p.id) s) r ON true
SELECT (SELECT to_json(r) FROM (SELECT u.id, u.name) r) FROM users u
WITH page AS (SELECT id, title FROM posts ORDER BY id LIMIT 2) SELECT count(page), json_agg(page) FROM page
SELECT label(p), (p).id, (p).tags[1] FROM posts p
SELECT to_json(c) FROM cards c
SELECT (home).town, (u.home).zip + 1, home IS NULL, home IS NOT NULL FROM users u
SELECT (array_agg(p ORDER BY p.id DESC))[1].title FROM posts p GROUP BY author
SELECT (SELECT u FROM users u WHERE u.id = p.author).name FROM posts p
SELECT (jsonb_populate_record(NULL::address, '{"zip": 3}')).zip
-- Arrays
SELECT ARRAY[id, author], ARRAY[title, 'x'], ARRAY['a'], ARRAY[]::text[], ARRAY[[id], [2]], ARRAY[$1::int] FROM posts -- (1)
SELECT tags[1], p.tags[2], tags[id], tags[1:1], tags[:id], tags[id:], tags[id:id], grid[2][1], (grid[1:2])[1][2], (tags)[array_upper(tags, 1)] FROM posts p
SELECT data['by']['x'], spot[0], (string_to_array(title, ' '))[2], ($1::int[])[id] FROM posts -- ('{7,8}')
SELECT id FROM posts WHERE tags @> ARRAY['pets'] AND tags && $1 AND tags <@ '{pets,food}' AND tags <> '{}' -- ('{food}')
SELECT id FROM users WHERE roles @> ARRAY['staff']::varchar(20)[] AND roles && ARRAY[$1]::varchar[] AND roles[1] = 'admin' -- ('admin')
SELECT id FROM users WHERE roles && ARRAY['staff'::varchar] OR (name = 'Bob' AND roles <@ ARRAY[name])
SELECT tags || 'x'::text, tags || ARRAY['y'], array_append(readers, 9), array_remove(tags, NULL), array_to_string(tags, ','), cardinality(tags), coalesce(tags, '{}') FROM posts
SELECT ARRAY(SELECT p.title FROM posts p WHERE p.author = u.id ORDER BY p.id DESC) FROM users u
SELECT ARRAY(SELECT p.id FROM posts p WHERE p.author = u.id ORDER BY p.id LIMIT 1), ARRAY(SELECT DISTINCT stars FROM notes ORDER BY 1) FROM users u
SELECT array_to_json(ARRAY(SELECT row_to_json(t) FROM (SELECT id FROM posts ORDER BY id) t))
SELECT array_to_string(ARRAY(SELECT 'a' UNION SELECT 'b' ORDER BY 1), '')
SELECT author, array_agg(id ORDER BY id), array_agg(DISTINCT state ORDER BY state), array_agg(title) FILTER (WHERE id = 1), joined(tags ORDER BY id) FROM posts GROUP BY author
SELECT tags, count(*) FROM posts GROUP BY tags ORDER BY tags
SELECT tags[1], count(*) FROM posts GROUP BY tags[1] HAVING array_agg(id) @> ARRAY[1]
SELECT DISTINCT ON (author) author, tags[1] FROM posts ORDER BY author, array_length(tags, 1) DESC NULLS LAST, id
SELECT id, array_agg(id) OVER (ORDER BY id ROWS 1 PRECEDING) FROM posts
WITH RECURSIVE up AS (SELECT id, boss, ARRAY[id] AS trail FROM users WHERE id = $1 UNION ALL SELECT u.id, u.boss, trail || u.id FROM users u JOIN up ON u.id = up.boss WHERE NOT u.id = ANY(trail)) SELECT id, trail FROM up ORDER BY trail -- (4)
SELECT ARRAY[1] UNION SELECT ARRAY[id] FROM posts UNION ALL SELECT NULL
SELECT ARRAY[id] FROM posts UNION ALL SELECT '{}'
SELECT CASE WHEN id > 2 THEN ARRAY[title] ELSE '{}' END FROM posts
SELECT * FROM (VALUES (1, ARRAY[1, 2]), (2, '{3}')) v (n, items)
-- JSON
SELECT data -> 'by' ->> 'x', data -> 'to' -> 0, data #> '{by,x}', data #>> ARRAY['to', '1'], data - 'n', data #- '{by}', data || '{"z": 1}' FROM posts WHERE jsonb_typeof(data) = 'object'
SELECT id FROM posts WHERE data ->> 'kind' = $1 AND (data ->> 'n')::int > $2 -- ('essay', 1)
SELECT id FROM posts WHERE data ->> $1 IN ('essay', 'x') AND data -> 'n' = '3' AND data->'to'->>-1 = '2' -- ('kind')
SELECT id FROM posts WHERE data ? 'to' AND data ?| ARRAY['n', 'q'] AND data ?& $1 AND NOT data ? $2 -- ('{n}', 'by')
SELECT id, data @? '$.to[*] ? (@ > 1)', data @@ '$.n > 1', jsonb_path_query_first(data, '$.to[0]'), jsonb_path_exists(data, '$.by') FROM posts
SELECT id FROM posts WHERE data @> $1 OR $1 @> data OR data <@ '{}'::jsonb -- ('{"n": 1}')
SELECT id FROM posts WHERE (data #> ARRAY['by', 'x']::text[])::jsonb = $1 OR NOT (data -> 'n') IS NULL -- ('"y"')
SELECT prefs ->> 'theme', prefs -> 0, (prefs ->> 'theme') IS NULL, lower(prefs ->> 'theme'), prefs::jsonb ? 'n' FROM users ORDER BY prefs ->> 'theme', id
SELECT data ->> 'kind' AS kind, count(*), sum((data ->> 'n')::numeric) FROM posts GROUP BY data ->> 'kind' ORDER BY kind
SELECT data ->> $1, count(*) FROM posts GROUP BY 1 -- ('kind')
SELECT data ->> 'kind' || '!', 'k' || (data ->> 'kind'), coalesce(data ->> 'kind', title), data ->> 'kind' ILIKE 'E%' FROM posts
SELECT json_build_object('id', id, 'ok', id > 1, 'none', NULL, 'at', made, 'p', $1::text), json_build_array(1, 'a', 1.50, score) FROM posts -- ('x')
SELECT jsonb_object_agg(id, title), json_object_agg(title, state ORDER BY id), jsonb_agg(DISTINCT author) FROM posts
SELECT jsonb_set(data, '{n}', to_jsonb(id)), jsonb_strip_nulls(data), jsonb_array_length(data -> 'to'), jsonb_extract_path_text(data, 'by', 'x'), jsonb_exists(data, 'n') FROM posts WHERE id < 3
SELECT id FROM posts WHERE jsonb_typeof(data -> 'to') = 'array' AND jsonb_array_length(data -> 'to') > 0
SELECT jsonb_extract_path(data, VARIADIC ARRAY['by', 'x']), concat_ws('-', VARIADIC tags), format('%s/%L', id, title) FROM posts
SELECT id, card ->> 'first', kind, made, stars FROM cards WHERE kind = 'essay'
SELECT id, picture FROM drawn WHERE id > 1
-- Other operators
SELECT id, ts_rank(words, to_tsquery('simple', $1)) FROM posts WHERE words @@ to_tsquery('simple', $1) -- ('fat')
SELECT id FROM posts WHERE setweight(to_tsvector('english', coalesce(title, '')), 'A') || to_tsvector('english'::regconfig, 'x') @@ websearch_to_tsquery('english', 'cat')
SELECT ts_headline('english', title, plainto_tsquery('english', 'dog')), !! 'a'::tsquery, 'a'::tsquery <-> 'b' FROM posts
SELECT id, similarity(title, $1) FROM posts WHERE title % $1 OR $1 <% title ORDER BY title <-> $1, id -- ('Fat dog')
SELECT id FROM posts ORDER BY spot<->point(4, 4), id LIMIT 2
SELECT id FROM posts WHERE open @> '2024-01-15'::timestamptz OR open && tstzrange($1, $2, '[]') OR open -|- '[2024-02-01,2024-02-02)' -- ('2024-04-01', NULL)
SELECT lower(open), upper(open), isempty(open), upper_inf(open) FROM posts
SELECT id, ip <<= '10.0.0.0/8', ip >>= $1, host(ip), family(ip) FROM users -- ('10.0.0.1')
SELECT extra -> 'a', extra ? 'b', extra @> 'a=>1', akeys(extra), hstore_to_json(extra) FROM users
SELECT id, nlevel(path), path <@ 'top', path ~ '*.a.*', subpath(path, 0, 1) FROM posts
SELECT flags & B'0011', flags # X'F', flags | '1000', ~flags, flags << 1, B'1' || flags, flags::int FROM posts
SELECT 5 # 3, @ -4, |/ 16.0, ||/ 27.0, ~ 1 + 1, 2 ^ 3 ^ 2, 1 << 2 + 1, 1<-1, 3*-2, 1<>-1, 7%4, id&1 FROM posts
SELECT title ~ 'F' = true, 'a' || title ~ 'aF', id <~> 2 + 1, id OPERATOR(pg_catalog.+) 1 * 2, title ^@ 'F' FROM posts
SELECT id, title SIMILAR TO '(F|T)%s', title NOT SIMILAR TO $1, title SIMILAR TO 'a#_b%' ESCAPE '#' FROM posts -- ('L%')
SELECT id FROM posts WHERE id BETWEEN SYMMETRIC 4 AND 1 + 1 AND author NOT BETWEEN SYMMETRIC 9 AND 3
SELECT id FROM posts ORDER BY score USING >, id USING <
SELECT overlay(title PLACING 'x' FROM 2 FOR 3), overlay(title PLACING $1 FROM id), title IS NFC NORMALIZED, substring(title FROM '[a-z]+') FROM posts -- ('y')
-- Time
SELECT seen AT TIME ZONE 'Asia/Tokyo', (seen AT TIME ZONE $1)::date, timezone('UTC', seen), born AT TIME ZONE 'UTC' FROM users -- ('America/Lima')
SELECT made AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Paris', made + interval '1 day' > now() AT TIME ZONE 'UTC', made AT TIME ZONE INTERVAL '2 hours' FROM posts
SELECT date_trunc('month', seen AT TIME ZONE 'UTC'), extract(hour FROM seen AT TIME ZONE 'UTC'), count(*) FROM users GROUP BY 1, 2
SELECT date_trunc('day', seen, 'Asia/Tokyo'), date_bin('15 minutes', seen, '2020-01-01'), to_char(seen, 'YYYY'), extract(epoch FROM seen) FROM users
SELECT made::timestamp(0), CAST(made AS time(0)), CAST($1 AS timestamp(3)), (made - '2024-01-01')::interval(0), (made - '2023-01-01')::interval day FROM posts -- ('2024-01-01 00:00:00.12345')
SELECT INTERVAL '1-2' YEAR TO MONTH, INTERVAL '1 2:03:04' DAY TO MINUTE, INTERVAL '1.234' SECOND(1), '1:30'::interval minute to second
SELECT made + make_interval(days => id, hours := 2), make_interval(secs => $1), scaled(id, plus => 1), scaled(x => id) FROM posts -- (1.5)
SELECT id, (made, made + interval '1 day') OVERLAPS ($1::timestamp, interval '2 days') FROM posts -- ('2024-01-01')
SELECT current_timestamp(0) > made, localtimestamp(6) > made, current_time(1) IS NULL, statement_timestamp() > made FROM posts
SELECT made - ($1 || ' days')::interval, made + $2 * interval '1 minute', justify_hours(made - '2020-01-01'), isfinite(made) FROM posts -- (2, 3)
-- Aggregates
SELECT author, percentile_cont(0.5) WITHIN GROUP (ORDER BY score), percentile_disc($1::float) WITHIN GROUP (ORDER BY made DESC), mode() WITHIN GROUP (ORDER BY state) FROM posts GROUP BY author -- (0.9)
SELECT percentile_cont(ARRAY[0.25, 0.75]) WITHIN GROUP (ORDER BY id) FILTER (WHERE id > 1), rank(3, 1) WITHIN GROUP (ORDER BY id DESC, author NULLS FIRST) FROM posts
SELECT round(percentile_cont(0.5) WITHIN GROUP (ORDER BY stars)::numeric, 1), count(*) FROM (SELECT * FROM notes ORDER BY body) n
SELECT u.id, (SELECT mode() WITHIN GROUP (ORDER BY p.title) FROM posts p WHERE p.author = u.id), (SELECT regr_count(p.id, p.id) FROM posts p WHERE p.author = u.id) FROM users u
SELECT bit_or(id), bit_and(flags), corr(id, author), every(id > 0), max(tags), string_agg(raw, '' ORDER BY id), range_agg(open) FROM posts
SELECT string_agg(DISTINCT mail, ',' ORDER BY mail), max(mail), min(ip), max(name) FROM users
-- Functions and names
SELECT current_schema, current_schema(), current_database(), current_user, session_user, current_setting('search_path'), current_schemas(false), version() IS NULL
SELECT length(raw), encode(raw, 'hex'), md5(raw), sha256(raw), octet_length(raw), convert_from('\x61', 'UTF8'), encode(digest(title, 'sha1'), 'base64') FROM posts
SELECT regexp_match(title, '(\w+) '), regexp_split_to_array(title, ' '), quote_ident(title), to_hex(id), width_bucket(score, 0, 5, 5), num_nonnulls(author, data), div(id, 2), bit_length(title) FROM posts
SELECT count(DISTINCT gen_random_uuid()), count(DISTINCT u) FROM (SELECT gen_random_uuid() AS u FROM posts) s, notes
SELECT pg_try_advisory_xact_lock(hashtext($1)), pg_typeof(1.5), 'users'::regclass, to_regclass('nothing'), pg_size_pretty(1024::bigint) -- ('key')
SELECT uuid '00000000-0000-0000-0000-000000000001' = token, inet '10.0.0.1' = ip, jsonb '{}', int4range(1, karma::int + 1) FROM users
SELECT settings.id member, settings.name operator, format.id sort FROM users settings JOIN posts format ON format.author = settings.id
-- A parameter keeps its type when the plan no longer reads it
SELECT id FROM posts WHERE tags = $1 AND false -- ('{a}')
SELECT id FROM (SELECT id, tags && $1 AS hit, data -> $2 AS part, id = ANY($3) AS listed FROM posts) s -- ('{a}', 'b', '{1}')
SELECT id FROM users WHERE (mail = $1 OR $1 IS NULL) AND (true OR home = $2::address) -- ('ann@x.org', NULL)
