CREATE TABLE sites (site INTEGER PRIMARY KEY, city TEXT NOT NULL, size INTEGER);
CREATE TABLE depts (
    dept INTEGER PRIMARY KEY,
    site INTEGER NOT NULL REFERENCES sites (site),
    title TEXT NOT NULL,
    budget INTEGER
);
CREATE TABLE emps (
    emp INTEGER PRIMARY KEY,
    dept INTEGER NOT NULL REFERENCES depts (dept),
    boss INTEGER REFERENCES emps (emp),
    name TEXT,
    grade INTEGER NOT NULL CHECK (grade BETWEEN 1 AND 5),
    pay NUMERIC(8, 2) NOT NULL,
    bonus INTEGER CHECK (bonus >= 0),
    rating DOUBLE PRECISION,
    hired DATE
);
-- No keys, so whole rows repeat.
CREATE TABLE kids (emp INTEGER, name TEXT, age INTEGER, weight REAL);
CREATE TABLE events (kind INTEGER, moment TIMESTAMP, amount INTEGER, done BOOLEAN);
