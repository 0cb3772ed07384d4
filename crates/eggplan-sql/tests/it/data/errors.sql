SELECT * FROM sale
SELECT * FROM shop.sales
WITH recent AS (SELECT 1) SELECT * FROM recnt
SELECT prize FROM sales
SELECT id FROM stores
SELECT "größe" FROM stores
SELECT 'é', s.cty FROM stores s
SELECT stores.city FROM stores s
SELECT x.* FROM stores
SELECT store_id FROM sales, stores
SELECT * FROM sales JOIN sales ON true
SELECT * FROM sales JOIN stores USING (city)
SELECT uper(city) FROM stores
SELECT extract(yaer FROM day) FROM sales
SELECT price + city FROM sales, stores
SELECT * FROM sales WHERE price
SELECT * FROM sales WHERE day > '2024-02-30'
SELECT round(day, 2) FROM sales
SELECT day FROM sales UNION SELECT city FROM stores
SELECT day, sum(price) FROM sales
SELECT * FROM sales WHERE sum(price) > 1
SELECT day FROM sales ORDER BY 2
SELECT * FROM sales WHERE day = = 1
SELECT * FROM sales WHERE
SELECT price + FROM sales
SELECT * FROM sales WHERE AND price > 1
SELECT CASE WHEN price > 1 THEN ELSE 2 END FROM sales
SELECT 'open
SELECT 1; SELECT 2
SELEKT 1
TRUNCATE sales
MERGE INTO sales USING stores ON true WHEN MATCHED THEN DELETE
UPDATE sales SET prize = 1
INSERT INTO sales (sale_id) VALUES (1, 2)
SELECT * FROM (WITH d AS (DELETE FROM sales RETURNING *) SELECT * FROM d) x
SELECT count(*) FROM sales FOR UPDATE
SELECT * FROM generate_serie(1, 3)
SELECT 1 FROM sales WHERE generate_series(1, 3) = 1
SELECT make_interval(1, dais => 2, 3, 4, 5, 6, 7, 8)
SELECT jsonb_biuld_object(city, 1) FROM stores
SELECT percentile_cont(price) WITHIN GROUP (ORDER BY price) FROM sales
