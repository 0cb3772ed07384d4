-- What databases that came from another engine add under familiar names.
CREATE SCHEMA compat;
CREATE FUNCTION round(double precision, integer) RETURNS numeric LANGUAGE sql IMMUTABLE AS 'SELECT round($1::numeric, $2)';
CREATE FUNCTION compat.length(text) RETURNS integer LANGUAGE sql IMMUTABLE AS 'SELECT nullif(pg_catalog.length($1), 0)';
CREATE FUNCTION length(size) RETURNS text LANGUAGE sql IMMUTABLE AS $$SELECT nullif($1::text, 'small')$$;
CREATE FUNCTION abs(positive) RETURNS integer LANGUAGE sql IMMUTABLE AS 'SELECT nullif($1::integer, 1)';
CREATE FUNCTION year(timestamp) RETURNS text LANGUAGE sql IMMUTABLE AS $$SELECT to_char($1, 'YY')$$;
CREATE FUNCTION glue(varchar, varchar) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT concat($1, $2)';
CREATE OPERATOR || (leftarg = varchar, rightarg = varchar, function = glue);
CREATE FUNCTION is_set(boolean, integer) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT $1 = ($2 <> 0)';
CREATE OPERATOR = (leftarg = boolean, rightarg = integer, function = is_set);
CREATE FUNCTION either(boolean, boolean) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT $1 OR $2';
CREATE AGGREGATE max(boolean) (sfunc = either, stype = boolean);
CREATE FUNCTION day_number(date) RETURNS integer LANGUAGE sql IMMUTABLE AS $$SELECT extract(doy FROM $1)::integer$$;
CREATE CAST (date AS integer) WITH FUNCTION day_number;
