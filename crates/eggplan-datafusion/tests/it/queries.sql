-- Joins of every kind
SELECT s.id, t.city, p.name FROM sales s, stores t, products p WHERE s.store = t.id AND s.product = p.id AND t.region = 2;
SELECT t.id, s.id FROM stores t LEFT JOIN sales s ON s.store = t.id AND s.units > 9 AND t.region = 1;
SELECT p.name, s.id FROM sales s RIGHT JOIN products p ON s.product = p.id AND s.id < 20;
SELECT p.name, t.city FROM products p FULL JOIN stores t ON p.id = t.region AND p.cost > 0;
SELECT p.name, t.city FROM products p FULL JOIN stores t ON p.id > t.id + 1;
SELECT a.id, b.id FROM stores a JOIN stores b ON a.city IS NOT DISTINCT FROM b.city;
SELECT a.id, b.id FROM stores a JOIN stores b ON (a.city IS NOT DISTINCT FROM b.city) AND a.region = b.region;
SELECT count(*) FROM stores, products, stores again;
SELECT * FROM stores LEFT JOIN nothing USING (id);
SELECT t.id, x.one FROM stores t LEFT JOIN (SELECT id, 1 AS one FROM products) x ON x.id = t.id;
SELECT t.id, count(s.id), sum(s.price), avg(s.price) FROM stores t LEFT JOIN sales s ON s.store = t.id GROUP BY t.id;
SELECT s.id FROM sales s JOIN products p ON s.product + 1 = p.id * 2 WHERE s.id < 30;
-- Subqueries
SELECT id FROM stores t WHERE EXISTS (SELECT 1 FROM sales s WHERE s.store = t.id AND s.units > t.region);
SELECT id FROM stores t WHERE NOT EXISTS (SELECT 1 FROM sales s WHERE s.store = t.id);
SELECT id FROM sales s WHERE id < 30 AND NOT EXISTS (SELECT 1 FROM products p WHERE s.product = p.id);
SELECT id FROM stores WHERE id NOT IN (SELECT id FROM products);
SELECT id FROM stores WHERE region NOT IN (SELECT id FROM products WHERE id > 1);
SELECT id FROM stores t WHERE region = 3 OR id IN (SELECT id FROM products) OR EXISTS (SELECT 1 FROM sales WHERE store = t.id + 4);
SELECT id, (SELECT count(*) FROM sales WHERE store = t.id) FROM stores t;
SELECT id FROM sales WHERE price = (SELECT max(price) FROM sales JOIN stores ON store = stores.id WHERE city = 'Oslo');
SELECT id, (SELECT min(id) FROM nothing), (SELECT max(id) FROM stores WHERE id < (SELECT max(id) FROM stores)) FROM stores;
SELECT id FROM stores WHERE id > ALL (SELECT id FROM products WHERE id < 3);
-- Aggregates
SELECT count(*), count(id), sum(id), min(name), avg(id) FROM nothing;
SELECT count(*), count(NULL), count(DISTINCT 1), min(id), max(city) FROM stores;
SELECT count(*) FROM sales;
SELECT store, count(DISTINCT product), sum(DISTINCT units), avg(weight), stddev(units), median(price) FROM sales GROUP BY store;
SELECT store, sum(units) FILTER (WHERE product > 2), bool_and(units > 1), bool_or(units > 9) FROM sales GROUP BY 1 HAVING count(*) > 1;
SELECT region, string_agg(city, ',' ORDER BY id DESC), first_value(city ORDER BY id) IGNORE NULLS FROM stores GROUP BY region;
SELECT city, region, count(*), grouping(region), grouping(region, city) FROM stores GROUP BY ROLLUP (city, region);
SELECT city, region + 1, sum(id), grouping(city) FROM stores GROUP BY CUBE (region + 1, city);
SELECT city, count(*) FROM stores GROUP BY GROUPING SETS ((city), (city), ());
SELECT a, b, sum(a) FROM (SELECT region AS a, region AS b FROM stores) GROUP BY GROUPING SETS ((a), (b));
SELECT name, count(*) FROM nothing GROUP BY ROLLUP (name);
SELECT city, sum(units), count(*), avg(price), avg(units), max(day) FROM sales JOIN stores ON store = stores.id GROUP BY city;
SELECT p.name, sum(s.price), sum(p.cost), count(p.cost), sum(p.id), sum(s.weight) FROM sales s JOIN products p ON s.product = p.id GROUP BY p.name;
SELECT id, city, count(*) FROM stores GROUP BY id, city;
SELECT DISTINCT ON (region) region, city FROM stores ORDER BY region, id DESC;
-- Orders, limits, windows and sets
SELECT id FROM sales ORDER BY price DESC NULLS LAST, -id LIMIT 7 OFFSET 3;
SELECT * FROM (SELECT id, units FROM sales ORDER BY units, id LIMIT 20) WHERE id > 50;
SELECT id FROM sales ORDER BY id OFFSET 995;
SELECT s.id, city FROM sales s LEFT JOIN stores t ON store = t.id ORDER BY s.id DESC LIMIT 3;
SELECT count(*) FROM (SELECT id FROM sales LIMIT 12);
SELECT id FROM sales LIMIT 0;
SELECT s.id, rank() OVER (PARTITION BY city ORDER BY price), sum(units) OVER (ORDER BY s.id ROWS 2 PRECEDING) FROM sales s JOIN stores t ON store = t.id;
SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY store ORDER BY id DESC) AS n, lag(units, 2, 0) OVER (PARTITION BY store ORDER BY id DESC) FROM sales) WHERE n <= 2 AND id > 992;
SELECT id, count(*) OVER (PARTITION BY region) FROM stores WHERE region = 2;
SELECT id, city FROM stores UNION ALL SELECT id, name FROM products UNION ALL SELECT 1, NULL;
SELECT city FROM stores UNION SELECT coded FROM odd;
SELECT city FROM stores INTERSECT SELECT city FROM stores WHERE id > 1;
SELECT region FROM stores EXCEPT SELECT id FROM products;
SELECT k, id FROM (SELECT 'a' AS k, id FROM stores UNION ALL SELECT 'b', id FROM nothing) WHERE k = 'a';
-- Expressions whose meaning differs from PostgreSQL's
SELECT price / 7, price / units, price % 3, units / 3, weight / 0, -price, price * price * units, price + weight FROM sales WHERE id < 30;
SELECT price / 7, CAST(price AS INT) a, CAST(price AS VARCHAR) b, CAST(price AS DOUBLE) c, round(price, 1) FROM sales WHERE price = 1.48;
SELECT day + INTERVAL '1' MONTH, day - DATE '2024-01-01', extract(year FROM day), date_trunc('week', sold) FROM sales WHERE day = DATE '2023-12-31';
SELECT id FROM sales WHERE sold >= DATE '2024-01-01' AND date_trunc('month', sold) <= TIMESTAMP '2024-01-01 00:00:00';
SELECT id FROM stores WHERE city LIKE 'a\%_' OR city ILIKE 'o%' OR city NOT LIKE '%n%' OR city ~ '^P';
SELECT city || '!', concat(city, region), substr(city, 2), coalesce(city, 'none'), nullif(region, 2), TRY_CAST(city AS INT) FROM stores;
SELECT CASE region WHEN 1 THEN 1.5 WHEN 2 THEN id END, CASE WHEN id > 0 THEN 10 / id ELSE 0 END FROM stores;
SELECT id, (region > 1) IS NOT FALSE, (region > 1) IS UNKNOWN, region NOT IN (1, 5, 6, 7, NULL), region BETWEEN 2 AND id FROM stores;
SELECT s.id FROM sales s JOIN stores t ON s.store = t.id AND city = 'Lima' JOIN products p ON p.id = product WHERE p.id / s.store > 0;
SELECT count(*) FROM sales JOIN stores ON store = stores.id WHERE random() < 2 AND now() > sold;
SELECT 1 AS one, NULL AS nothing, 'x';
-- Types that eggplan knows by another encoding, or not at all
SELECT * FROM odd;
SELECT tiny + tiny, signed * signed, tiny + signed, huge / 2, huge - huge FROM odd WHERE tiny = 200;
SELECT sum(tiny), avg(signed), min(huge), max(coded), min(zoned), max(bytes), count(pair), sum(wide), max(single) FROM odd;
SELECT tiny FROM odd WHERE huge > 18446744073709551612 AND tiny > -1 AND signed < 1000;
SELECT coded, city FROM odd JOIN stores ON coded = city WHERE city = 'Lima' AND long_text LIKE 'n%' AND coded LIKE '_i%';
SELECT tiny, id FROM odd JOIN stores ON signed = id WHERE id IN (1, 2, 300, 400);
SELECT zoned, millis, date_trunc('day', zoned) FROM odd WHERE zoned > '1970-01-01T03:00:00+02:00' AND millis = '1970-01-04T00:00:01.5';
SELECT wide FROM odd WHERE wide > CAST('123456789012345678901234567890125' AS DECIMAL(38, 1));
SELECT a.tiny, b.tiny, a.single, b.single, 1 / a.single FROM odd a JOIN odd b ON a.single = b.single;
SELECT get_field(pair, 'x'), bytes, even, count(*) FROM odd WHERE get_field(pair, 'y') = 'z' GROUP BY 1, 2, 3;
SELECT o.zoned, o.pair, t.id FROM stores t LEFT JOIN odd o ON o.signed = t.id AND o.signed > 5 AND o.signed < 3;
-- Nodes that pass through
SELECT city, v FROM stores JOIN (VALUES (1, 'a'), (2, NULL)) AS t (k, v) ON k = region;
WITH RECURSIVE up AS (SELECT id FROM stores WHERE id = 0 UNION ALL SELECT t.id FROM up JOIN stores t ON t.id = up.id + 1) SELECT * FROM up JOIN products USING (id);
SELECT id FROM (SELECT unnest(ids) AS sale FROM (SELECT array_agg(s.id) AS ids FROM sales s JOIN stores t ON store = t.id WHERE city = 'Pune')) JOIN stores ON id = sale;
SELECT a.value, b.value FROM range(3) a JOIN range(2, 9) b ON a.value = b.value;
SELECT (SELECT max(value) FROM range(3)) AS a, (SELECT max(value) FROM range(5) WHERE value > 0) AS b;
-- Orders under a cast that restores a type
SELECT a.coded, b.tiny, coalesce(c.total, 0) FROM (SELECT DISTINCT coded FROM odd) a CROSS JOIN (SELECT DISTINCT tiny FROM odd) b LEFT JOIN (SELECT coded, tiny, sum(arrow_cast(tiny, 'UInt64')) AS total FROM odd GROUP BY 1, 2) c USING (coded, tiny) ORDER BY 2, 1;
SELECT a, first_value(a) OVER (ORDER BY a RANGE 4 PRECEDING) FROM (SELECT arrow_cast(1, 'UInt64') AS a UNION ALL SELECT arrow_cast(2, 'UInt64') UNION ALL SELECT arrow_cast(3, 'UInt64'));
SELECT count(*) FROM stores GROUP BY GROUPING SETS (());
