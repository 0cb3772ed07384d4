CREATE TABLE t (
    id bigint PRIMARY KEY, a int NOT NULL, b smallint CHECK (b BETWEEN 0 AND 9), s varchar(20),
    n numeric(10, 2), r double precision, d date, ts timestamp, f boolean, j jsonb, UNIQUE (a, s)
);
CREATE TABLE u (id int, a int REFERENCES t (id), s text COLLATE "en_US", i interval, x bytea, h time);
CREATE TABLE p (a int NOT NULL, d date) PARTITION BY RANGE (a);
CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (MINVALUE) TO (10);
CREATE TABLE p2 PARTITION OF p DEFAULT;
CREATE INDEX t_b ON t (b, d DESC NULLS LAST) INCLUDE (n);
CREATE UNIQUE INDEX t_s ON t (lower(s)) WHERE f;
CREATE INDEX u_a ON u USING btree (a);
CREATE VIEW v (a, c) AS SELECT a, count(*) FROM u GROUP BY a;
CREATE MATERIALIZED VIEW m AS SELECT a, b, d, sum(n) AS n, count(*) AS c FROM t WHERE a > 0 GROUP BY a, b, d;
CREATE MATERIALIZED VIEW w AS SELECT t.id, t.b, u.i FROM t LEFT JOIN u ON u.a = t.id;
