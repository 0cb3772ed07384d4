-- No view holds a query's parameters, so each serves its queries for any of them.

-- Query 1.
CREATE MATERIALIZED VIEW pricing_by_day AS
SELECT l_shipdate, l_returnflag, l_linestatus, count(*) AS lines, sum(l_quantity) AS quantity,
    sum(l_extendedprice) AS price, sum(l_discount) AS discount,
    sum(l_extendedprice * (1 - l_discount)) AS revenue,
    sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS charge
FROM lineitem
GROUP BY l_shipdate, l_returnflag, l_linestatus;

-- Query 5.
CREATE MATERIALIZED VIEW local_revenue AS
SELECT s_nationkey, o_orderdate, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM customer, orders, lineitem, supplier
WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND l_suppkey = s_suppkey
    AND c_nationkey = s_nationkey
GROUP BY s_nationkey, o_orderdate;

-- Query 6. Without the cast, PostgreSQL would truncate in the session's time zone.
CREATE MATERIALIZED VIEW discounts_by_year AS
SELECT date_trunc('year', l_shipdate::timestamp) AS ship_year, l_discount, l_quantity,
    sum(l_extendedprice * l_discount) AS forgone
FROM lineitem
GROUP BY date_trunc('year', l_shipdate::timestamp), l_discount, l_quantity;

-- Query 12.
CREATE MATERIALIZED VIEW late_lines AS
SELECT l_shipmode, l_receiptdate, o_orderpriority
FROM orders, lineitem
WHERE o_orderkey = l_orderkey AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate;
CREATE INDEX late_lines_mode ON late_lines (l_shipmode, l_receiptdate, o_orderpriority);

-- Query 15.
CREATE MATERIALIZED VIEW supplier_months AS
SELECT date_trunc('month', l_shipdate::timestamp) AS ship_month, l_suppkey,
    sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM lineitem
GROUP BY date_trunc('month', l_shipdate::timestamp), l_suppkey;

-- Query 18.
CREATE MATERIALIZED VIEW order_quantities AS
SELECT l_orderkey, sum(l_quantity) AS quantity FROM lineitem GROUP BY l_orderkey;
CREATE INDEX order_quantities_quantity ON order_quantities (quantity, l_orderkey);
