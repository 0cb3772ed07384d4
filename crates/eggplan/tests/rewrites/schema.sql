CREATE TABLE p (id integer PRIMARY KEY, a integer, b integer NOT NULL, u integer UNIQUE);
CREATE TABLE c (id integer PRIMARY KEY, p integer REFERENCES p (id), a integer, b integer NOT NULL);
CREATE TABLE r (a integer, b integer, c integer);
CREATE TABLE s (a integer, b integer, c integer);
CREATE TABLE t (a integer, b integer, c integer CHECK (c < 4));
CREATE INDEX s_a ON s (a);
