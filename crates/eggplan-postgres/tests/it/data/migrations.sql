-- Steps are set apart by empty lines, and the catalogs are compared after each.
CREATE TYPE "Role" AS ENUM ('user', 'admin', 'guest');
CREATE TABLE people (old int, id int PRIMARY KEY, mail varchar(20) UNIQUE, age int CHECK (age >= 0), role "Role", nick text,
    boss int REFERENCES people, CONSTRAINT grown CHECK (age < 200 OR id = 1));
CREATE TABLE orders (id serial PRIMARY KEY, note text, buyer int NOT NULL REFERENCES people (id), mail varchar(20), total int,
    CONSTRAINT by_mail FOREIGN KEY (mail) REFERENCES people (mail));
CREATE INDEX big ON orders (buyer, total DESC) WHERE total > 10;
CREATE UNIQUE INDEX covering ON orders (total) INCLUDE (note);
CREATE VIEW spent AS SELECT p.id, p.nick, sum(o.total) AS total FROM people p JOIN orders o ON o.buyer = p.id GROUP BY p.id;
CREATE VIEW top AS SELECT id, nick FROM spent WHERE total > 5;
CREATE VIEW notes AS SELECT id, note FROM orders;
CREATE VIEW more_notes AS SELECT id FROM notes;
CREATE MATERIALIZED VIEW totals AS SELECT buyer, count(*) AS n FROM orders GROUP BY buyer;
CREATE MATERIALIZED VIEW noted AS SELECT note FROM orders;
INSERT INTO people VALUES (0, 1, 'a', 30, 'admin', 'ann', NULL), (0, 2, 'b', 40, 'user', 'bob', 1);
INSERT INTO orders (buyer, mail, total) VALUES (1, 'a', 20), (2, NULL, 3), (2, 'b', 4);
REFRESH MATERIALIZED VIEW totals;

ALTER TABLE people DROP COLUMN old, DROP COLUMN IF EXISTS missing;
ALTER TABLE orders DROP note CASCADE;

ALTER TABLE people RENAME COLUMN nick TO name;
ALTER TABLE people ADD COLUMN nick text DEFAULT 'new';
ALTER TABLE people RENAME TO users;
CREATE TABLE people (id int, name text);
ALTER TABLE orders RENAME total TO cents;
ALTER VIEW spent RENAME TO spending;
ALTER VIEW top RENAME COLUMN nick TO who;
ALTER MATERIALIZED VIEW totals RENAME TO counts;

ALTER TABLE users DROP CONSTRAINT people_age_check, ALTER COLUMN mail TYPE text;
ALTER TABLE users RENAME CONSTRAINT grown TO aged;
ALTER TABLE ONLY orders DROP CONSTRAINT IF EXISTS nothing, DROP CONSTRAINT orders_buyer_fkey;

ALTER TABLE users DROP CONSTRAINT aged, DROP CONSTRAINT people_mail_key CASCADE;
ALTER TABLE users ALTER boss SET DATA TYPE bigint USING boss::bigint, ALTER age TYPE text USING age::text COLLATE "C";
CREATE UNIQUE INDEX spare ON users (mail);
ALTER TABLE users ADD CONSTRAINT one_mail UNIQUE USING INDEX spare;
DO $$ BEGIN CREATE TYPE mood AS ENUM ('a'); EXCEPTION WHEN duplicate_object THEN null; END $$;

ALTER TABLE users DROP CONSTRAINT one_mail;
ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (id, buyer);
CREATE TYPE "Role_new" AS ENUM ('admin', 'user');
ALTER TABLE users ALTER COLUMN role TYPE "Role_new" USING (role::text::"Role_new");
ALTER TYPE "Role" RENAME TO "Role_old";
ALTER TYPE "Role_new" RENAME TO "Role";
DROP TYPE "Role_old";

CREATE TABLE a_table_whose_name_is_long_enough_to_be_cut (a_column_whose_name_is_long_too int UNIQUE REFERENCES users);
ALTER TABLE a_table_whose_name_is_long_enough_to_be_cut
    DROP CONSTRAINT a_table_whose_name_is_long_en_a_column_whose_name_is_long__fkey,
    DROP CONSTRAINT a_table_whose_name_is_long_en_a_column_whose_name_is_long_t_key;
CREATE TABLE log (junk int, day int NOT NULL, line text) PARTITION BY RANGE (day);
CREATE TABLE log_1 PARTITION OF log FOR VALUES FROM (0) TO (10);
CREATE TABLE log_2 PARTITION OF log FOR VALUES FROM (10) TO (20);
ALTER TABLE log DROP junk;
ALTER TABLE log RENAME line TO message;
ALTER TABLE log_1 RENAME TO early;
ALTER TABLE log DETACH PARTITION early;
DROP TABLE log_2;
CREATE TABLE log_3 PARTITION OF log FOR VALUES FROM (5) TO (30);
INSERT INTO log VALUES (7, 'x');

CREATE SCHEMA attic;
ALTER TABLE early SET SCHEMA attic;
ALTER SCHEMA attic RENAME TO cellar;
CREATE SCHEMA scratch;
CREATE TABLE scratch.t (a int);
CREATE VIEW over_scratch AS SELECT a FROM scratch.t;
DROP SCHEMA scratch CASCADE;
CREATE VIEW drawn AS SELECT DISTINCT u.id, xmlelement(name n, name)::text AS picture FROM users u;
-- Reads
SELECT * FROM users WHERE role = $1 AND age < '5' -- ('admin')
SELECT * FROM orders o JOIN users u ON u.id = o.buyer WHERE cents > 10
SELECT * FROM spending
SELECT * FROM top
SELECT * FROM people
SELECT buyer, count(*) FROM orders GROUP BY buyer
SELECT * FROM counts
SELECT * FROM log WHERE day = 7
SELECT * FROM cellar.early
SELECT * FROM drawn
