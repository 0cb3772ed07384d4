-- one day's statements
SELECT max(n) FROM t WHERE a = 7; SELECT * FROM u WHERE a IN (1, 2) AND s = 'it''s';
SELECT b, sum(n) /* totals */
FROM t WHERE d > $1 - interval $2 AND id = ANY($3) GROUP BY b
UPDATE t SET r = r + 1 WHERE s = $$x$$
INSERT INTO u (id, a) VALUES (?, :a);
