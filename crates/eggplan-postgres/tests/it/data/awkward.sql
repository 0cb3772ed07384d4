-- Types, collations and values on which a familiar name means something else.
CREATE EXTENSION citext;
CREATE SCHEMA util;
CREATE COLLATION util.natural_order (provider = icu, locale = 'en-u-kn');
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE DOMAIN code AS varchar(2);
CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
CREATE TYPE size AS ENUM ('small', 'large', 'huge');
CREATE TYPE pair AS (x integer, y text);

CREATE TABLE a (
    id integer PRIMARY KEY, i integer, small smallint, big bigint, pos positive,
    price numeric(6, 2), n numeric, r real, f double precision,
    t text, v varchar(5), c char(4), code code, ci citext, icu text COLLATE "en-x-icu",
    nat text COLLATE util.natural_order, nd text COLLATE caseless, bytewise text COLLATE "C",
    d date, ts timestamp, tz timestamptz, span interval, ok boolean, bytes bytea,
    size size, range int4range, list integer[], pair pair, key uuid, doc jsonb
);
INSERT INTO a VALUES
    (1, 1, 1, 1, 1, 1.00, 1.0, 1.1, 1.1, 'a', 'a ', 'a', 'a', 'A', 'a', 'v10', 'a', 'a',
     '2024-01-31', '2024-01-31', '2024-01-31 23:30+00', '1 month', true, 'a', 'small', '[1,5)', '{1}',
     ROW(1, 'a'), '00000000-0000-0000-0000-000000000001', '1.0'),
    (2, 2, -2, 3000000000, 2, 2.50, 1.00, 2.5, '-0', 'B', 'B', 'B', 'B', 'a', 'B', 'v9', 'A', 'B',
     '2024-02-29', '2024-02-29 13:14:15.25', '2024-02-01 00:00+00', '30 days', false, '\x00ff', 'huge', '[2,)', '{}',
     ROW(NULL, 'a'), '00000000-0000-0000-0000-000000000002', '1'),
    (3, 0, 0, 0, 3, 0.00, 'NaN', 'NaN', 0, 'a ', 'a', 'ab', 'ab', 'Ab', 'D', 'V2', 'B', 'D',
     'infinity', 'infinity', 'infinity', '-1 day +2 hours', true, '', 'large', 'empty', '{1,NULL}',
     ROW(NULL, NULL), '00000000-0000-0000-0000-000000000001', 'null'),
    (4, -1, 7, -1, 7, -1.10, 1.1, 0.5, 'Infinity', '', 'I', '', 'i', 'İ', 'ı', 'a', 'é', 'i',
     '2023-12-31', '2024-03-10 02:30', '2024-03-10 08:00+00', '24 hours', false, 'B', 'small', '(,3)', '{2,1}',
     ROW(2, 'B'), '00000000-0000-0000-0000-000000000003', '{"a": 1}');

-- The same rows, and NULLs. Only in `a` is every column required.
CREATE TABLE b (LIKE a INCLUDING INDEXES);
INSERT INTO b SELECT * FROM a WHERE id <> 2;
INSERT INTO b (id) VALUES (5);
INSERT INTO b SELECT (jsonb_populate_record(a, '{"id": 6}')).* FROM a WHERE id = 1;
DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT attname FROM pg_attribute WHERE attrelid = 'a'::regclass AND attnum > 0 LOOP
        EXECUTE format('ALTER TABLE a ALTER %I SET NOT NULL', name);
    END LOOP;
END $$;
CREATE INDEX ON a (t);
CREATE INDEX ON a (c);
CREATE INDEX ON b (icu);
CREATE INDEX ON b (tz);
CREATE UNIQUE INDEX ON a (span, id);
