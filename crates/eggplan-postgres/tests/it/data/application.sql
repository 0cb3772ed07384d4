CREATE EXTENSION citext;
CREATE EXTENSION hstore;
CREATE EXTENSION pg_trgm;
CREATE EXTENSION pgcrypto;
CREATE EXTENSION ltree;
CREATE TYPE state AS ENUM ('draft', 'live', 'gone');
CREATE TYPE address AS (town text, zip int);
CREATE DOMAIN points AS int CHECK (VALUE >= 0);
CREATE TABLE users (
    id bigint PRIMARY KEY, name varchar(40) NOT NULL, mail citext UNIQUE, token uuid, code char(3),
    roles varchar(20)[], prefs json, extra hstore, home address, ip inet, karma points,
    active boolean NOT NULL, born date, seen timestamptz, boss bigint REFERENCES users
);
CREATE TABLE posts (
    id int PRIMARY KEY, author bigint REFERENCES users, title text NOT NULL, state state NOT NULL,
    tags text[], readers bigint[], grid int[][], data jsonb, words tsvector, path ltree, flags bit(4),
    score numeric(6, 2), weight real, made timestamp(6) NOT NULL, open tstzrange, spot point, raw bytea
);
CREATE TABLE notes (post int, author bigint, body text, stars smallint);
CREATE INDEX ON posts (author, id);
CREATE INDEX ON posts (made, id);
CREATE INDEX ON posts ((data ->> 'kind'));
CREATE INDEX ON posts USING gin (tags);
CREATE VIEW cards AS
    SELECT p.id, json_build_object('title', p.title, 'first', p.tags[1]) AS card, p.data ->> 'kind' AS kind,
        p.made AT TIME ZONE 'UTC' AS made, ARRAY(SELECT n.stars FROM notes n WHERE n.post = p.id ORDER BY 1) AS stars
    FROM posts p WHERE p.state = ANY ('{draft,live}');
CREATE VIEW drawn AS SELECT id, xmlelement(name post, title)::text AS picture FROM posts;
CREATE FUNCTION label(p posts) RETURNS text LANGUAGE sql STABLE AS $$ SELECT p.id || ':' || p.title $$;
CREATE FUNCTION scaled(x int, factor int DEFAULT 2, plus int DEFAULT 0) RETURNS int
    LANGUAGE sql IMMUTABLE AS $$ SELECT x * factor + plus $$;
CREATE FUNCTION near(int, int) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$ SELECT abs($1 - $2) < 2 $$;
CREATE OPERATOR <~> (LEFTARG = int, RIGHTARG = int, FUNCTION = near);
CREATE AGGREGATE joined(anycompatiblearray) (SFUNC = array_cat, STYPE = anycompatiblearray);
INSERT INTO users VALUES
    (1, 'Ann', 'Ann@x.org', '00000000-0000-0000-0000-000000000001', 'ab', '{admin,staff}', '{"theme": "dark", "n": 1}', 'a=>1,b=>2', '(Ely,7)', '10.0.0.1', 5, true, '1990-02-03', '2024-03-01 23:30+00', NULL),
    (2, 'Bob', 'bob@y.org', '00000000-0000-0000-0000-000000000002', 'abc', '{}', '{"theme": null}', '', '(,)', '192.168.0.4', 0, false, NULL, '2024-03-02 08:00:00.5+00', 1),
    (3, 'Cy', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, true, '2001-12-31', NULL, 1),
    (4, 'Di', 'di@x.org', NULL, 'x', '{staff,NULL}', '[1, 2]', 'a=>NULL', '(Rye,)', '10.1.0.1', 9, true, NULL, NULL, 2);
INSERT INTO posts VALUES
    (1, 1, 'Fat cats', 'live', '{pets,food}', '{2,3}', '{{1,2},{3,4}}', '{"kind": "essay", "n": 3, "to": [1, 2], "by": {"x": "y"}}', 'cat fat', 'top.a', B'1010', 4.5, 1.1, '2024-01-01 10:00:00.6', '[2024-01-01,2024-02-01)', '(1,1)', '\x0102'),
    (2, 1, 'Thin dogs', 'draft', '{pets}', '{}', NULL, '{"kind": "note", "n": 1, "to": []}', 'dog thin', 'top.a.b', B'0001', 1.25, 2.5, '2024-01-01 10:00:00.6', '[2024-03-01,)', '(5,5)', ''),
    (3, 2, 'a_b%c', 'gone', '{}', NULL, NULL, 'null', NULL, 'top', NULL, NULL, NULL, '2024-02-10 00:00', 'empty', NULL, NULL),
    (4, NULL, 'Lost', 'live', NULL, '{1,NULL}', NULL, NULL, NULL, NULL, NULL, 3, 0, '2023-12-31 23:59:59', NULL, '(0,2)', NULL),
    (5, 4, 'Fat dogs', 'live', '{food,NULL}', '{4}', NULL, '{"kind": "essay", "n": null}', 'dog fat', 'other', B'1111', 4.5, 1.1, '2024-02-10 00:00', NULL, '(9,9)', NULL);
INSERT INTO notes VALUES (1, 2, 'good', 5), (1, 3, 'bad', 1), (1, 3, 'bad', 1), (2, NULL, NULL, NULL), (NULL, NULL, NULL, NULL), (5, 1, 'so so', 3);
CREATE FUNCTION titled(prefix text) RETURNS SETOF posts LANGUAGE sql STABLE AS $$ SELECT * FROM posts WHERE starts_with(title, prefix) $$;
CREATE FUNCTION ticket(queue text) RETURNS int LANGUAGE sql VOLATILE
    AS $$ SELECT set_config(queue, (coalesce(nullif(current_setting(queue, true), ''), '0')::int + 1)::text, true)::int $$;
