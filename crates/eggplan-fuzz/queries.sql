SELECT t.s, sum(n) FROM t JOIN u ON u.a = t.id JOIN p ON p.a = t.a WHERE t.d >= '2021-01-01' AND r < 3 GROUP BY t.s ORDER BY 2 DESC LIMIT 5
SELECT id FROM t WHERE a IN (1, 5, NULL) AND s LIKE 'k%' OR n BETWEEN 1 AND 2.5 AND NOT f OR s > 'm' AND a <> 7 OR s IS NULL
SELECT DISTINCT b FROM t WHERE a < 30 AND NOT EXISTS (SELECT 1 FROM u WHERE u.a = t.id) AND a NOT IN (SELECT a FROM p)
SELECT * FROM t LEFT JOIN u ON t.a = u.a AND u.id > t.b FULL JOIN p ON p.d < t.d WHERE t.a IS DISTINCT FROM 5
SELECT a, b, grouping(a, b), avg(r) FILTER (WHERE f) FROM t GROUP BY ROLLUP (a, b) HAVING count(DISTINCT s) > 1
SELECT a FROM t UNION SELECT a FROM u EXCEPT ALL (SELECT a FROM p INTERSECT SELECT 1) ORDER BY a NULLS FIRST OFFSET 2
SELECT min(d), max(d) FROM t WHERE b = 3
SELECT max(a) FROM p WHERE a < 20
SELECT date_trunc('month', d), sum(n), count(*) FROM t WHERE a > 1 GROUP BY 1
SELECT t.id, u.i FROM t, u WHERE u.a = t.id AND b = $1 LIMIT $2
SELECT id, (SELECT max(i) FROM u WHERE u.a = t.id), CASE WHEN a > ALL (SELECT c FROM v) THEN 1 / b ELSE -a % 2 END FROM t
SELECT * FROM t CROSS JOIN LATERAL (SELECT i FROM u WHERE u.a = t.a ORDER BY id LIMIT 1) x NATURAL RIGHT JOIN v
SELECT x.* FROM (VALUES (1, 'a'), (2.5, NULL)) AS x (a, s) JOIN t USING (a) WHERE (a, x.s) <= (1, 'b') AND (id, b) IN (SELECT id, a FROM u)
WITH c AS MATERIALIZED (SELECT a, b FROM t), e AS (SELECT * FROM c UNION ALL SELECT * FROM c) SELECT * FROM e, e AS g WHERE e.a = g.b
WITH RECURSIVE c (k) AS (SELECT 1 UNION SELECT a FROM c JOIN u ON id = k WHERE k < 9) SELECT count(*) FROM c
SELECT rank() OVER (PARTITION BY b ORDER BY d), lag(s, 2, 'x') OVER z, sum(n) OVER (z ROWS BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE TIES) FROM t WINDOW z AS (ORDER BY a)
SELECT DISTINCT ON (b) b, ntile(3) OVER (ORDER BY r RANGE 1 PRECEDING) FROM t ORDER BY b, d FETCH FIRST 2 ROWS WITH TIES
SELECT b, string_agg(s, ',' ORDER BY id), stddev(r), bool_or(f) FROM t GROUP BY GROUPING SETS ((b), (), CUBE (a, b))
SELECT substring(s FROM 2 FOR 3) || upper(trim(s)), position('a' IN s), replace(s, 'a', 'b'), coalesce(nullif(s, ''), 'x'), s ILIKE 'a!_' ESCAPE '!' FROM t
SELECT lpad('é', 3, 'ab'), left('abc', -1), split_part('a,b', ',', 2), repeat('a', 2), substr('abc', 0, 2), concat(1, NULL), length('')
SELECT round(2.555, 2), abs(-1), power(2, 10), mod(7, 2), sqrt(2.0), floor(1e3), greatest(1, 2.5), 7 / 2 * 1.5 - 1, trunc(1.5, -1)
SELECT extract(year FROM d), ts + INTERVAL '1' DAY, DATE '2020-01-31' + INTERVAL '1 month' * 2, d - 1, current_date FROM t WHERE ts::date = d
SELECT CAST('1.5' AS numeric(3, 1)), '12'::smallint, CAST(1e2 AS text), TIME '10:00' - INTERVAL '90 minutes', date_part('week', TIMESTAMP '2020-01-01 10:00')
SELECT j, x, h FROM t, u WHERE j = '{}' AND u.s COLLATE "C" < t.s AND lower(t.s) = 'a' AND f IS NOT TRUE AND random() < 0.5
