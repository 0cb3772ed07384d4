-- One of each kind of object that pg_dump writes, under awkward names.
SET check_function_bodies = off;
CREATE ROLE "Odd; Role";
CREATE SCHEMA "My Schema" AUTHORIZATION "Odd; Role";
CREATE SCHEMA options;
CREATE EXTENSION citext;
CREATE EXTENSION btree_gist;
CREATE EXTENSION pg_trgm;
CREATE EXTENSION file_fdw;
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE COLLATION options.plain FROM "C";
CREATE CONVERSION latin FOR 'LATIN1' TO 'UTF8' FROM iso8859_1_to_utf8;
CREATE DEFAULT CONVERSION options.latin FOR 'LATIN1' TO 'UTF8' FROM iso8859_1_to_utf8;
CREATE TYPE mood AS ENUM ('sad', 'it''s; fine', E'back\\slash');
CREATE TYPE nothing AS ENUM ();
CREATE TYPE options AS (low int, "High" text COLLATE "C");
CREATE TYPE empty AS ();
CREATE TYPE shell;
CREATE TYPE span AS RANGE (subtype = float8, subtype_diff = float8mi);
CREATE TYPE own;
CREATE FUNCTION own_in(cstring) RETURNS own LANGUAGE internal IMMUTABLE STRICT AS 'int4in';
CREATE FUNCTION own_out(own) RETURNS cstring LANGUAGE internal IMMUTABLE STRICT AS 'int4out';
CREATE TYPE own (input = own_in, output = own_out, like = int4);
CREATE CAST (own AS int) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (mood AS int) WITH INOUT AS ASSIGNMENT;
CREATE DOMAIN generated AS varchar(3) COLLATE "C" DEFAULT 'a' NOT NULL CHECK (VALUE <> ';');
CREATE DOMAIN myserial AS int;
CREATE DOMAIN nested AS generated[];
ALTER DOMAIN myserial ADD CHECK (VALUE > 0) NOT VALID;
CREATE UNLOGGED SEQUENCE counter AS smallint CYCLE;
CREATE ACCESS METHOD other_heap TYPE TABLE HANDLER heap_tableam_handler;

CREATE FUNCTION days(begin date, "end" date DEFAULT '2000-01-01', OUT n int) LANGUAGE sql
    RETURN "end" - begin;
CREATE FUNCTION atomic(begin int) RETURNS int LANGUAGE sql IMMUTABLE
    BEGIN ATOMIC SELECT CASE WHEN begin > 0 THEN 1 END AS end; SELECT begin AS case; END;
CREATE FUNCTION idle() RETURNS void LANGUAGE sql BEGIN ATOMIC END;
CREATE FUNCTION tricky(VARIADIC n numeric[]) RETURNS TABLE (begin int, "create" text)
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = options, public COST 5 ROWS 2 AS $body$
\not a command, $_$ and $$ ; CREATE TABLE hidden (a int); ' $body$;
CREATE FUNCTION fires() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN new; END';
CREATE FUNCTION on_event() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
CREATE FUNCTION many(double precision, timestamp with time zone, INOUT x "char", character varying)
    LANGUAGE sql STABLE RETURNS NULL ON NULL INPUT LEAKPROOF PARALLEL SAFE AS 'SELECT $3';
CREATE FUNCTION first(anyarray) RETURNS SETOF anyelement LANGUAGE sql AS 'SELECT $1[1]';
CREATE FUNCTION own_rank() RETURNS bigint LANGUAGE internal WINDOW AS 'window_rank';
CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int, initcond = '0');
CREATE AGGREGATE tally(*) (sfunc = int8inc, stype = int8, initcond = '0');
CREATE AGGREGATE middle(float8 ORDER BY anyelement) (sfunc = ordered_set_transition, stype = internal,
    finalfunc = percentile_disc_final, finalfunc_extra);
CREATE OPERATOR <#@> (function = int4eq, leftarg = int, rightarg = int, commutator = <#@>);
CREATE OPERATOR ?|! (function = int4um, rightarg = int);
CREATE OPERATOR ~`~ (function = int4eq, leftarg = int, rightarg = int);
CREATE OPERATOR |&^ (function = int4eq, leftarg = int, rightarg = int);
CREATE OPERATOR FAMILY family USING btree;
CREATE OPERATOR CLASS reversed FOR TYPE int USING btree FAMILY family AS
    OPERATOR 1 >, OPERATOR 3 =, OPERATOR 5 <, FUNCTION 1 btint4cmp(int, int);
CREATE TEXT SEARCH DICTIONARY words (template = simple, stopwords = english);
CREATE TEXT SEARCH CONFIGURATION search (copy = english);
CREATE TEXT SEARCH TEMPLATE pattern (lexize = dsimple_lexize);
CREATE TEXT SEARCH PARSER parser (start = prsd_start, gettoken = prsd_nexttoken, end = prsd_end, lextypes = prsd_lextype);
CREATE TRUSTED LANGUAGE tongue HANDLER plpgsql_call_handler;
CREATE TRANSFORM FOR int LANGUAGE sql (FROM SQL WITH FUNCTION prsd_lextype(internal), TO SQL WITH FUNCTION int4recv(internal));

CREATE TABLE types (a "char", b name, c oid, d bit(3), e bit varying(5), f interval day to second(3),
    g interval(2), h time(3) with time zone, i timestamp(0) with time zone[], j numeric(5, -2),
    k int[][], l bpchar, m char(3) COLLATE "C", n money, o xml, p tsvector, q options, r generated,
    s myserial, t mood, u span, v citext, w point, x text COLLATE caseless, y text[] COLLATE "C",
    z interval year, aa regclass, ab nested, ac own, ad interval minute to second[], ae jsonpath,
    af int4multirange, ag text COMPRESSION pglz, ah numeric(1000, 1000), ai text COLLATE options.plain);
CREATE TABLE defaults (id int GENERATED ALWAYS AS IDENTITY (START 5) PRIMARY KEY, n serial,
    a int DEFAULT CASE WHEN random() IS NOT NULL THEN NULL ELSE -1 END, b text DEFAULT E'two\n\\lines;',
    c int[] DEFAULT ARRAY[[1, 2], [3, 4]], d int DEFAULT ?|! 1, e bit(2) DEFAULT B'10', f name DEFAULT current_user,
    g int GENERATED ALWAYS AS (a * 2) STORED, h xml DEFAULT xmlelement(name a), i options DEFAULT ROW(1, 'a'),
    j timestamp DEFAULT (now() AT TIME ZONE 'utc'), k boolean DEFAULT 1 <#@> 1, l bytea DEFAULT '\x00',
    CHECK (c[1:a] IS NOT NULL), CHECK (a ~`~ 1), CHECK (b SIMILAR TO 'a%') NO INHERIT, CHECK ((i).low > 0),
    CHECK (b IS NFC NORMALIZED)) WITH (fillfactor = 50, toast.autovacuum_enabled = off);
CREATE TABLE "My Schema"."Odd ""Table"";" (begin int, exclude int, period int, without int, "like" int,
    options int, generated int, key int, value int, top int, struct int, "café" int, "a
\b" int, PRIMARY KEY (begin, exclude), UNIQUE NULLS NOT DISTINCT (period, without) INCLUDE (key) WITH (fillfactor = 70));
CREATE INDEX ON "My Schema"."Odd ""Table"";" (struct DESC, top NULLS FIRST, (value + 1));
CREATE UNLOGGED TABLE bare ();
CREATE TABLE stored (id int PRIMARY KEY) USING other_heap;
CREATE TABLE typed OF options (low WITH OPTIONS PRIMARY KEY DEFAULT 1);
CREATE TABLE plainly_typed OF options;
CREATE TABLE booking (room int, during tsrange, note text, ref int REFERENCES stored MATCH FULL ON DELETE SET NULL (ref),
    EXCLUDE USING gist (room WITH =, during WITH &&) WHERE (room > 0) DEFERRABLE);
CREATE INDEX ON booking USING gist (note gist_trgm_ops (siglen = 32));
CREATE INDEX ON booking USING brin (room int4_bloom_ops (false_positive_rate = 0.1));
CREATE UNIQUE INDEX ON booking (room reversed);
CREATE INDEX ON booking (note COLLATE "C" text_pattern_ops DESC) WITH (deduplicate_items = off);
CREATE INDEX by_room ON booking ((?|! room), (note IS NFC NORMALIZED)) WHERE room <#@> 1;
ALTER INDEX by_room ALTER COLUMN 1 SET STATISTICS 10;
ALTER INDEX by_room DEPENDS ON EXTENSION citext;
ALTER TABLE stored CLUSTER ON stored_pkey, REPLICA IDENTITY USING INDEX stored_pkey;
ALTER TABLE booking ALTER note SET STORAGE external, ALTER note SET STATISTICS 5, ALTER note SET (n_distinct = 3),
    REPLICA IDENTITY FULL, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY, ADD CHECK (room < 9) NOT VALID;
CREATE POLICY "create" ON booking AS RESTRICTIVE FOR UPDATE TO "Odd; Role" USING (room IN (SELECT id FROM stored)) WITH CHECK (true);
CREATE STATISTICS figures (ndistinct) ON room, (lower(note)) FROM booking;
ALTER STATISTICS figures SET STATISTICS 7;
CREATE TABLE mother (a int NOT NULL DEFAULT 1, CHECK (a > 0));
CREATE TABLE father (b int, a int);
CREATE TABLE child (c int, a int) INHERITS (mother, father);
CREATE TABLE grandchild () INHERITS (child);
ALTER TABLE grandchild ALTER b SET NOT NULL, ALTER a SET DEFAULT 2;

CREATE TABLE by_two (a int, b text) PARTITION BY RANGE (a, b COLLATE "C" text_pattern_ops);
CREATE TABLE by_two_1 PARTITION OF by_two FOR VALUES FROM (MINVALUE, MINVALUE) TO (1, MAXVALUE);
CREATE TABLE by_hash (a int PRIMARY KEY) PARTITION BY HASH (a);
CREATE TABLE by_hash_1 PARTITION OF by_hash FOR VALUES WITH (modulus 1, remainder 0) PARTITION BY LIST (a);
CREATE TABLE by_hash_1_1 PARTITION OF by_hash_1 FOR VALUES IN (NULL, -1);
CREATE TABLE by_call (a text) PARTITION BY LIST (lower(a));
CREATE TABLE by_word (a text COLLATE "en-x-icu") PARTITION BY RANGE (a);
CREATE TABLE by_word_1 PARTITION OF by_word FOR VALUES FROM ('a') TO ('c');
CREATE TABLE by_word_2 PARTITION OF by_word FOR VALUES FROM ('D') TO ('z');
CREATE TABLE by_day (a date, b int REFERENCES by_hash) PARTITION BY RANGE (a);
CREATE TABLE by_day_1 PARTITION OF by_day FOR VALUES FROM ('-infinity') TO ('0100-01-01 BC');
CREATE TABLE by_day_2 PARTITION OF by_day FOR VALUES FROM ('2020-01-01') TO ('infinity');
CREATE TABLE by_float (a float8) PARTITION BY RANGE (a);
CREATE TABLE by_float_1 PARTITION OF by_float FOR VALUES FROM ('-Infinity') TO (1.5);
CREATE TABLE by_float_2 PARTITION OF by_float FOR VALUES FROM (1.5) TO ('NaN');
CREATE TABLE by_flag (a boolean, b mood) PARTITION BY LIST (a);
CREATE TABLE by_flag_1 PARTITION OF by_flag FOR VALUES IN (true) PARTITION BY LIST (b);
CREATE TABLE by_flag_1_1 PARTITION OF by_flag_1 FOR VALUES IN ('sad');
CREATE FOREIGN DATA WRAPPER wrapper OPTIONS (a 'b');
CREATE SERVER inherits TYPE 't' VERSION '1' FOREIGN DATA WRAPPER wrapper;
CREATE USER MAPPING FOR PUBLIC SERVER inherits OPTIONS (user 'x');
CREATE FOREIGN TABLE far (a int OPTIONS (name 'x') NOT NULL, CHECK (a > 0)) SERVER inherits OPTIONS ("create" 'y');
CREATE FOREIGN TABLE by_flag_2 PARTITION OF by_flag DEFAULT SERVER inherits;

CREATE VIEW checked WITH (security_barrier, security_invoker) AS SELECT id FROM stored WITH LOCAL CHECK OPTION;
ALTER VIEW checked ALTER id SET DEFAULT 1;
CREATE VIEW no_columns AS SELECT;
CREATE VIEW listed (a, b) AS VALUES (1, 'a');
CREATE VIEW unread AS WITH s AS (SELECT 1) SELECT DISTINCT ON (n) n, n IS DISTINCT FROM 2 AS "from", (ARRAY[n, 1])[1]
    FROM generate_series(1, 3) n, s;
CREATE VIEW ranked AS (SELECT middle(0.5) WITHIN GROUP (ORDER BY id) FROM stored TABLESAMPLE system (1) LIMIT 1) UNION SELECT 1;
CREATE RECURSIVE VIEW counting (n) AS SELECT 1 UNION ALL SELECT n + 1 FROM counting WHERE n < 3;
CREATE VIEW of_the_system AS SELECT relname FROM pg_class FOR UPDATE;
CREATE VIEW of_xml AS SELECT x FROM xmltable('/a' PASSING '<a/>' COLUMNS x int PATH '@x');
CREATE VIEW circular AS SELECT id, n FROM defaults GROUP BY id;
CREATE VIEW over_circular AS SELECT id FROM circular;
CREATE MATERIALIZED VIEW kept USING other_heap WITH (fillfactor = 60) AS SELECT id, n FROM defaults GROUP BY id;
CREATE UNIQUE INDEX kept_id ON kept (id);
ALTER MATERIALIZED VIEW kept CLUSTER ON kept_id, ALTER n SET STATISTICS 3;
CREATE MATERIALIZED VIEW kept_unread AS SELECT n FROM unread, unnest(ARRAY[1]);
CREATE INDEX ON kept_unread (n);
CREATE PROCEDURE fill(INOUT n int) LANGUAGE sql BEGIN ATOMIC INSERT INTO stored VALUES (n) RETURNING id; END;
CREATE RULE twice AS ON DELETE TO stored DO ALSO (NOTIFY gone; INSERT INTO mother VALUES (old.id));
ALTER TABLE stored DISABLE RULE twice;
CREATE TRIGGER begin BEFORE UPDATE OF begin, key ON "My Schema"."Odd ""Table"";" FOR EACH ROW
    WHEN (old.begin IS DISTINCT FROM new.begin) EXECUTE FUNCTION fires('end;');
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON stored DEFERRABLE FOR EACH ROW EXECUTE FUNCTION fires();
CREATE TRIGGER instead INSTEAD OF INSERT ON listed FOR EACH ROW EXECUTE FUNCTION fires();
ALTER TABLE stored ENABLE ALWAYS TRIGGER late;
CREATE EVENT TRIGGER watch ON sql_drop WHEN TAG IN ('DROP TABLE') EXECUTE FUNCTION on_event();
CREATE PUBLICATION news FOR TABLE mother WHERE (a > 1), TABLES IN SCHEMA options WITH (publish = 'insert');
COMMENT ON TABLE stored IS E'it''s\n\\restrict x\n\\';
GRANT CREATE, USAGE ON SCHEMA options TO "Odd; Role" WITH GRANT OPTION;
GRANT SELECT (id), UPDATE ON stored TO PUBLIC;
GRANT ALL ON SEQUENCE counter TO PUBLIC;
GRANT USAGE ON FOREIGN SERVER inherits TO PUBLIC;
REVOKE ALL ON FUNCTION many FROM PUBLIC;
REVOKE ALL ON TYPE mood FROM PUBLIC;
REVOKE ALL ON LANGUAGE tongue FROM PUBLIC;
ALTER DEFAULT PRIVILEGES GRANT CREATE ON SCHEMAS TO "Odd; Role";
ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM PUBLIC;
SET ROLE "Odd; Role";
GRANT USAGE ON SCHEMA options TO PUBLIC;
RESET ROLE;
INSERT INTO father VALUES (1, NULL);
SELECT lo_from_bytea(0, 'large');
