CREATE TABLE teams (id INTEGER PRIMARY KEY AUTOINCREMENT, name varchar(12) NOT NULL UNIQUE COLLATE NOCASE, size int NOT NULL DEFAULT 0);
CREATE TABLE people (
    id INTEGER PRIMARY KEY, team int REFERENCES teams, mail text NOT NULL, pay decimal DEFAULT 1.5, active bool NOT NULL DEFAULT 1,
    data text, made datetime, gone datetime, twice int GENERATED ALWAYS AS (team * 2)
);
CREATE UNIQUE INDEX people_mail ON people (lower(mail)) WHERE gone IS NULL;
CREATE UNIQUE INDEX people_made ON people (made) WHERE NOT active;
CREATE INDEX people_team ON people (team);
CREATE TABLE counters (name text, day date, n int NOT NULL DEFAULT 0 CHECK (n < 100), PRIMARY KEY (name, day)) WITHOUT ROWID;
CREATE TABLE log (who int, what text, n int);
CREATE TABLE loose (a, b real, c blob);
CREATE VIEW staff AS SELECT id, mail FROM people WHERE active;
CREATE TRIGGER instead INSTEAD OF UPDATE ON staff BEGIN INSERT INTO log VALUES (OLD.id, NEW.mail, 0); END;
CREATE TRIGGER paid AFTER UPDATE OF pay ON people BEGIN INSERT INTO log VALUES (OLD.id, 'paid', 0); END;
INSERT INTO teams VALUES (1, 'core', 2), (2, 'web', 1), (3, 'idle', 0);
INSERT INTO people VALUES
    (1, 1, 'Ann@x', 10.5, 1, '{"n": 1, "to": [1, "2", null], "by": {"x": "y"}}', '2024-01-01 10:00:00', NULL),
    (2, 1, 'bob@x', 7, 0, '{"n": 2, "to": []}', '2024-01-03 00:00:00', NULL),
    (3, 2, 'cy@y', NULL, 1, NULL, NULL, NULL), (4, NULL, 'ann@x', 3, 1, '[]', NULL, '2024-02-01');
INSERT INTO counters VALUES ('hits', '2024-01-01', 5), ('hits', '2024-01-02', 1);
INSERT INTO log VALUES (1, 'in', 1), (1, 'in', 1), (2, 'out', NULL), (NULL, NULL, NULL), (9, 'in', 4);
INSERT INTO loose VALUES ('1', 1, 1.0), (1, '2.5', x'00');
