-- One query to a line. Read as SQLite and printed again, each must give SQLite's columns and rows.
SELECT a, "B", [c], `a`, t.A, a+1, count (*) OVER (), (b) FROM t
SELECT "no such column" AS s, 'it''s' 'label', x'00ff', 0x10, 1e2, 1.50, 2147483647 + 1, true
SELECT * FROM counts
SELECT * FROM (SELECT b, b, b+1 FROM t)
SELECT a / b, a % b, a / 0, a / 2.0, -7 / 2, 7.5 % 2, a * 1.5, - c, + c, c + 1, NULL + NULL, - NULL FROM t
SELECT price / 4, price * 2, 1 / price, ratio / 0, ratio % 2, id / ratio, loose + 1, loose / 2, day + 0 FROM u
SELECT (a > 1) + 1, sum(a > 1) OVER (), NOT a, a AND b, a = (b > 0), a IS TRUE, b IS NOT FALSE, a IS b, a IS NOT 1, a == 1, a NOTNULL FROM t
SELECT * FROM t WHERE b
SELECT * FROM t WHERE c
SELECT a = '1', c = 3, c > 5, a < 'a', a = c, a IN ('1', 2), c IN (3, 'x'), a IN (), a > 1.5, '1' = 1 FROM t
SELECT day > '2024', day = '2024-01-31', loose = 1, loose = '1', price = 2.55, ratio = id + 0.5 FROM u
SELECT 1 + 2 || 3, 2 * 3 || 4, - a || 'x', a || b, c || 1.0, 1 < 2 = 1, 6 & 3, 1 << 4, ~a FROM t
SELECT c LIKE 'x', c LIKE '1_A%', a LIKE '-%', c LIKE '\x', c NOT LIKE 'X' ESCAPE '!', c GLOB 'x*', c NOT GLOB '[0-9]*' FROM t
SELECT name = 'Y', name = c, c = name, name = 'Y' COLLATE BINARY, c = 'X' COLLATE NOCASE, name || '' = 'Y', name IN ('Y'), coalesce(name, '') = 'Y' FROM t, u
SELECT count(DISTINCT name), count(DISTINCT name COLLATE BINARY) FROM u
SELECT CAST(c AS INTEGER), CAST(a AS REAL), CAST(a AS TEXT), CAST(c AS NUMERIC), CAST(c AS DATE), CAST(-2.7 AS INT), CAST(2.0 AS VARCHAR(1)), CAST(NULL AS INTEGER), CAST(c AS REAL) / 2 FROM t
SELECT CASE WHEN a THEN 1 ELSE 'no' END, CASE a WHEN 1 THEN 1 ELSE 2.5 END / 2, coalesce(c, 0), ifnull(a, 0), iif(a > 1, c, b), nullif(a, 1), nullif(c, 3) FROM t
SELECT abs(a), max(a, b), min(a, b, 0), round(a / 2.0), length(c), length(a), substr(c, -2), substr(c, 1, 2), upper(c), instr(c, 'a'), trim(c, '1'), typeof(c), printf('%d!', a), replace(c, 'x', 1) FROM t
SELECT strftime('%Y', day), date(day, '+1 month'), julianday(day) - julianday('2024-01-01'), day < date('now'), day < current_date FROM u
SELECT sum(a) / count(*), avg(a), total(a), sum(c), min(c), count(), sum(DISTINCT 5), length(group_concat(c)) FROM t
SELECT sum(price) / 2, avg(price), max(loose), sum(ratio) FROM u
SELECT id, name, max(ratio) FROM u
SELECT a, id, min(price), (SELECT count(*) FROM t WHERE b < id) FROM u GROUP BY a
SELECT a, b FROM t GROUP BY a
SELECT id, count(*) FROM u WHERE false
SELECT a + 1 AS n, count(*) AS many FROM t WHERE n > 0 GROUP BY n HAVING many > 0 ORDER BY -n
SELECT a FROM t ORDER BY a
SELECT a, rank() OVER (ORDER BY b DESC) FROM t ORDER BY a DESC
SELECT c FROM t WHERE a <> 2 ORDER BY 1 COLLATE NOCASE
SELECT id FROM u ORDER BY id LIMIT 1, 2
SELECT id FROM u ORDER BY id LIMIT -1 OFFSET 1
SELECT (SELECT id FROM u ORDER BY id DESC), (SELECT id FROM u WHERE u.a = t.a ORDER BY id) FROM t
SELECT a FROM t UNION SELECT b FROM t INTERSECT SELECT id FROM u
SELECT a FROM t UNION ALL SELECT c FROM t UNION ALL SELECT 2.5
SELECT t.a FROM t UNION SELECT id AS n FROM u ORDER BY n DESC
SELECT * FROM u JOIN t USING (a)
SELECT * FROM t JOIN u
SELECT * FROM t x, t y LEFT JOIN u ON u.id = x.a AND u.a = y.a
SELECT count(*) FROM t, t
SELECT * FROM t, u ON t.a = u.id
SELECT * FROM t CROSS JOIN u ON t.a = u.id
WITH n (i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 4) SELECT i, i IN n FROM n
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i * 1.5 FROM n WHERE i < 4) SELECT i FROM n
SELECT rowid AS r, u._rowid_ + 1 FROM u WHERE oid > 1
SELECT (a, b) = (1, 2), (a, b) IN (SELECT a, id FROM u), (a, c) < (2, 'a') FROM t
SELECT c, c IN (SELECT 3), c = (SELECT count(*) - 1 FROM u), c IN (SELECT a + 0 FROM u), c IN (SELECT a FROM u) FROM t
WITH w (i) AS (VALUES (3)) SELECT c FROM t JOIN w ON c = i
SELECT c FROM t WHERE c IN (SELECT 3 UNION SELECT 4)
SELECT +a = '3', +c = 3, a = '3', c = 3, '3' IN (a), coalesce(a, NULL) = '3', CAST(3 AS text) = 3, CAST(3 AS integer) = '3' FROM t
SELECT 1 IN (1.5 / 1, 2 % 1.5), id IN (CAST(NULL AS decimal), ratio), id IN (loose, 2.0) FROM u
SELECT a ISNULL AS top, b NOTNULL FROM t WHERE c ISNULL OR top = 0
SELECT max(name) = 'Y', min(name) = 'X', (SELECT name FROM u WHERE id = 1) = 'X' FROM u
SELECT 'X' IN (name, 'z'), name IN ('X', 'z'), lag(name) OVER (ORDER BY id) = 'X' FROM u
SELECT a, count(*) FROM t GROUP BY +1 ORDER BY +1 DESC
SELECT id + 9007199254740992 = 9007199254740992.0 FROM u
