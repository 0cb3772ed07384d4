INSERT INTO teams (name) VALUES ('new')
INSERT INTO teams VALUES (NULL, 'x', '3'), (9, 12, 2.0) RETURNING *
INSERT INTO "people" ("team", "mail", "made") VALUES (?, ?, ?) RETURNING "people"."id"
INSERT INTO `main`.`people` (`mail`, `pay`) VALUES (?,?), (?,?) RETURNING `id` AS `id`, pay, pay + 1, twice
INSERT INTO people (id, team, mail, pay, active, data, made, gone) VALUES (7, 1, 'm', '1.50', true, json('{"a":  1}'), '2024-01-01T10:00:00Z', NULL)
INSERT INTO log (who, n) VALUES (:a, @b), ($c, :a)
INSERT INTO log DEFAULT VALUES RETURNING rowid
INSERT INTO log (rowid, who) VALUES (50, 1) RETURNING rowid
INSERT INTO loose VALUES (1, 1, 1), ('1', '1', '1'), (1.0, 'x', x'31'), (NULL, 1e3, 1.50)
INSERT INTO loose SELECT * FROM loose
INSERT INTO loose SELECT pay, mail, made FROM people
INSERT INTO log (who, what) SELECT ?, ? UNION ALL SELECT ?, ?
INSERT INTO teams (name) SELECT mail || id FROM people ORDER BY id DESC
INSERT INTO log SELECT team, group_concat(DISTINCT team), count(*) FROM people GROUP BY team
INSERT INTO log (who) SELECT 5 WHERE NOT EXISTS (SELECT 1 FROM log WHERE who = 5)
INSERT INTO log (who) VALUES ((SELECT count(*) FROM log)), ((SELECT max(id) FROM teams))
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) INSERT INTO log (who) SELECT i FROM n
INSERT INTO teams (name) VALUES ('CORE') -- fails
INSERT OR IGNORE INTO teams (name) VALUES ('CORE'), ('new'), (NULL)
INSERT OR REPLACE INTO teams (id, name) VALUES (1, 'web')
REPLACE INTO counters VALUES ('hits', '2024-01-01', NULL)
INSERT OR FAIL INTO teams (name) VALUES ('a'), ('core'), ('b') -- fails
INSERT OR ABORT INTO teams (name) VALUES ('a'), ('core') -- fails
INSERT OR ROLLBACK INTO teams (name) VALUES ('a'), ('core') -- fails
INSERT INTO teams (name) VALUES ('core'), ('n') ON CONFLICT DO NOTHING RETURNING id
INSERT INTO teams (name) VALUES ('core') ON CONFLICT DO UPDATE SET size = size + 1
INSERT INTO teams (name, size) VALUES ('core', ?) ON CONFLICT("name") DO UPDATE SET "size" = EXCLUDED."size" WHERE size > excluded.size RETURNING id, size
INSERT INTO teams AS t VALUES (1, 'x', 0), (8, 'web', 0) ON CONFLICT (id) DO UPDATE SET size = t.size + 7 ON CONFLICT (name COLLATE NOCASE) DO NOTHING
INSERT INTO counters SELECT 'hits', date(made), 1 FROM people WHERE made IS NOT NULL ON CONFLICT (name, day) DO UPDATE SET n = n + excluded.n
INSERT INTO counters SELECT * FROM counters WHERE true ON CONFLICT (name, day) DO UPDATE SET (n, name) = (SELECT count(*), 'x' FROM log)
INSERT INTO people (mail) VALUES ('ANN@x') ON CONFLICT (lower(mail)) WHERE gone IS NULL DO UPDATE SET active = 0
INSERT INTO people (mail, made, active) VALUES ('m', '2024-01-03 00:00:00', 0) ON CONFLICT (made) WHERE NOT active DO NOTHING

UPDATE teams SET size = 0
UPDATE "people" SET "mail" = ?, "made" = ? WHERE "people"."id" = ? RETURNING *
UPDATE people SET pay = pay, active = NOT active WHERE team = 2
UPDATE people SET pay = CASE WHEN id = 1 THEN '5' WHEN id = 2 THEN 2.5 ELSE NULL END WHERE id IN (1, 2)
UPDATE people SET (pay, made) = (1, 'x'), data = json_set(data, '$.n', id) WHERE active
UPDATE people SET team = 2 WHERE team = 1 RETURNING team, team = 1, twice
UPDATE people SET pay = 1, pay = 2
UPDATE people SET pay = 1 WHERE 0
UPDATE OR IGNORE counters SET n = n * 50
UPDATE OR REPLACE teams SET name = 'web' WHERE id = 1
UPDATE counters SET n = 100 -- fails
UPDATE teams SET size = (SELECT count(*) FROM people WHERE people.team = teams.id)
UPDATE teams SET size = (SELECT id FROM people WHERE people.team = teams.id ORDER BY id DESC) WHERE id < 3
UPDATE teams SET size = (SELECT max(size) + 1 FROM teams) WHERE id = 2
UPDATE teams AS t SET (size, name) = (SELECT count(*), t.name || count(pay) FROM people p WHERE p.team = t.id) RETURNING name
UPDATE people SET mail = t.name || people.id FROM teams t WHERE t.id = people.team AND t.size > 1 RETURNING mail
UPDATE people SET pay = pay + 1 FROM log WHERE log.who = people.id
UPDATE teams SET size = s.n FROM (SELECT team, count(*) + 1 AS n FROM people GROUP BY team) s WHERE s.team = teams.id
WITH v(id, pay) AS (VALUES (1, 2.5), (2, NULL)) UPDATE people SET pay = v.pay FROM v WHERE v.id = people.id
UPDATE people SET active = 0 WHERE id IN (SELECT id FROM people WHERE active ORDER BY id LIMIT ?) RETURNING id
UPDATE people SET pay = 0 WHERE id = (SELECT min(id) FROM people WHERE pay > 0)
UPDATE people INDEXED BY people_team SET pay = 0 WHERE team = '1'
UPDATE log SET n = 7 WHERE rowid = (SELECT min(rowid) FROM log WHERE who = 1)
UPDATE loose SET a = b, b = a, c = a || '' WHERE a = 1
UPDATE staff SET mail = 'x' WHERE id < 3
UPDATE sqlite_sequence SET seq = 0 WHERE name IN ('teams')

DELETE FROM log
DELETE FROM "people" WHERE "people"."id" IN (?, ?) RETURNING mail, (SELECT name FROM teams WHERE id = team)
DELETE FROM log WHERE rowid NOT IN (SELECT min(rowid) FROM log GROUP BY who)
DELETE FROM log AS l WHERE NOT EXISTS (SELECT 1 FROM people WHERE id = l.who)
DELETE FROM log WHERE who IN (SELECT id FROM people WHERE active) OR n IS NULL
DELETE FROM people WHERE made < datetime('2024-01-03', '-1 day')
DELETE FROM counters WHERE (name, day) IN (SELECT name, max(day) FROM counters GROUP BY name)
DELETE FROM teams WHERE id IN (SELECT value FROM json_each('[1, "2"]'))
DELETE FROM teams WHERE name = 'CORE'

SELECT * FROM json_each('[1, "a", null, 2.5, [1]]')
SELECT p.id, e.key, e.value FROM people p, json_each(p.data, '$.to') e
SELECT people.id, json_each.value FROM people LEFT JOIN json_each(data, '$.to') ON json_each.type = 'integer'
SELECT id FROM people WHERE EXISTS (SELECT 1 FROM json_each(data, '$.to') WHERE value = '2')
SELECT p.id, fullkey, atom FROM people p, json_tree(p.data) WHERE atom IS NOT NULL
SELECT json_group_array(value) FROM json_each('[{"a": 1}, [2], "x"]')
SELECT b.value FROM json_each('[[1, 2], [3]]') a, json_each(a.value) b
SELECT value ->> 'a', count(*) FROM json_each('[{"a": 1}, {"a": 1}, {}]') GROUP BY 1
SELECT name, type, "notnull", dflt_value, pk FROM pragma_table_info('people')
SELECT m.name, i.name, c.name FROM sqlite_master m, pragma_index_list(m.name) i, pragma_index_info(i.name) c WHERE m.type = 'table'
SELECT "table", "from" FROM pragma_foreign_key_list('people')
SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'view'
SELECT * FROM pragma_user_version
SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') AND NOT name = 'sqlite_sequence' ORDER BY name
SELECT sql FROM (SELECT * FROM main.sqlite_schema UNION ALL SELECT * FROM sqlite_temp_master) WHERE name = 'log'
SELECT * FROM sqlite_sequence
SELECT rowid, _rowid_ AS a, oid AS b, who FROM log WHERE rowid > 2
SELECT t.rowid AS id, l.rowid FROM teams t LEFT JOIN log l ON l.who = t.id
