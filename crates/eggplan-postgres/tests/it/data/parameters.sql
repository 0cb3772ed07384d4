-- One statement to a line. PostgreSQL and eggplan give each the same parameters, or both refuse it.
SELECT * FROM t WHERE a = $1 AND c = $1
SELECT * FROM t WHERE $1::bigint = 0 OR a = $1
SELECT * FROM t WHERE $1 = '' OR a = $1::int
SELECT $1::bigint FROM t WHERE a = $1
SELECT $1::text FROM t JOIN u ON u.id = $1
SELECT $1::numeric(4, 1), $1 FROM t
SELECT $1::varchar, $2::varchar(3), $3::char(2) FROM t WHERE c = $1
SELECT $1, $2 || 'a', $3 + 1, $4 * 1.5, coalesce($5, ratio) FROM u
SELECT a FROM t UNION SELECT $1
SELECT a FROM t LIMIT $1 OFFSET $2
SELECT sum(a) OVER (ORDER BY b ROWS $1 PRECEDING), lag(a, $2) OVER (ORDER BY b), ntile($3) OVER () FROM t
SELECT t.a FROM t LEFT JOIN u ON u.id = t.a AND u.name = $1 AND u.price > $3 WHERE t.b = $2
SELECT count(*) FROM (SELECT day < $1, at + $2, small = $3, r = $4, ok OR $5 FROM e) s
SELECT * FROM t WHERE false AND a IN ($1, $2) AND c LIKE $3 AND b BETWEEN $4 AND $5
SELECT * FROM t WHERE $1 IN (SELECT a FROM u) AND (a, c) > ($2, $3)
SELECT * FROM t WHERE EXISTS (SELECT $1::date FROM u)
WITH unread AS (SELECT * FROM e WHERE span > $1 LIMIT $2) SELECT 1
SELECT round(price, $1), substr(name, $2), left(name, $3), power(ratio, $4), abs($5), date_trunc($6, now()) FROM u
SELECT count(*) FROM (SELECT key = $1, at < $2, code = $3, at + $4 FROM own) s
SELECT count(*) FROM (SELECT $1::json, $2::int[], at - $3 FROM own) s
SELECT * FROM own WHERE list = $1 OR cardinality($1) = 0
