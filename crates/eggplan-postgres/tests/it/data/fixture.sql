CREATE TABLE t (a integer, b integer, c text);
INSERT INTO t VALUES (1, 2, 'x'), (1, 2, 'x'), (2, NULL, 'Y'), (NULL, 0, NULL), (-7, 3, 'a_b'), (3, 3, '');

CREATE TABLE u (id integer PRIMARY KEY, a bigint, price numeric(8, 2), ratio double precision, name varchar(9));
INSERT INTO u VALUES (1, 1, 10.00, 0.5, 'one'), (2, 1, 2.55, 2.5, 'Two '), (3, NULL, NULL, NULL, NULL), (4, 3, -0.45, -1.5, 'é');

CREATE TABLE e (day date, at timestamp, span interval, ok boolean, clock time, small smallint, r real);
INSERT INTO e VALUES
    ('2024-01-31', '2024-01-31 00:00:00', '1 month', true, '10:30:01.5', 7, 0.1),
    ('2023-12-31', '2024-02-29 13:14:15.25', '2 days 03:00', false, '00:00', -2, 2.5),
    (NULL, NULL, NULL, NULL, NULL, NULL, NULL);

CREATE TABLE nothing (a integer NOT NULL, "Mixed Case" text);

CREATE VIEW totals (a, total) AS SELECT a, sum(b) FROM t GROUP BY a;
CREATE VIEW sorted AS SELECT id, name FROM u ORDER BY id DESC;
