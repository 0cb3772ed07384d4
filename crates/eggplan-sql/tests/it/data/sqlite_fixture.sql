CREATE TABLE T (A INTEGER, b INT, c TEXT);
INSERT INTO T VALUES (1, 2, 'x'), (1, 2, 'x'), (2, NULL, 'X'), (NULL, 0, NULL), (-7, 3, '12ab'), (3, 3, '3');

CREATE TABLE u (id INTEGER PRIMARY KEY, a BIGINT, price DECIMAL(8, 2), ratio REAL, name TEXT COLLATE NOCASE, day DATE, loose);
INSERT INTO u VALUES
    (1, 1, 10, 0.5, 'x', '2024-01-31', 1),
    (2, 1, 2.55, 2.5, 'Y', '2023-12-31', '1'),
    (3, NULL, NULL, NULL, NULL, NULL, NULL),
    (4, 3, 0, -1.5, 'y', '2024-02-29', 2.5);

CREATE VIEW counts AS SELECT a, count( * ) FROM t GROUP BY a;
