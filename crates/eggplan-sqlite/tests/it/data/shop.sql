CREATE TABLE regions (region_id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE stores (
    store_id INTEGER PRIMARY KEY, region_id INTEGER NOT NULL, city TEXT, floor_area INTEGER
);
CREATE TABLE products (product_id INTEGER PRIMARY KEY, sku TEXT NOT NULL);
CREATE TABLE customers (
    customer_id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT, tier INTEGER,
    region_id INTEGER, referrer_id INTEGER
);
CREATE TABLE sales (
    sale_id INTEGER PRIMARY KEY, store_id INTEGER NOT NULL, product_id INTEGER NOT NULL,
    customer_id INTEGER, create_time TIMESTAMP NOT NULL, ship_date DATE,
    quantity INTEGER NOT NULL, price NUMERIC(10, 2) NOT NULL, discount INTEGER, status TEXT,
    channel TEXT
);
CREATE TABLE recalls (recall_id INTEGER PRIMARY KEY, units INTEGER);
CREATE TABLE t (a INTEGER, b INTEGER, c INTEGER, x INTEGER);

INSERT INTO regions VALUES (1, 'North'), (2, 'South'), (3, 'East');
INSERT INTO stores VALUES (1, 1, 'Oslo', 400), (2, 1, 'Umeå', NULL), (3, 2, 'Bari', 2);
INSERT INTO products VALUES (1, 'pen'), (2, 'ink');
INSERT INTO customers VALUES
    (1, 'Anton', 'a@example.com', 1, 1, NULL),
    (2, 'Zoë', NULL, 3, 1, 1),
    (3, 'a\b*', 'b@example.com', NULL, NULL, 2),
    (4, ' Bo ', NULL, 2, 2, 2);
INSERT INTO sales VALUES
    (1, 1, 1, 1, '2024-01-31 23:59:59.25', '2024-01-31', 1, 0.30, NULL, 'paid', 'web'),
    (2, 1, 2, 2, '2024-02-29 00:00:00', '2024-03-04', 19, 100.00, 0, 'open', NULL),
    (3, 1, 1, NULL, '2023-12-31 08:15:00', NULL, 5, 2.35, 5, 'paid', 'web'),
    (40, 3, 2, 2, '2021-05-01 12:00:07', '2021-01-03', 20, 14.50, 5, NULL, 'shop');
INSERT INTO t VALUES
    (1, 2, -7, 5), (1, 2, -7, 5), (1, NULL, 4, 5), (2, 1, 9, NULL), (NULL, 3, 4, 6), (3, 3, NULL, 6);
