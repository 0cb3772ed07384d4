CREATE TABLE stores (id INT NOT NULL, city VARCHAR, region SMALLINT, PRIMARY KEY (id)) AS
VALUES (0, 'Oslo', 1), (1, 'Lima', 2), (2, 'Lima', 2), (3, NULL, 1), (4, 'Pune', NULL), (5, 'a%b', 3);

CREATE TABLE sales AS
SELECT value AS id,
       CAST(value % 5 AS INT) AS store,
       CAST(nullif(value % 7, 3) AS INT) AS product,
       CAST(CAST(19700 + value % 50 AS INT) AS DATE) AS day,
       CAST(1700000000 + value * 20011 AS TIMESTAMP) AS sold,
       CAST(nullif(value % 11, 0) AS INT) AS units,
       CAST(nullif(value % 13, 5) * 1.37 - 4 AS DECIMAL(9, 2)) AS price,
       value % 17 / 4.0 AS weight
FROM range(1000);

CREATE TABLE products (id BIGINT, name VARCHAR, cost DECIMAL(12, 4)) AS
VALUES (0, 'nail', 0.0125), (1, 'Nail', 1), (1, 'nut', NULL), (2, '', 2.5), (NULL, 'bolt', -3), (9, NULL, 0);

CREATE TABLE nothing (id INT, name VARCHAR);

CREATE TABLE odd AS
SELECT arrow_cast(value * 50, 'UInt8') AS tiny,
       arrow_cast(value - 3, 'Int8') AS signed,
       arrow_cast(18446744073709551615, 'UInt64') - arrow_cast(value, 'UInt64') AS huge,
       arrow_cast(CASE WHEN value % 3 = 0 THEN 'Lima' WHEN value < 5 THEN 'Oslo' END, 'Dictionary(Int32, Utf8)') AS coded,
       arrow_cast(concat('n', value), 'LargeUtf8') AS long_text,
       arrow_cast(value * 3600, 'Timestamp(Second, Some("+02:00"))') AS zoned,
       arrow_cast(value * 86400500, 'Timestamp(Millisecond, None)') AS millis,
       CAST('123456789012345678901234567890123.5' AS DECIMAL(38, 1)) + value AS wide,
       CAST(CASE value WHEN 0 THEN 'NaN' WHEN 1 THEN '-0.0' WHEN 2 THEN '0.0' ELSE '0.1' END AS REAL) AS single,
       arrow_cast(concat('b', value % 2), 'Binary') AS bytes,
       named_struct('x', value % 2, 'y', 'z') AS pair,
       value % 2 = 0 AS even
FROM range(6);
