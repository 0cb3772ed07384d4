SELECT a / b, price / b AS each, price * b AS total FROM t WHERE name LIKE 'A\_%' ORDER BY a, b DESC LIMIT $1
SELECT DISTINCT t.name FROM t JOIN u ON a = "Order" LEFT JOIN u v ON v.id = b WHERE day BETWEEN DATE '2024-01-01' AND DATE '2024-02-01'
SELECT a, rank() OVER (ORDER BY count(*) DESC) FROM t GROUP BY a HAVING count(*) > 1
SELECT a, b, count(*) FROM t GROUP BY ROLLUP (a, b)
SELECT a FROM t EXCEPT ALL SELECT id FROM u
SELECT a, (SELECT id FROM u WHERE "Order" = a) FROM t WHERE b > ALL (SELECT id FROM u)
SELECT a, s.* FROM t, LATERAL (SELECT id, seen FROM u WHERE id > a ORDER BY id LIMIT 2) s
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5) SELECT i FROM n
SELECT day + INTERVAL '1 month', extract(quarter FROM day), CAST(price AS int) FROM t
