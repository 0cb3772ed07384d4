-- A shop with a forum. Both PostgreSQL and SQLite read this.
CREATE TABLE account (
    id integer PRIMARY KEY, mail text NOT NULL UNIQUE, name text NOT NULL, country text,
    referrer integer, active boolean NOT NULL, joined timestamp NOT NULL);
CREATE TABLE category (id integer PRIMARY KEY, parent integer, name text NOT NULL);
CREATE TABLE product (
    id integer PRIMARY KEY, category integer NOT NULL REFERENCES category, title text NOT NULL,
    price integer NOT NULL, stock integer);
CREATE TABLE purchase (
    id integer PRIMARY KEY, account integer NOT NULL REFERENCES account, state text NOT NULL,
    sent integer NOT NULL, total integer NOT NULL, coupon integer, note text);
CREATE TABLE line (
    purchase integer NOT NULL REFERENCES purchase, position integer NOT NULL,
    product integer NOT NULL REFERENCES product, quantity integer NOT NULL, PRIMARY KEY (purchase, position));
CREATE TABLE review (
    id integer PRIMARY KEY, product integer NOT NULL REFERENCES product, author integer REFERENCES account,
    stars integer NOT NULL, written integer NOT NULL, body text);
CREATE TABLE follow (follower integer NOT NULL, followed integer NOT NULL, PRIMARY KEY (follower, followed));
CREATE TABLE setting (name text NOT NULL, value integer);

CREATE TABLE series (i integer);
WITH RECURSIVE g (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM g WHERE i < 100000) INSERT INTO series SELECT i FROM g;
INSERT INTO account
SELECT i, 'user' || i || '@example.com', 'Name ' || i * 7 % 1500, nullif('c' || i * i % 37, 'c1'),
       CASE WHEN i % 3 = 0 THEN 1 + i / 7 END, i % 10 > 0, '2024-01-01 00:00:00'
FROM series WHERE i <= 5000;
INSERT INTO category SELECT i, nullif(i / 4, 0), 'category ' || i FROM series WHERE i <= 100;
INSERT INTO product SELECT i, 1 + i * 13 % 100, 'product ' || i, 100 + i * 7919 % 9000, nullif(i % 50, 7) FROM series WHERE i <= 2000;
INSERT INTO purchase
SELECT i, 1 + i * 7919 % 4501, CASE WHEN i % 100 = 0 THEN 'open' WHEN i % 11 = 0 THEN 'returned' ELSE 'done' END,
       i / 2, 100 + i * 31 % 20011, CASE WHEN i % 5 = 0 THEN i % 997 END, 'note ' || i
FROM series WHERE i <= 50000;
INSERT INTO line SELECT 1 + (i - 1) / 2, 1 + i % 2, 1 + i * 7919 % 1901, 1 + i % 5 FROM series;
INSERT INTO review
SELECT i, 1 + i * 37 % 1801, CASE WHEN i % 20 > 0 THEN 1 + i * 101 % 4999 END, 1 + i * i % 7 % 5, i, 'text ' || i
FROM series WHERE i <= 20000;
INSERT INTO follow SELECT 1 + i % 5000, 1 + i * 7 % 4999 FROM series WHERE i <= 20000;
INSERT INTO setting VALUES ('horizon', 24900), ('featured', 77), ('large', 20000);
DROP TABLE series;

CREATE INDEX account_name ON account (lower(name));
CREATE INDEX product_category ON product (category);
CREATE INDEX purchase_account ON purchase (account, sent);
CREATE INDEX purchase_sent ON purchase (sent, id);
CREATE INDEX purchase_open ON purchase (total) WHERE state = 'open';
CREATE INDEX line_product ON line (product);
CREATE INDEX review_product ON review (product, written);
CREATE INDEX review_author ON review (author);
CREATE INDEX follow_followed ON follow (followed);
ANALYZE;
