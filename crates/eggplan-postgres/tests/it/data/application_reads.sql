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
-- As Django writes them
SELECT "users"."id" FROM "users" WHERE UPPER("users"."name"::text) LIKE UPPER($1) AND "users"."mail"::text ~* $2 ORDER BY "users"."id" ASC LIMIT 21 -- ('%n%', 'ORG')
SELECT DATE_TRUNC($1, "users"."seen" AT TIME ZONE $2) AS "month", COUNT("users"."id") AS "n" FROM "users" GROUP BY 1 ORDER BY 1 ASC -- ('month', 'UTC')
SELECT id FROM users WHERE EXTRACT(ISODOW FROM seen AT TIME ZONE 'UTC') + 1 = 6 AND (seen AT TIME ZONE 'UTC')::time >= '10:00' AND EXTRACT(SECOND FROM DATE_TRUNC('second', seen AT TIME ZONE 'UTC')) = 0
SELECT id FROM posts WHERE (data -> 'kind') IN ('"essay"'::jsonb, '"x"') AND NOT ((data #> ARRAY['by', 'x']) = 'null'::jsonb AND data IS NOT NULL)
SELECT COALESCE(ARRAY_AGG(DISTINCT p.title ORDER BY p.title) FILTER (WHERE p.state = 'live'), '{}'::text[]), STRING_AGG(p.title, $1 ORDER BY p.id), JSONB_AGG(p.score ORDER BY p.id DESC) FROM posts p -- ('|')
SELECT id, JSONB_BUILD_OBJECT(($1)::text, title, ('n')::text, id), CASE WHEN tags IS NULL THEN NULL ELSE coalesce(array_length(tags, 1), 0) END FROM posts -- ('t')
SELECT id FROM posts WHERE tags[1:2] @> (ARRAY['pets'])::text[] AND tags[$1] = $2 AND tags = (ARRAY[$2, 'food'])::text[] -- (1, 'pets')
SELECT id, ts_rank(to_tsvector(COALESCE(title, '') || ' ' || COALESCE((score)::text, '')), plainto_tsquery($1)) AS rank FROM posts ORDER BY 2 DESC, 1 -- ('fat')
SELECT COUNT(*) FROM (SELECT DISTINCT u.id AS col1, u.roles AS col2 FROM users u LEFT OUTER JOIN posts p ON (u.id = p.author) WHERE (p.tags && ARRAY['pets']::text[] OR u.active)) subquery
SELECT $1 AS a FROM users WHERE HOST(ip) LIKE $2 LIMIT 1 -- ('1', '10%')
SELECT id, (seen + make_interval(0, 0, 0, id::int)), (born + interval '1 day')::date, STATEMENT_TIMESTAMP() > seen, ENCODE(DIGEST(name, 'sha256'), 'hex') FROM users
SELECT id FROM posts WHERE EXISTS(SELECT 1 AS a FROM notes u0 WHERE (u0.post = (posts.id) AND u0.stars IN ($1, $2)) LIMIT 1) -- (1, 3)
SELECT id FROM posts WHERE (EXTRACT(EPOCH FROM (made - '2024-01-01'::timestamp)) / 3600)::double precision BETWEEN $1 AND $2 -- (0, 100)
-- As Rails writes them
SELECT 1 AS one FROM "users" WHERE LOWER("users"."mail") = LOWER($1) AND "users"."id" != $2 LIMIT $3 -- ('ANN@x.org', 2, 1)
SELECT "posts".* FROM "posts" WHERE ('pets' = ANY (tags)) AND (data->>'kind' IS NOT NULL) ORDER BY array_position(ARRAY[2,1]::int[], id)
SELECT "posts".id FROM "posts" ORDER BY CASE WHEN "posts"."state" = 'live' THEN 1 WHEN "posts"."state" = 'gone' THEN 2 END ASC, id
SELECT COUNT(*) AS count_all, DATE_TRUNC('day', seen::timestamptz AT TIME ZONE 'Etc/UTC')::date AS day FROM users WHERE (seen IS NOT NULL) GROUP BY DATE_TRUNC('day', seen::timestamptz AT TIME ZONE 'Etc/UTC')::date
SELECT posts.id FROM posts INNER JOIN (SELECT id AS search_id, (ts_rank((to_tsvector('simple', coalesce(title::text, ''))), (to_tsquery('simple', ''' ' || 'fat' || ' ''' || ':*')), 0)) AS rank FROM posts WHERE ((to_tsvector('simple', coalesce(title::text, ''))) @@ (to_tsquery('simple', ''' ' || 'fat' || ' ''')))) AS s ON posts.id = s.search_id ORDER BY s.rank DESC, posts.id ASC
SELECT id FROM users WHERE extra -> 'a' = '1' AND exist(extra, 'b') AND extra ?& ARRAY['a'] AND extra @> hstore('a', '1')
SELECT id FROM posts WHERE (data ->> 'n')::int > 1 AND id = 1 OR (data ->> 'flag')::boolean IS TRUE
SELECT id FROM posts WHERE tags::text ILIKE '%pet%' AND readers <> '{}' AND NOT readers @> ARRAY[id]::bigint[] AND (readers)[1] IN (SELECT id FROM users)
SELECT (current_setting('app.user', true))::bigint, nullif(current_setting('app.user', true), '')::int = id FROM users
SELECT id FROM users WHERE id = (SELECT current_setting('app.user', true)::bigint) OR seen > CURRENT_DATE - INTERVAL '1' YEAR
-- As SQLAlchemy writes them
SELECT posts.data[$1::TEXT] AS anon_1, CAST((posts.data ->> $2::TEXT) AS INTEGER) AS anon_2, posts.tags[$3::INTEGER] AS anon_3 FROM posts -- ('n', 'n', 1)
SELECT id FROM posts WHERE $1::VARCHAR = ANY (posts.tags) AND posts.title ILIKE '%' || $2::VARCHAR || '%' ESCAPE '/' AND posts.tags @> $3::TEXT[] -- ('pets', 'fat', '{}')
SELECT id FROM posts WHERE id IN (NULL) AND (1 != 1) OR (id, author) IN (SELECT CAST(NULL AS INTEGER), CAST(NULL AS BIGINT) WHERE 1!=1) OR made > $1::TIMESTAMP WITHOUT TIME ZONE -- ('2024-02-01')
SELECT array_agg(posts.id ORDER BY posts.made DESC, id) FILTER (WHERE posts.state != $1::state), (array_agg(title ORDER BY id))[1], (array_agg(title ORDER BY id))[1:2] FROM posts -- ('gone')
SELECT id FROM posts WHERE score / CAST($1 AS NUMERIC) > 1 AND title IS NOT DISTINCT FROM $2 FETCH FIRST ($3::INTEGER) ROWS ONLY -- (2, 'Fat cats', 5)
SELECT id FROM posts ORDER BY id OFFSET ($1::INTEGER) ROWS FETCH FIRST ($2::INTEGER) ROWS ONLY -- (1, 2)
SELECT coalesce(max(id), $1::INTEGER), jsonb_build_object($2::VARCHAR, count(*)), timezone($3::VARCHAR, max(made)) FROM posts -- (0, 'n', 'UTC')
-- As Prisma, Drizzle, Hasura and PostgREST write them
SELECT "public"."posts"."id", "public"."posts"."state"::text, "public"."posts"."tags" FROM "public"."posts" WHERE ("public"."posts"."state" IN (CAST($1::text AS "public"."state"), CAST($2::text AS "public"."state")) AND 1=1) ORDER BY "public"."posts"."id" ASC LIMIT $3 OFFSET $4 -- ('live', 'gone', 5, 0)
SELECT id FROM "public"."posts" WHERE ("public"."posts"."id") IN (SELECT "t1"."post" FROM "public"."notes" AS "t1" WHERE ("t1"."stars" > $1 AND "t1"."post" IS NOT NULL)) OFFSET $2 -- (1, 0)
SELECT id FROM posts WHERE (("public"."posts"."data"#>ARRAY[$1]::text[])::jsonb @> $2 AND (JSONB_TYPEOF(("public"."posts"."data"#>ARRAY[$1]::text[])) = 'array')) -- ('to', '[1]')
SELECT t1.id, a.__prisma_data__ AS posts FROM users t1 LEFT JOIN LATERAL (SELECT COALESCE(JSONB_AGG(__prisma_data__), '[]') AS __prisma_data__ FROM (SELECT t4.__prisma_data__ FROM (SELECT JSONB_BUILD_OBJECT('id', t3.id, 'tags', t3.tags, 'raw', encode(t3.raw, 'base64')) AS __prisma_data__, t3.id FROM (SELECT t2.* FROM posts t2 WHERE t1.id = t2.author) t3) t4 ORDER BY t4.id DESC LIMIT $1) t5) a ON true -- (5)
SELECT id FROM posts WHERE id >= (SELECT id FROM posts WHERE (id) = ($1)) AND to_tsvector(concat_ws(' ', title, state)) @@ to_tsquery($2) -- (1, 'fat')
SELECT u.id, p.data AS posts FROM users u LEFT JOIN LATERAL (SELECT coalesce(json_agg(json_build_array(x.id, x.title, y.data) ORDER BY x.id), '[]'::json) AS data FROM (SELECT *, row_number() OVER (ORDER BY id) FROM posts WHERE posts.author = u.id) x LEFT JOIN LATERAL (SELECT json_build_array(n.body) AS data FROM (SELECT * FROM notes WHERE notes.post = x.id ORDER BY body LIMIT $1) n) y ON true) p ON true -- (1)
SELECT coalesce(json_agg("root" ORDER BY "key" DESC), '[]') AS "root" FROM (SELECT row_to_json((SELECT "e" FROM (SELECT "b"."id" AS "id", "r"."by" AS "by") AS "e")) AS "root", "b"."id" AS "key" FROM (SELECT * FROM posts WHERE ('true')) AS "b" LEFT OUTER JOIN LATERAL (SELECT row_to_json((SELECT "e" FROM (SELECT "u"."name" AS "name") AS "e")) AS "by" FROM (SELECT * FROM users WHERE (("b"."author") = ("id")) LIMIT 1) AS "u") AS "r" ON ('true')) AS "all"
WITH source AS (SELECT posts.id, row_to_json(a.*)::jsonb AS by FROM posts LEFT JOIN LATERAL (SELECT u.born FROM users u WHERE u.id = posts.author) a ON TRUE WHERE posts.id = ANY($1) ORDER BY id) SELECT null::bigint AS total, pg_catalog.count(t) AS page, coalesce(json_agg(t), '[]') AS body, nullif(current_setting('response.headers', true), '') AS headers FROM (SELECT * FROM source) t -- ('{1,3,4}')
-- As Hibernate, jOOQ, Entity Framework and Ecto write them
select u1_0.id, u1_0.name from users u1_0 where lower(u1_0.name) like lower(('%'||$1||'%')) escape '' order by u1_0.id offset $2 rows fetch first $3 rows only -- ('n', 0, 5)
select p1_0.id from posts p1_0 where p1_0.title like replace($1, '\', '\\') escape $2 and p1_0.id = any ($3) -- ('Fat%', '!', '{1,5}')
select extract(epoch from p.made - timestamp '2024-01-01') * 1e9, (p.made + (1) * interval '1 day'), position('a' in p.title), substring(p.title from 2 for $1), trim(BOTH ' ' from p.title), cast(p.id as varchar(255)), character_length(p.title) from posts p -- (2)
select count(distinct (p.id, p.author)), count(distinct case when p.score > $1 then p.id end), every(p.id > 0) from posts p -- (2)
select u.id, (select coalesce(jsonb_agg(jsonb_build_array(v0, v1)), jsonb_build_array()) from (select p.id as v0, p.title as v1 from posts p where p.author = u.id order by p.id) t) from users u
SELECT u.id FROM users AS u WHERE u.name = ANY ($1) OR (u.mail IS NULL AND array_position($1, NULL) IS NOT NULL) OR strpos(u.name, $2) > 0 -- ('{Ann,NULL}', 'i')
SELECT count(*)::int, COALESCE(sum(p.score), 0.0), date_part('year', max(p.made))::int, avg(p.id::double precision) FROM posts AS p WHERE NOT (p.id = ANY ($1) AND p.id = ANY ($1) IS NOT NULL) -- ('{1}')
SELECT p0.id FROM posts AS p0 WHERE (p0.author = ANY($1)) AND (p0.made > $2::timestamp + (-1::numeric * interval '1 day')) AND (p0.state = ANY('{live,draft}')) AND ((p0.data#>'{"n"}') = $3) ORDER BY p0.author, p0.id -- ('{1,4}', '2024-01-01', '3')
-- As sqlc and Diesel pass them on
SELECT id, COUNT(*) OVER() AS count FROM users WHERE CASE WHEN $1 :: uuid != '00000000-0000-0000-0000-000000000000'::uuid THEN (LOWER(name)) > (SELECT LOWER(name) FROM users WHERE token = $1) ELSE true END AND CASE WHEN cardinality($2 :: text[]) > 0 AND 'member' != ANY($2 :: text[]) THEN roles :: text[] && $2 :: text[] ELSE true END ORDER BY id OFFSET $3 LIMIT NULLIF($4 :: int, 0) -- ('00000000-0000-0000-0000-000000000000', '{staff}', 0, 0)
SELECT id FROM posts WHERE CASE WHEN cardinality($1 :: state[]) > 0 THEN state = ANY($1 :: state[]) ELSE true END ORDER BY id LIMIT CASE WHEN $2 :: integer > 0 THEN $2 END -- ('{live}', 2)
SELECT id FROM posts WHERE COALESCE(array_length($1::uuid[], 1), 0) = 0 AND title ILIKE concat('%', $2::text, '%') ORDER BY id LIMIT COALESCE(NULLIF($3::int, 0), 100) -- ('{}', 'fat', 0)
SELECT id FROM posts ORDER BY id LIMIT cardinality($1::int[]) OFFSET ($2::jsonb ->> 'skip')::int -- ('{1,1}', '{"skip": 1}')
SELECT coalesce((PERCENTILE_DISC(0.5) WITHIN GROUP(ORDER BY score) FILTER (WHERE state = 'live')), -1)::FLOAT, array_agg(DISTINCT author)::bigint[], array_remove(array_agg(DISTINCT author), NULL) FROM posts
SELECT (SELECT array_agg(id ORDER BY id) FROM posts WHERE author = u.id)::int[] || ARRAY[0], array_cat(array_append(roles::text[], 'member'), ARRAY(SELECT name::text FROM users b WHERE b.id = u.boss)) FROM users u
SELECT id FROM users WHERE (roles && (SELECT array_agg(r.name) FROM users r)) IS NOT TRUE AND seen IS DISTINCT FROM '0001-01-01 00:00:00Z'::timestamptz
SELECT id FROM posts WHERE data :: jsonb <@ $1 :: jsonb OR data -> $2 IS NOT NULL OR (data ->> 'kind') LIKE ANY ($3 :: text[]) -- ('{}', 'by', '{n%}')
SELECT id FROM posts WHERE made > NOW() - (($1::bigint || ' ms')::interval) OR made < to_timestamp($2::bigint) AT TIME ZONE 'utc' OR made::date = ANY($3::date[]) -- (5, 0, '{2024-02-10}')
SELECT id FROM users WHERE ($1::text IS NULL OR name = $1) AND ($2::state IS NULL OR $2 = 'live') AND coalesce($3, karma) = karma AND ($4::boolean IS NOT TRUE OR active) -- (NULL, NULL, NULL, true)
SELECT DISTINCT ON (author) author, id, jsonb_object_agg(title, id) OVER (PARTITION BY author) FROM posts ORDER BY author, made DESC, id
SELECT bool_or(tags @> $1), sum(cardinality(tags)), max(array_length(tags, 1)) + 1, round(avg(cardinality(tags)), 2), sum(CASE WHEN data ? 'n' THEN 1 ELSE 0 END) FROM posts -- ('{pets}')
SELECT id FROM posts WHERE ("posts"."id" = ANY($1)) AND (("posts"."author", "posts"."id") < (SELECT author, id FROM posts WHERE id = $2)) AND (path <@ $3) AND (subpath(path, 0, -1) = text2ltree('top')) -- ('{1,2}', 5, 'top')
SELECT id, substring(title, 1, cardinality(tags)), left(title, array_length(tags, 1)), repeat('*', cardinality(tags)), lag(id, cardinality('{1}'::int[])) OVER (ORDER BY id) FROM posts
SELECT id FROM users u WHERE u.id IN (SELECT (data ->> 'n')::bigint FROM posts) AND u.token::text <> ALL (SELECT title FROM posts) AND mail IN (SELECT mail FROM users)
SELECT a.id, b.id FROM posts a JOIN posts b ON a.tags && b.tags AND a.id < b.id LEFT JOIN users u ON u.id = (a.data ->> 'n')::bigint AND u.roles[1] = b.title
SELECT a.id, b.id FROM posts a FULL JOIN posts b ON a.tags[1] = b.tags[2]
SELECT id, greatest(tags[1], 'g'), nullif(tags[1], 'pets'), tags[1] BETWEEN 'a' AND 'z', CASE tags[1] WHEN 'pets' THEN 1 END, tags[1] IN ('food', $1), -readers[1], readers[1] * 2.5 FROM posts -- ('x')
SELECT title COLLATE "C" < 'a', tags[1] COLLATE "C", E'a\nb', U&'\0061', $q$it's$q$, 'a'  FROM posts
SELECT normalize(title), 1::money, '1'::"char", 'x'::name, 1::oid, 'a'::bytea, '1 day'::pg_catalog.interval, 1::pg_catalog.int8, id::bit(4), title::citext = 'LOST' FROM posts
SELECT date(made), text(ip), int4(score), float8(p.id), "timestamp"(born), pg_catalog.lower(title), public.scaled(p.id), pg_catalog.array_length(tags, 1) FROM posts p JOIN users u ON u.id = p.author
SELECT id, array_agg(author) OVER w, sum(id) FILTER (WHERE tags IS NULL) OVER w FROM posts WINDOW w AS (ORDER BY id)
(SELECT id, tags FROM posts ORDER BY id LIMIT 1) UNION ALL (SELECT id, roles::text[] FROM users) ORDER BY 1, 2
SELECT id FROM users WHERE id IN ((SELECT 1) UNION (SELECT 2)) OR EXISTS ((SELECT 1 WHERE false) UNION (SELECT 2 WHERE false))
SELECT ARRAY((SELECT 1) UNION (SELECT 2) ORDER BY 1), ARRAY(WITH x AS (SELECT 1 AS a) SELECT a FROM x), ARRAY(VALUES (1), (2))
SELECT author, percentile_cont(0.5) WITHIN GROUP (ORDER BY made - '2020-01-01'), extract(epoch FROM percentile_disc(0.5) WITHIN GROUP (ORDER BY made)) FROM posts GROUP BY ROLLUP (author)
SELECT id, date_part('dow', seen), extract(millennium FROM born), extract('week' FROM born), age(seen, '2020-01-01'), to_char(born, 'FMMonth'), seen::date - born, 'infinity'::timestamptz > seen, 'today'::date > born FROM users
SELECT id FROM users WHERE seen BETWEEN $1 AND $1::timestamptz + $2 * '1 second'::interval AND born < date $q$2000-01-01$q$ -- ('2024-03-01', 100000)
SELECT id AS user, name AS "order", karma limit_, active value FROM users
-- Where the optimizer moves what it does not know
SELECT count(DISTINCT to_jsonb(t)) FROM (SELECT gen_random_uuid() AS u FROM posts) t
SELECT (SELECT count(u.*)) FROM users u
SELECT u.id, u.prefs, json_agg(p.title ORDER BY p.id), count(n.post) FROM users u JOIN posts p ON p.author = u.id LEFT JOIN notes n ON n.post = p.id GROUP BY u.id
SELECT u.id, (SELECT count(*) FROM posts p WHERE p.title > u.prefs ->> 'theme' OR p.id = ANY(ARRAY[(u.prefs ->> 'n')::int])) FROM users u
SELECT u.id FROM users u WHERE EXISTS (SELECT FROM posts p WHERE to_jsonb(u) ->> 'id' = p.author::text AND p.spot <-> point(u.id, 0) < 9)
SELECT u.id, s.list, s.n FROM users u LEFT JOIN (SELECT author, ARRAY[author] AS list, ROW(1) AS n FROM posts) s ON s.author = u.id
SELECT u.id, s.one FROM users u LEFT JOIN (SELECT author, author = ANY($1) AS one FROM posts) s ON s.author = u.id -- ('{}')
SELECT p.id FROM posts p JOIN users u ON u.id = p.author WHERE p.author = ANY($1) -- ('{1,4}')
SELECT p.id FROM posts p JOIN notes n ON n.stars = p.id WHERE p.id <> ALL($1) AND n.stars = ANY($2) -- ('{3}', '{1,3}')
SELECT id, ARRAY[name] || roles, to_json(code), ROW(karma, code) FROM users WHERE name = 'Ann' AND code = 'ab' AND karma = 5
SELECT t.k, count(*), to_json(t) FROM (SELECT id % 2 AS k FROM posts) t GROUP BY t.k, t.*
SELECT json_agg(x ORDER BY x.id) FROM (SELECT id, score FROM posts UNION ALL SELECT id, karma FROM users WHERE id > 9) x
SELECT array_agg(id), json_agg(id) FROM (SELECT id FROM posts ORDER BY made DESC, id) s
SELECT v, to_json(v) FROM (VALUES (1, 'a'), (2, NULL)) v
SELECT to_json(j) FROM (users u JOIN notes n ON n.author = u.id) j
SELECT id, xmin::text <> '', tableoid::regclass, to_json(p) FROM ONLY posts p
SELECT p.id, to_json(t), t.tag = ANY(p.tags) FROM posts p LEFT JOIN LATERAL unnest(p.tags) WITH ORDINALITY t (tag, n) ON true
SELECT p.id, e, e ->> 0, ARRAY(SELECT x FROM unnest(p.tags) x ORDER BY x DESC) FROM posts p, jsonb_array_elements(p.data -> 'to') e
SELECT to_json(s) FROM (SELECT id, unnest(tags) AS tag FROM posts) s
SELECT json_agg(e ORDER BY e.key), ARRAY(SELECT generate_series(3, 1, -1)), ARRAY(SELECT unnest('{b,a}'::text[])) FROM posts p, jsonb_each(p.data) e WHERE p.id = 2
SELECT id FROM posts WHERE id = ANY(SELECT unnest($1::int[])) AND (made, id) > ($2, $3) ORDER BY id FOR UPDATE -- ('{1,2}', '2020-01-01', 0)
-- json and point have no equality, and come through a grouping by their table's key
SELECT u.*, count(p.id) FROM users u LEFT JOIN posts p ON p.author = u.id GROUP BY u.id ORDER BY u.id
SELECT u.* FROM users u JOIN posts p ON p.author = u.id GROUP BY u.id
SELECT u.prefs, p.spot, array_agg(n.body ORDER BY n.body) FROM users u JOIN posts p ON p.author = u.id JOIN notes n ON n.post = p.id GROUP BY u.id, p.id HAVING count(*) > 1
SELECT u.prefs, max(p.id) FROM users u JOIN posts p ON p.author = u.id WHERE u.id = 1 GROUP BY u.id
SELECT u.prefs, string_agg(p.title, '' ORDER BY p.id) FROM posts p LEFT JOIN users u ON p.author = u.id WHERE p.id IN (SELECT post FROM notes) GROUP BY u.id
SELECT u.prefs, count(DISTINCT p.title), (SELECT count(*) FROM notes n WHERE n.author = u.id) FROM users u JOIN posts p ON p.author = u.id WHERE (u.prefs ->> 'n')::int > 0 GROUP BY u.id
SELECT u.prefs, count(DISTINCT n.body) FROM users u, notes n WHERE u.id = $1 AND u.id > (SELECT min(stars) - 1 FROM notes) GROUP BY u.id -- (1)
SELECT u.prefs FROM users u WHERE u.id IN (SELECT author FROM posts) AND EXISTS (SELECT FROM notes n WHERE n.author < u.id)
SELECT DISTINCT ON (u.id) u.prefs, p.spot FROM users u JOIN posts p ON p.author = u.id ORDER BY u.id, p.id
-- Text that is cast still finds its function
SELECT id FROM titled($1::text) -- ('Fat')
SELECT id FROM titled('Fat'::varchar)
SELECT * FROM regexp_split_to_table($1::text, ','::text) -- ('a,b')
SELECT n, n FROM (SELECT ticket('line.a'::text) AS n FROM users) s WHERE n > 2
SELECT count(DISTINCT n) FROM (SELECT ticket($1::text) AS n FROM users) s WHERE n = n -- ('line.a')
-- Columns without an equality, beside a grouped key
SELECT u.*, count(*) FROM users u JOIN posts p ON p.author = u.id JOIN notes n ON n.author = u.id WHERE u.id IN (SELECT stars FROM notes) OR u.active GROUP BY u.id
SELECT u.prefs, u.roles, count(p.id) FROM users u LEFT JOIN posts p ON p.author = u.id FULL JOIN notes n ON n.author = u.id GROUP BY u.id
SELECT u.prefs, array_agg(u.prefs ->> 'theme') FROM users u LEFT JOIN posts p ON p.author = u.id WHERE u.name = 'Cy' OR EXISTS (SELECT FROM notes n WHERE n.author = u.boss) GROUP BY u.id HAVING u.prefs IS NOT NULL
SELECT p.spot, p.grid, rank() OVER (ORDER BY p.spot[0]) FROM posts p JOIN notes n ON n.post = p.id WHERE random() < 2 GROUP BY p.id, n.stars + 0 * random()
SELECT u.prefs, p.state, count(*) FROM users u JOIN posts p ON p.author = u.id GROUP BY u.id, ROLLUP (p.state)
SELECT id, roles, count(*) FROM (SELECT id, roles FROM users GROUP BY ROLLUP (id, roles)) s GROUP BY id, roles
SELECT id, roles, grouping(roles) FROM users GROUP BY roles, ROLLUP (boss), id
-- Queries that open with a bracket
SELECT id, ((SELECT title FROM posts WHERE id = u.id) UNION (SELECT body FROM notes WHERE post = u.id) ORDER BY 1 LIMIT 1) FROM users u
SELECT id FROM users WHERE id = ANY ((SELECT author FROM posts) EXCEPT (SELECT author FROM notes))
SELECT id, id > ALL (((SELECT author FROM posts)) INTERSECT (SELECT boss FROM users WHERE id > 1)) FROM users
SELECT (((SELECT id FROM posts) ORDER BY 1 DESC LIMIT 1) + 1) * ((SELECT 2) + 1)
-- What tools ask of the catalog
SELECT pg_is_other_temp_schema(relnamespace), pg_relation_is_updatable(oid, false) FROM pg_class WHERE relname = 'cards'
SELECT default_version FROM pg_available_extensions() WHERE name = 'hstore'
