-- One query to a line. PostgreSQL takes each, and eggplan must give the same columns and rows.

-- Names
SELECT * FROM t
SELECT T.A, "b", public.t.c, (a), t.* FROM T
SELECT x.p, x.b FROM t AS x (p)
SELECT a AS "A", b AS a, 1 one, 2 AS "select" FROM t
SELECT "Mixed Case" FROM nothing
SELECT * FROM totals WHERE total > 2
SELECT * FROM totals x JOIN totals y ON x.a = y.total
SELECT * FROM sorted LIMIT 2
TABLE t
SELECT 1, 'a', NULL, true, 1.50, 1e3, .5, 2147483648, -2147483648, 9223372036854775808, E'a\tb', $$it's$$
SELECT a::text, 1::bigint, CAST(a + 1 AS numeric), CASE WHEN a > 1 THEN 1 END, CASE WHEN a > 1 THEN 1 ELSE b END, (SELECT max(id) FROM u), EXISTS (SELECT 1), DATE '2020-01-01' FROM t
SELECT year, name, value, text, date FROM (SELECT 1 AS year, 2 AS name, 3 AS value, 4 AS text, 5 AS date) x

-- Machine-written SQL
SELECT ALL - + - a, + b, - - 3, - ( - ( + a ) ) * - 2 AS col0 FROM t AS cor0
SELECT DISTINCT - 7 / 2, - 7 % 2, 7 / - 2, 2 ^ 3, - 2 ^ 2, 2 * 3 % 4, 1 - 2 - 3 FROM t
SELECT a + NULL, NULL * b, a = NULL, NULL IS NULL, NOT NULL, CAST(NULL AS integer) / a FROM t
SELECT * FROM t WHERE NULL
SELECT * FROM t WHERE NOT NULL BETWEEN NULL AND a OR NOT a IS NULL
SELECT * FROM t WHERE NULL NOT IN (a, NULL) OR - a NOT BETWEEN + 1 AND NULL
SELECT * FROM t WHERE NOT ( + a ) <> - b AND NOT ( NULL ) IS NOT NULL
SELECT count(*), count(ALL 1), sum(DISTINCT - 3), min(ALL + 2) * - count(*), max(NULL), count(NULL), avg(5) FROM t
SELECT count(*), sum(1) FROM nothing
SELECT count(*)
SELECT 1 HAVING false
SELECT 1 FROM t HAVING count(*) > 1
SELECT 1 FROM t ORDER BY count(*)
SELECT 1 WHERE false
SELECT * FROM (t AS x CROSS JOIN t AS y) WHERE x.a = -y.b + 4
SELECT * FROM ((t x JOIN u ON x.a = u.id) LEFT JOIN t y ON NOT NULL IS NULL)
SELECT j.id FROM (t JOIN u USING (a)) AS j
SELECT a=-7, a<-1, a*-1, a<>-7, a!=1, a>=+1 FROM t
SELECT nullif(a, 1), nullif(a, 1.0) / 4, coalesce(NULL, a, 2.5), greatest(a, b, NULL), least(a, 0.5) FROM t
SELECT CASE a WHEN 1 THEN 'one' WHEN NULL THEN 'null' ELSE c END, CASE WHEN NULL THEN NULL END FROM t
SELECT a = b IS NULL, a < b IS NOT TRUE, a > b IS FALSE, a > b IS NOT FALSE, a = b IS UNKNOWN, NOT a = b, a IS DISTINCT FROM b, a IS NOT DISTINCT FROM b + 0 AND true FROM t
SELECT a BETWEEN 1 AND 2 AND b = 2, a IN (1, 2) = true, c || 'x' LIKE '%xx', a NOTNULL FROM t
SELECT a IS DISTINCT FROM 1 OR b = 2, a IS NOT DISTINCT FROM b AND b = 3 FROM t

-- Types
SELECT id / 2, price / 4, ratio / 2, id + price, price * ratio, a * id, price % 2, -price FROM u
SELECT small + small, small * 100000, r + r, r * 2, r = 0.1, r > 2, coalesce(r, 1), small / 2.0 FROM e
SELECT * FROM u WHERE id = '1' OR price = '2.55' OR price = '-0.451' OR ratio < '0'
SELECT id IN (1.0, 2.5, '4'), price IN (10, 2.55), ratio IN (0.5, 1), name IN ('one', NULL) FROM u
SELECT CASE WHEN id > 1 THEN id ELSE price END / 3, CASE WHEN id > 1 THEN price ELSE '1.234' END, coalesce(ratio, id) FROM u
SELECT price::int, ratio::int, id::boolean, (id > 1)::int, price::numeric(4, 1), id::text, '12'::int, name::varchar(2), 2.5::int, ratio::numeric FROM u
SELECT name::char(5) = 'Two', 'abc'::varchar(2), CAST(12345 AS varchar(3)), 'yes'::boolean, '1.5'::real FROM u
SELECT day + 1, day - 1, 1 + day, day - DATE '2023-01-01', day + span, day - INTERVAL '1' MONTH, at - day, at + '1 hour', span * 2, span / 2, -span, clock + span, day + clock FROM e
SELECT day = at, day < '2024-01-01', at >= '2024-02-01', at BETWEEN day AND day + 90, coalesce(day, at), span > '29 days', ok = 'f', ok AND NULL FROM e
SELECT INTERVAL '90' DAY, INTERVAL '1 year 2 months', INTERVAL '1.5' DAY, INTERVAL '14 months' YEAR, INTERVAL '3' HOUR, TIMESTAMP '2020-01-01 10:00', TIME '01:02'
SELECT extract(year FROM day) / 100, extract(dow FROM day), extract(second FROM at), extract(epoch FROM at), date_part('Months', at), extract(hour FROM clock), extract(day FROM span) FROM e
SELECT date_trunc('month', at), date_trunc('WEEK', at), date_trunc('quarter', day), at::date, day::timestamp, make_date(2024, 2, 29), date(at) FROM e
SELECT day < current_date, at < now(), now() - at > INTERVAL '1 day', localtimestamp > at, current_timestamp = now() FROM e
SELECT sum(small), sum(r), avg(small), min(day), max(at), sum(span), bool_and(ok), every(ok), bool_or(ok) FROM e
SELECT sum(id) / 3, sum(a) / 3, avg(id), sum(price), avg(ratio), stddev(id), variance(price), var_pop(ratio), count(*) / 3 FROM u

-- Functions, on columns and on constants
SELECT abs(price), abs(-id), sign(id), sign(price), round(price), round(price, 1), round(ratio), round(id, 1), round(id), trunc(price, 1), ceil(price), ceiling(ratio), floor(price), floor(id / 2), mod(id, 2) FROM u
SELECT abs(-2.50), sign(-0.1), round(2.5), round(-0.45, 1), round(2.5::float8), round(1250, -2), round(1.5, 3), trunc(-1.99), trunc(-0.04, 1), ceil(-0.5), floor(-0.5), mod(-7, 2)
SELECT sqrt(id), power(id, 2), power(price, 2), exp(ratio), ln(id), log(100), sqrt(2.0), pi(), degrees(ratio), id & 1, id | 8, id << 2, ~id FROM u
SELECT sqrt(16), power(2, 10), exp(0), ln(1), 6 & 3, 6 | 3, cos(0)
SELECT name || id, id || name, name || NULL, concat(name, NULL, price, true), concat_ws('-', name, NULL, id), upper(name), lower(name), length(name), char_length(name), reverse(name) FROM u
SELECT 'a' || 1, concat('a', NULL, 1.50, false), concat_ws(',', 'a', NULL, 2), concat_ws(NULL, 'a'), upper('é'), length('é'), octet_length('é'), ascii('é'), chr(233), repeat('ab', 2), repeat('a', -1)
SELECT substring(name FROM 2 FOR 2), substring(name FOR 1), substr(name, 0, 2), substring(name, id), left(name, -1), right(name, 2), position('o' IN name), strpos(name, ''), replace(name, 'o', '00') FROM u
SELECT substring('hello' FROM -1 FOR 4), substr('héllo', 2), left('abc', -1), right('abc', -1), right('abc', 9), position('l' IN 'héllo'), replace('aaa', '', 'b'), translate('abc', 'ab', 'x')
SELECT trim(name), trim(BOTH 'oe' FROM name), trim(LEADING 'T' FROM name), trim(TRAILING FROM name), btrim(name, 'e'), lpad(name, 5, 'xy'), rpad(name, 2), split_part(name, 'n', 2), starts_with(name, 'o'), initcap(name), md5(name) FROM u
SELECT trim('  a '), trim(LEADING 'x' FROM 'xxax'), lpad('é', 4, 'ab'), rpad('abc', 2), lpad('a', 3, ''), split_part('a,b', ',', -1), split_part('a,b', ',', 3), split_part('ab', '', 1)
SELECT extract(week FROM DATE '2021-01-03'), extract(isodow FROM DATE '2021-01-03'), extract(century FROM DATE '2000-01-01'), extract(millisecond FROM TIMESTAMP '2020-01-01 00:00:01.5'), extract(epoch FROM INTERVAL '13 months'), extract(epoch FROM DATE '1970-01-02'), date_trunc('week', TIMESTAMP '2021-01-03 10:00'), date_trunc('decade', TIMESTAMP '2021-01-03')
SELECT c LIKE 'a\_b', c LIKE 'a!_%' ESCAPE '!', c NOT LIKE '_', c ILIKE 'y', c LIKE '\%' ESCAPE '', c ~~ 'x', c !~~* 'X', c ~ '^a', c !~* 'y', regexp_replace(c, '.', '-', 'g') FROM t
SELECT c < 'a' COLLATE "C", c COLLATE "POSIX" = 'x' FROM t

-- Rows and lists
SELECT (a, b) = (1, 2), (a, b) <> (1, 2), (a, b) < (2, 0), (a, b) >= (1, 2), ROW(a, b, c) > ROW(1, 2, 'a'), (a, b) IS NULL, (a, b) IS NOT NULL, (a, b) IS DISTINCT FROM (2, NULL) FROM t
SELECT (a, b) IN ((1, 2), (2, 0)), (a, b) NOT IN ((3, 3), (NULL, 1)), (a, b) BETWEEN (1, 0) AND (2, 5) FROM t
SELECT a = ANY (ARRAY[1, 3]), a <> ALL (ARRAY[1, NULL]), a > SOME (ARRAY[2, 0]), c = ANY (ARRAY['x'::varchar]::text[]) FROM t

-- Joins
SELECT * FROM t JOIN u USING (a)
SELECT *, t.a, u.a FROM t RIGHT JOIN u USING (a)
SELECT * FROM t FULL JOIN u USING (a)
SELECT * FROM t x NATURAL JOIN t y
SELECT * FROM t NATURAL LEFT JOIN e
SELECT * FROM t x JOIN t y USING (c, a) FULL JOIN u USING (a)
SELECT u.* FROM t JOIN u USING (a)
SELECT * FROM t, u RIGHT JOIN e ON small = id + 3
SELECT * FROM t LEFT JOIN u JOIN e ON small = id + 3 ON t.a = u.a
SELECT * FROM t, LATERAL (SELECT id FROM u WHERE u.a = t.a ORDER BY id LIMIT 1) x
SELECT * FROM t LEFT JOIN LATERAL (SELECT t.a, t.a + id AS s FROM u WHERE id > t.b) x ON s > 4
SELECT * FROM t, u JOIN LATERAL (SELECT t.a + u.id AS s) x ON s = 3
SELECT * FROM t JOIN u ON u.id = (SELECT max(id) FROM u y WHERE y.a = t.a)
SELECT * FROM t LEFT JOIN u ON u.id IN (SELECT b FROM t) AND EXISTS (SELECT 1 FROM t y WHERE y.a = t.b)
SELECT * FROM t LEFT JOIN u ON EXISTS (SELECT 1 FROM t y WHERE y.a = t.a AND y.b = u.id)
SELECT * FROM t RIGHT JOIN u ON t.a IN (SELECT y.a FROM t y WHERE y.b = u.id)
SELECT * FROM t FULL JOIN u ON t.a = u.id AND u.id > (SELECT min(id) FROM u)

-- Subqueries
SELECT a IN (SELECT a FROM u), a NOT IN (SELECT a FROM nothing), a > ALL (SELECT id FROM u WHERE id < 3), a <= ANY (SELECT price FROM u), a IN ((SELECT id FROM u)) FROM t
SELECT (a, b) IN (SELECT a, id FROM u), (a, b) NOT IN (SELECT a, id FROM u), (a, b) < ALL (SELECT id, a FROM u), (a, b) = (SELECT 1, 2) FROM t
SELECT (SELECT t.a), (SELECT (SELECT t.a + u.id) FROM u WHERE id = 1), (SELECT a FROM nothing) FROM t
SELECT CASE WHEN a = 3 THEN (SELECT id FROM u WHERE u.a = t.a) ELSE 0 END FROM t
SELECT CASE WHEN b = 0 THEN 0 WHEN 6 / b > 2 THEN -1 ELSE (SELECT id FROM u WHERE u.a = t.a) END FROM t
SELECT coalesce(id, (SELECT a FROM t)) FROM u
SELECT (SELECT sum(t.a)) FROM t
SELECT a, (SELECT count(*) FROM u WHERE u.id < max(t.b)) FROM t GROUP BY a
SELECT a, (SELECT max(id) FROM u WHERE u.a = t.a) FROM t GROUP BY a HAVING count(*) IN (SELECT id FROM u)
SELECT sum((SELECT max(id) FROM u WHERE u.a = t.a)), count(*) FILTER (WHERE a IN (SELECT id FROM u)) FROM t
SELECT (SELECT max(id) FROM u WHERE u.a = t.a) AS m, count(*) FROM t GROUP BY m
SELECT (SELECT max(id) FROM u WHERE u.a = t.a), count(*) FROM t GROUP BY (SELECT max(id) FROM u WHERE u.a = t.a)
SELECT DISTINCT (SELECT max(id) FROM u WHERE u.a = t.a) FROM t ORDER BY (SELECT max(id) FROM u WHERE u.a = t.a)
SELECT a + 1 IN (SELECT id FROM u) FROM t GROUP BY a + 1
SELECT * FROM t WHERE EXISTS (SELECT FROM u WHERE u.a = t.a GROUP BY t.b)
SELECT (SELECT count(*) FROM (SELECT id FROM u WHERE id > t.a) x) FROM t
SELECT (SELECT max(v) FROM (VALUES (t.a), (t.b)) x (v)) FROM t

-- Grouping
SELECT a + 1, (a + 1) * 2, count(DISTINCT b) FROM t GROUP BY a + 1
SELECT a AS b, count(*) FROM t GROUP BY a, b
SELECT a % 2 AS odd, 'k' AS k, max(c) FROM t GROUP BY odd, 2 HAVING min(b) > 0
SELECT id, name, price + count(*) FROM u GROUP BY id
SELECT count(*) FROM nothing GROUP BY ()
SELECT a, b, grouping(a, b), grouping(b), sum(a) FROM t GROUP BY ROLLUP (a, b)
SELECT a, b, c, count(*) FROM t GROUP BY a, CUBE (b, c)
SELECT a, b, c, count(*) FROM t GROUP BY GROUPING SETS ((a, b), (c), (), (c))
SELECT a, b, c, count(*) FROM t GROUP BY GROUPING SETS (a, ROLLUP (b, c))
SELECT a, b, count(*) FROM t GROUP BY ROLLUP ((a, b)), (a)
SELECT a + 1, grouping(a + 1), count(*) FROM t GROUP BY ROLLUP (a + 1) HAVING grouping(a + 1) = 0 OR count(*) > 1
SELECT x, y, count(*) FROM (SELECT a AS x, a AS y FROM t) z GROUP BY GROUPING SETS (x, y)
SELECT string_agg(c, ',' ORDER BY c DESC, a), string_agg(DISTINCT c, '' ORDER BY c), sum(a) FILTER (WHERE b > 2) FROM t

-- Windows
SELECT id, row_number() OVER (ORDER BY id DESC), rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w, ntile(3) OVER (ORDER BY id) FROM u WINDOW w AS (ORDER BY a NULLS FIRST)
SELECT lag(price) OVER w, lead(id, 2, 0.5) OVER w, first_value(name) OVER w, last_value(id) OVER w, nth_value(id, 2) OVER (w ROWS UNBOUNDED PRECEDING) FROM u WINDOW w AS (ORDER BY id)
SELECT sum(id) OVER (), sum(id) OVER (p ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING), count(*) FILTER (WHERE id > 1) OVER p FROM u WINDOW p AS (PARTITION BY a % 2)
SELECT sum(id) OVER (ORDER BY price RANGE BETWEEN 3 PRECEDING AND 0.5 FOLLOWING), sum(id) OVER (ORDER BY a GROUPS 1 PRECEDING) FROM u
SELECT count(*) OVER (ORDER BY day RANGE '40 days' PRECEDING) FROM e
SELECT sum(id) OVER (ORDER BY a RANGE UNBOUNDED PRECEDING EXCLUDE TIES), sum(id) OVER (w GROUPS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING EXCLUDE GROUP), sum(id) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW) FROM u WINDOW w AS (ORDER BY a)
SELECT a + 1, sum(sum(b)) OVER (ORDER BY a + 1), rank() OVER (ORDER BY count(*)) FROM t GROUP BY a + 1 HAVING a + 1 > 0
SELECT DISTINCT a, count(*) OVER (PARTITION BY a) FROM t ORDER BY count(*) OVER (PARTITION BY a), a
SELECT max((SELECT count(*) FROM t WHERE t.a = u.id)) OVER (PARTITION BY a), rank() OVER (ORDER BY id) IN (SELECT a FROM t) FROM u

-- Order and limits
SELECT -id AS id FROM u ORDER BY id
SELECT -id AS id FROM u ORDER BY id + 0
SELECT name FROM u ORDER BY a DESC NULLS LAST, 1, price LIMIT 3 OFFSET 1
SELECT id, id FROM u ORDER BY id DESC, 2 LIMIT ALL
SELECT id FROM u ORDER BY id LIMIT NULL OFFSET 1 + 1
SELECT id FROM u ORDER BY id OFFSET 1 ROW FETCH FIRST ROW ONLY
SELECT id FROM u ORDER BY id LIMIT '2'
SELECT a FROM t ORDER BY a FETCH FIRST 2 ROWS WITH TIES
SELECT a FROM t ORDER BY a OFFSET 1 FETCH FIRST 1 ROW WITH TIES
(SELECT name FROM u) ORDER BY id DESC
SELECT DISTINCT ON (a) a, id FROM u ORDER BY a, id DESC
SELECT DISTINCT ON (a % 2, 2) a % 2, c FROM t ORDER BY c, a % 2
SELECT DISTINCT a + 1 FROM t ORDER BY a + 1 DESC

-- Set operations and VALUES
SELECT a FROM t UNION SELECT price FROM u UNION ALL SELECT NULL ORDER BY 1
SELECT day FROM e UNION SELECT '2020-01-01' UNION SELECT at FROM e ORDER BY day
SELECT NULL AS x, 'a' UNION ALL SELECT 1, 'b'
SELECT a FROM t EXCEPT ALL SELECT id FROM u INTERSECT SELECT 1
SELECT a, a FROM t INTERSECT ALL SELECT a, id FROM u
(SELECT id FROM u ORDER BY id LIMIT 1) UNION ALL (SELECT id FROM u ORDER BY id DESC LIMIT 1) ORDER BY id LIMIT 5
SELECT a FROM t EXCEPT SELECT 1 EXCEPT SELECT 2 UNION SELECT 1
VALUES (1, 'a'), (2.5, NULL) ORDER BY column1 DESC
SELECT * FROM (VALUES (1, NULL), ((SELECT max(id) FROM u), DATE '2020-01-01'), (3, '2021-01-01')) v (n)

-- WITH
WITH x AS (SELECT a, b FROM t), y (p) AS MATERIALIZED (SELECT a FROM x) SELECT * FROM x, y, x z WHERE p = x.a AND z.b = p
WITH t AS (SELECT a + 1 AS a FROM t), unused AS (SELECT 1 / 0) SELECT * FROM t
WITH x AS (SELECT 1 AS n) SELECT * FROM (WITH x AS (SELECT n + 1 AS n FROM x) SELECT * FROM x) y, x
SELECT (WITH x AS (SELECT id FROM u WHERE id > t.a) SELECT count(*) FROM x, x y) FROM t
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5) SELECT sum(i) FROM n
WITH RECURSIVE r AS (SELECT id, name::text AS path FROM u WHERE id = 1 UNION SELECT u.id, path || u.id FROM u JOIN r ON u.a = r.id AND u.id > r.id) SELECT * FROM r
WITH RECURSIVE x AS (SELECT 1 AS n UNION SELECT 2.5), y AS (VALUES (1) UNION ALL VALUES (2) UNION SELECT (column1 + 1) % 4 FROM y) SELECT * FROM x, y
WITH RECURSIVE n (i) AS (WITH s AS (SELECT 2 AS step) SELECT step FROM s UNION ALL SELECT i + step FROM n, s WHERE i < 5) SELECT * FROM n

-- Collations, which matter where the database's own is not byte order
SELECT 'a' < 'B', greatest('a', 'B'), 'a' < 'B' COLLATE "C", 'a' BETWEEN 'A' AND 'Z'
SELECT c FROM t WHERE c > 'a' AND c < 'Z' ORDER BY c
SELECT c FROM t ORDER BY c COLLATE "C"
SELECT min(c), max(c || ''), max(c COLLATE "C"), max(CASE WHEN a = 1 THEN 'a' ELSE 'B' END) FROM t
