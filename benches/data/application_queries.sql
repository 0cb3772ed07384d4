-- by key
SELECT * FROM account WHERE id = 42;
-- by unique text
SELECT id, name FROM account WHERE mail = 'user77@example.com' LIMIT 1;
-- by expression
SELECT id FROM account WHERE lower(name) = 'name 70';
-- by a list
SELECT * FROM purchase WHERE account IN (3, 14, 159, 2653) ORDER BY sent DESC, id;
-- by either index
SELECT id FROM review WHERE product = 12 OR author = 12;
-- by prefix
SELECT id, mail FROM account WHERE mail LIKE 'user12%' ORDER BY mail LIMIT 10;
-- by partial index
SELECT id, total FROM purchase WHERE state = 'open' AND total > 15000 ORDER BY total, id;
-- by range
SELECT count(*), sum(total) FROM purchase WHERE sent BETWEEN 1000 AND 1500;
-- search in text
SELECT id FROM review WHERE body LIKE '%777%' AND stars > 1;
-- page by offset
SELECT * FROM purchase ORDER BY sent DESC, id DESC LIMIT 20 OFFSET 2000;
-- page by row
SELECT * FROM purchase WHERE (sent, id) > (24000, 7) ORDER BY sent, id LIMIT 20;
-- page by row, spelled out
SELECT * FROM purchase WHERE sent > 24000 OR (sent = 24000 AND id > 7) ORDER BY sent, id LIMIT 20;
-- page after a subquery
SELECT * FROM purchase WHERE sent > (SELECT sent FROM purchase WHERE id = 48000) ORDER BY sent, id LIMIT 20;
-- page after a row subquery
SELECT * FROM purchase WHERE (sent, id) > (SELECT sent, id FROM purchase WHERE id = 48000) ORDER BY sent, id LIMIT 20;
-- since a setting
SELECT id, total FROM purchase WHERE sent > (SELECT value FROM setting WHERE name = 'horizon');
-- since the last, less some
SELECT id FROM purchase WHERE sent >= (SELECT max(sent) FROM purchase) - 50 ORDER BY sent, id;
-- between two subqueries
SELECT count(*) FROM purchase
WHERE sent BETWEEN (SELECT sent FROM purchase WHERE id = 100) AND (SELECT sent FROM purchase WHERE id = 300);
-- equal to a setting
SELECT r.id, a.name FROM review r JOIN account a ON a.id = r.author
WHERE r.product = (SELECT value FROM setting WHERE name = 'featured');
-- page of a join after a subquery
SELECT p.id, a.name FROM purchase p JOIN account a ON a.id = p.account
WHERE p.sent < (SELECT sent FROM purchase WHERE id = 3000) ORDER BY p.sent DESC, p.id DESC LIMIT 20;
-- above average
SELECT count(*) FROM purchase WHERE total > (SELECT avg(total) FROM purchase);
-- one purchase in full
SELECT p.id, a.name, l.quantity, d.title FROM purchase p JOIN account a ON a.id = p.account
JOIN line l ON l.purchase = p.id JOIN product d ON d.id = l.product WHERE p.id = 777;
-- latest with names
SELECT p.id, a.name FROM purchase p JOIN account a ON a.id = p.account ORDER BY p.sent DESC, p.id DESC LIMIT 25;
-- latest with optional names
SELECT r.id, a.name, d.title FROM review r LEFT JOIN account a ON a.id = r.author
LEFT JOIN product d ON d.id = r.product ORDER BY r.id DESC LIMIT 25;
-- feed
SELECT r.id, r.body FROM follow f JOIN review r ON r.author = f.followed WHERE f.follower = 9 ORDER BY r.written DESC LIMIT 20;
-- feed with one's own
SELECT id FROM review WHERE author = 9 OR author IN (SELECT followed FROM follow WHERE follower = 9) ORDER BY written DESC LIMIT 20;
-- friends of friends
SELECT DISTINCT g.followed FROM follow f JOIN follow g ON g.follower = f.followed
WHERE f.follower = 9 AND g.followed NOT IN (SELECT followed FROM follow WHERE follower = 9);
-- bought together
SELECT o.product, count(*) AS n FROM line l JOIN line o ON o.purchase = l.purchase AND o.product <> l.product
WHERE l.product = 5 GROUP BY o.product ORDER BY n DESC, o.product LIMIT 5;
-- is there any
SELECT EXISTS (SELECT 1 FROM purchase WHERE account = 17 AND state = 'open');
-- with a match
SELECT id FROM account a WHERE country = 'c4' AND EXISTS (SELECT 1 FROM purchase p WHERE p.account = a.id AND p.total > 19000);
-- first with a match
SELECT id FROM account a WHERE EXISTS (SELECT 1 FROM review r WHERE r.author = a.id AND r.stars = 5) ORDER BY id LIMIT 10;
-- without a match
SELECT id FROM product d WHERE NOT EXISTS (SELECT 1 FROM line l WHERE l.product = d.id);
-- without a match, by a join
SELECT a.id FROM account a LEFT JOIN purchase p ON p.account = a.id WHERE p.id IS NULL;
-- not in, with NULLs
SELECT count(*) FROM account WHERE id NOT IN (SELECT author FROM review WHERE stars = 1 AND author > 0);
-- in a subquery
SELECT id, title FROM product WHERE id IN (SELECT l.product FROM line l JOIN purchase p ON p.id = l.purchase WHERE p.account = 17);
-- either match
SELECT count(*) FROM account a WHERE EXISTS (SELECT 1 FROM review r WHERE r.author = a.id AND r.stars = 5)
OR EXISTS (SELECT 1 FROM follow f WHERE f.followed = a.id AND f.follower < 100);
-- a flag for each
SELECT d.id, EXISTS (SELECT 1 FROM review r WHERE r.product = d.id AND r.author = 102) FROM product d WHERE d.category = 7;
-- counts for a page
SELECT d.id, (SELECT count(*) FROM review r WHERE r.product = d.id), (SELECT sum(quantity) FROM line l WHERE l.product = d.id)
FROM product d ORDER BY d.id LIMIT 20;
-- counts for all
SELECT a.id, (SELECT count(*) FROM purchase p WHERE p.account = a.id) FROM account a;
-- counts by a nullable key
SELECT a.id, (SELECT count(*) FROM review r WHERE r.author = a.referrer) FROM account a;
-- counts without an index
SELECT a.id, (SELECT count(*) FROM purchase p WHERE p.coupon = a.referrer) FROM account a WHERE a.id < 40;
-- rank by a nullable value
SELECT d.id, (SELECT count(*) FROM product e WHERE e.category = d.category AND e.stock > d.stock) FROM product d;
-- earlier ones by a nullable key
SELECT r.id, (SELECT count(*) FROM review e WHERE e.author = r.author AND e.written < r.written) FROM review r;
-- a name by subquery
SELECT p.id, (SELECT name FROM account a WHERE a.id = p.account) FROM purchase p WHERE p.sent > 24800;
-- the latest of each, by subquery
SELECT a.id, (SELECT p.sent FROM purchase p WHERE p.account = a.id ORDER BY p.sent DESC LIMIT 1) FROM account a WHERE a.country = 'c4';
-- the latest of each, by max
SELECT r.id FROM review r WHERE r.written = (SELECT max(e.written) FROM review e WHERE e.product = r.product);
-- the latest of each, by number
SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY product ORDER BY written DESC) AS n FROM review) q WHERE n <= 2;
-- dearer than its category
SELECT id FROM product d WHERE price > (SELECT avg(price) FROM product e WHERE e.category = d.category);
-- at least some
SELECT id FROM account a WHERE a.country = 'c9' AND (SELECT count(*) FROM purchase p WHERE p.account = a.id AND p.state = 'returned') >= 2;
-- count by state
SELECT state, count(*), sum(total) FROM purchase GROUP BY state;
-- counts by a left join
SELECT c.name, count(d.id) FROM category c LEFT JOIN product d ON d.category = c.id GROUP BY c.id, c.name ORDER BY c.name;
-- best customers
SELECT a.id, a.name, sum(p.total) AS spent FROM account a JOIN purchase p ON p.account = a.id
GROUP BY a.id, a.name ORDER BY spent DESC, a.id LIMIT 10;
-- revenue by category
SELECT c.name, sum(l.quantity * d.price) FROM line l JOIN product d ON d.id = l.product JOIN category c ON c.id = d.category
JOIN purchase p ON p.id = l.purchase WHERE p.sent > 22000 GROUP BY c.name;
-- averages of a page
SELECT d.id, avg(r.stars), count(r.id) FROM product d LEFT JOIN review r ON r.product = d.id
WHERE d.category = 3 GROUP BY d.id ORDER BY d.id LIMIT 10;
-- joined to totals
SELECT a.name, t.n FROM account a JOIN (SELECT account, count(*) AS n FROM purchase GROUP BY account) t ON t.account = a.id WHERE a.id < 50;
-- duplicates
SELECT name, count(*) FROM account GROUP BY name HAVING count(*) > 3;
-- distinct buyers
SELECT count(DISTINCT p.account) FROM purchase p JOIN line l ON l.purchase = p.id WHERE l.product < 20;
-- distinct page
SELECT DISTINCT a.id, a.name FROM account a JOIN purchase p ON p.account = a.id WHERE p.state = 'returned' ORDER BY a.id LIMIT 20;
-- counts by case
SELECT sum(CASE WHEN state = 'open' THEN 1 ELSE 0 END), count(*) FILTER (WHERE coupon IS NOT NULL) FROM purchase WHERE sent > 20000;
-- first and last
SELECT min(sent), max(sent) FROM purchase WHERE account = 17;
-- count of a page query
SELECT count(*) FROM (SELECT p.id FROM purchase p LEFT JOIN account a ON a.id = p.account WHERE p.state = 'done' LIMIT 5000) q;
-- running total
SELECT id, sum(total) OVER (ORDER BY sent, id) FROM purchase WHERE account = 17;
-- activity
SELECT 'purchase' AS kind, id, sent AS moment FROM purchase WHERE account = 17
UNION ALL SELECT 'review', id, written FROM review WHERE author = 17 ORDER BY moment DESC, kind, id LIMIT 10;
-- one set without another
SELECT account FROM purchase WHERE state = 'open' EXCEPT SELECT author FROM review WHERE stars = 5;
-- a step that is read twice
WITH recent AS (SELECT account, total FROM purchase WHERE sent > 24000)
SELECT count(*) FROM recent WHERE total > (SELECT avg(total) FROM recent);
-- a subtree
WITH RECURSIVE tree (id) AS (SELECT 2 UNION ALL SELECT c.id FROM category c JOIN tree t ON c.parent = t.id)
SELECT count(*) FROM product WHERE category IN (SELECT id FROM tree);
-- a share that divides
SELECT l.purchase, p.total / l.quantity FROM purchase p JOIN line l ON l.purchase = p.id
WHERE p.account = 17 AND p.total / l.quantity > 1000;
-- a page under a division
SELECT p.id FROM purchase p JOIN account a ON a.id = p.account WHERE a.active AND 100000 / p.total > 10 ORDER BY p.sent, p.id LIMIT 20;
-- page of one account by mail
SELECT id FROM purchase WHERE account = (SELECT id FROM account WHERE mail = 'user77@example.com') ORDER BY sent DESC LIMIT 5;
-- page after a setting
SELECT id FROM purchase WHERE sent > (SELECT value FROM setting WHERE name = 'horizon') ORDER BY sent, id LIMIT 20;
-- the next one
SELECT min(sent) FROM purchase WHERE sent > (SELECT sent FROM purchase WHERE id = 48000);
-- the last by max
SELECT id FROM purchase WHERE id = (SELECT max(id) FROM purchase);
-- position of a row
SELECT count(*) FROM purchase WHERE id < (SELECT min(id) FROM purchase WHERE account = 17);
-- counts with a fallback key
SELECT r.id, (SELECT count(*) FROM account a WHERE a.id = r.author OR (r.author IS NULL AND a.id = 1)) FROM review r WHERE r.id < 3000;
-- counts by a default
SELECT p.id, (SELECT count(*) FROM product d WHERE d.stock = coalesce(p.coupon, 0)) FROM purchase p WHERE p.id < 600;
-- counts past a nullable bound
SELECT a.id, (SELECT count(*) FROM review r WHERE r.product = a.id AND r.stars > coalesce(a.referrer, 0) % 5) FROM account a;
-- exists past a nullable bound
SELECT count(*) FROM review r WHERE 1 < (SELECT count(*) FROM follow f WHERE f.followed = r.product AND (r.author IS NULL OR f.follower > r.author));
-- join on nullable keys
SELECT count(*) FROM account a JOIN product d ON d.stock IS NOT DISTINCT FROM a.referrer WHERE a.id < 300;
-- join of two ranges
SELECT count(*) FROM purchase p JOIN review r ON r.written = p.total WHERE p.sent < 500 AND r.product < 60;
-- join of two ranges, optional
SELECT count(*), count(r.id) FROM purchase p LEFT JOIN review r ON r.written = p.total AND r.product < 60 WHERE p.sent < 500;
-- join on expressions
SELECT count(*) FROM account a JOIN account b ON lower(a.mail) = lower(b.mail) WHERE a.id < 100 AND b.id < 400;
-- join by an expression
SELECT count(*) FROM account a JOIN purchase p ON p.id = a.id * 2 WHERE a.country = 'c4';
-- join by a range
SELECT count(*) FROM category c JOIN purchase p ON p.sent BETWEEN c.id * 100 AND c.id * 100 + 10;
-- join on either
SELECT count(*) FROM account a JOIN follow f ON f.follower = a.id OR f.followed = a.id WHERE a.id < 20;
-- match on either
SELECT count(*) FROM account a WHERE a.id < 200 AND EXISTS (SELECT 1 FROM follow f WHERE f.follower = a.id OR f.followed = a.id);
-- no later one
SELECT count(*) FROM review r WHERE NOT EXISTS (SELECT 1 FROM review e WHERE e.product = r.product AND e.written > r.written);
-- no later one, by a join
SELECT r.id FROM review r LEFT JOIN review e ON e.product = r.product AND e.written > r.written WHERE e.id IS NULL AND r.product < 100;
-- another in a range
SELECT count(*) FROM account a WHERE EXISTS (SELECT 1 FROM purchase p WHERE p.account = a.id AND p.sent > 24000 AND p.total > a.id);
-- match through a join
SELECT id FROM account a WHERE a.id < 300 AND EXISTS (SELECT 1 FROM purchase p JOIN line l ON l.purchase = p.id WHERE p.account = a.id AND l.quantity = 5);
-- all match through a join
SELECT count(*) FROM account a WHERE EXISTS (SELECT 1 FROM purchase p JOIN line l ON l.purchase = p.id WHERE p.account = a.id AND l.quantity > 1);
-- first without a match through a join
SELECT id FROM account a WHERE NOT EXISTS (SELECT 1 FROM purchase p JOIN line l ON l.purchase = p.id WHERE p.account = a.id AND l.product < 100) ORDER BY id LIMIT 10;
-- not in, nullable
SELECT count(*) FROM account WHERE referrer NOT IN (SELECT coupon FROM purchase WHERE coupon > 500);
-- flags for all
SELECT a.id, a.id IN (SELECT author FROM review WHERE stars = 5) FROM account a;
-- a value that may repeat
SELECT a.id, (SELECT r.stars FROM review r WHERE r.written = a.id) FROM account a WHERE a.id < 200;
-- a value that may repeat, by one key
SELECT d.id, (SELECT l.quantity FROM line l WHERE l.product = d.id AND l.purchase = 5) FROM product d;
-- several of the latest
SELECT a.id, (SELECT p.id FROM purchase p WHERE p.account = a.id ORDER BY p.sent DESC LIMIT 1), (SELECT max(total) FROM purchase p WHERE p.account = a.id) FROM account a;
-- sorted by a count
SELECT d.id FROM product d ORDER BY (SELECT count(*) FROM review r WHERE r.product = d.id) DESC, d.id LIMIT 10;
-- first rare ones
SELECT id FROM purchase WHERE account = 17 ORDER BY id LIMIT 3;
-- first of a state
SELECT id FROM purchase WHERE state = 'open' ORDER BY id DESC LIMIT 10;
-- first in a late range
SELECT id FROM purchase WHERE sent > 24000 ORDER BY id LIMIT 10;
-- first of a join with a filter
SELECT p.id FROM purchase p JOIN account a ON a.id = p.account WHERE a.country = 'c4' ORDER BY p.sent DESC LIMIT 10;
-- joined to a page
SELECT q.id, l.product FROM (SELECT id FROM purchase ORDER BY sent DESC, id DESC LIMIT 20) q LEFT JOIN line l ON l.purchase = q.id;
-- page with children
SELECT p.id, l.position FROM purchase p LEFT JOIN line l ON l.purchase = p.id ORDER BY p.id, l.position LIMIT 40;
-- page of groups
SELECT a.id, count(p.id) FROM account a LEFT JOIN purchase p ON p.account = a.id GROUP BY a.id ORDER BY a.id LIMIT 20;
-- counts for all by a join
SELECT d.id, count(r.id), avg(r.stars) FROM product d LEFT JOIN review r ON r.product = d.id GROUP BY d.id;
-- by country
SELECT a.country, count(*), sum(p.total) FROM purchase p JOIN account a ON a.id = p.account GROUP BY a.country;
-- five tables
SELECT c.name, count(*) FROM account a JOIN purchase p ON p.account = a.id JOIN line l ON l.purchase = p.id JOIN product d ON d.id = l.product JOIN category c ON c.id = d.category WHERE a.country = 'c4' AND c.parent = 3 GROUP BY c.name;
-- in groups with having
SELECT name FROM account WHERE id IN (SELECT account FROM purchase GROUP BY account HAVING sum(total) > 150000);
-- in a union
SELECT id, name FROM account WHERE id IN (SELECT follower FROM follow WHERE followed = 9 UNION SELECT followed FROM follow WHERE follower = 9);
-- filter over a union
SELECT count(*) FROM (SELECT account AS who, sent FROM purchase UNION ALL SELECT author, written FROM review) q JOIN account a ON a.id = q.who WHERE a.mail = 'user77@example.com';
-- both sides
SELECT count(*) FROM (SELECT account, count(*) n FROM purchase WHERE sent < 500 GROUP BY account) x FULL JOIN (SELECT author, count(*) m FROM review WHERE id < 500 GROUP BY author) y ON x.account = y.author;
-- optional filter
SELECT id FROM purchase WHERE (17 IS NULL OR account = 17) AND (NULL IS NULL OR state = NULL);
-- null keys
SELECT count(*), max(stars) FROM review WHERE author IS NULL;
-- pairs
SELECT quantity FROM line WHERE (purchase, position) IN (VALUES (5, 1), (77, 2), (900, 1));
-- ancestors
WITH RECURSIVE up (id, referrer) AS (SELECT id, referrer FROM account WHERE id = 4410 UNION ALL SELECT a.id, a.referrer FROM account a JOIN up ON a.id = up.referrer) SELECT id FROM up;
-- descendants
WITH RECURSIVE down (id) AS (SELECT id FROM account WHERE id < 200 UNION SELECT a.id FROM account a JOIN down ON a.referrer = down.id) SELECT count(*) FROM down;
-- distinct values
SELECT DISTINCT account FROM purchase ORDER BY account LIMIT 50;
-- greatest of each
SELECT product, max(written) FROM review GROUP BY product;
-- dashboard
SELECT (SELECT count(*) FROM account), (SELECT count(*) FROM purchase WHERE state = 'open'), (SELECT max(sent) FROM purchase);
-- share of total
SELECT id, total * 100 / (SELECT sum(total) FROM purchase WHERE account = 17) FROM purchase WHERE account = 17;
-- case with subquery
SELECT id, CASE WHEN state = 'open' THEN (SELECT sum(quantity) FROM line l WHERE l.purchase = p.id) END FROM purchase p WHERE sent < 5000;
-- or with subquery
SELECT count(*) FROM purchase p WHERE state = 'done' OR (SELECT sum(quantity) FROM line l WHERE l.purchase = p.id) > 5;
-- a cast under a join
SELECT p.id FROM purchase p JOIN line l ON l.purchase = p.id WHERE CAST(substr(p.note, 6) AS integer) % 7 = 0 ORDER BY p.id LIMIT 10;
-- a function under a join
SELECT count(*) FROM purchase p JOIN line l ON l.purchase = p.id WHERE 100000 / p.total > 500;
