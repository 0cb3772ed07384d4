use eggplan_advise::{LogError, QueryLog};

use crate::{advise, log};

#[track_caller]
fn counts(text: &str) -> (u64, usize) {
    let log = log(text);
    (log.calls(), log.shapes())
}

#[test]
fn statements_that_differ_only_in_literals_are_one_shape() {
    let text = "SELECT * FROM sales WHERE note = 'a;b' AND day IN (1, 2, 3) AND price > 1.5;
                select *  from SALES /* web; */ where note='it''s' and day in (7) and price > -2;
                SELECT * FROM sales WHERE note = $1 AND day IN ($2, $3) AND price > ?; -- last;
                SELECT * FROM sales WHERE note = $x$;$x$ AND day IN (4, -5) AND price >= 1";
    assert_eq!(counts(text), (4, 2));
}

#[test]
fn statements_need_no_semicolons() {
    let text = "SELECT 1\r\n\r\nSELECT 2\r\nUNION ALL\r\nSELECT 3\nWITH w AS (\nSELECT 4)\nSELECT * FROM w\n\
                INSERT INTO t\nSELECT 5\nBEGIN\nSELECT 6";
    assert_eq!(counts(text), (6, 5));
}

#[test]
fn a_statement_that_cannot_be_planned_is_listed_and_stops_nothing() {
    let text = "TRUNCATE sales;\nSELECT nothing FROM sales;\nSELECT 'cut off;\nSELECT id FROM sales;\n\
                TRUNCATE sales;";
    let advice = advise("", text);
    assert_eq!(
        Vec::from_iter(advice.skipped.iter().map(|it| (it.line, it.calls))),
        [(1, 2), (2, 1), (3, 1)]
    );
    assert!(advice.skipped[1].reason.contains("nothing"));
    assert_eq!(Vec::from_iter(advice.queries.iter().map(|it| it.line)), [4]);
}

#[test]
fn tables_are_read_as_people_save_them() {
    for text in [
        "query,calls\n\"SELECT id, day\nFROM sales\",1200\nSELECT 1,34\n",
        "userid;Calls;QUERY\r\n10;1.200;SELECT id, day FROM sales\r\n;;\r\n\r\n10;34,0;SELECT 1\r\n",
        "Slow queries, March\n\nSQL Text\tcount\nSELECT id, day FROM sales\t1 200\nSQL Text\tcount\nSELECT 1\t34",
        "query, calls\nSELECT id, day FROM sales, 1200\n\"SELECT 1\", 3.4E1",
        "query|sum(calls)\rSELECT id, day FROM sales|1200\rSELECT 1|34\r(2 rows)\r",
        " query | calls\n---+---\n SELECT id,+| 1200\n   +|\n day FROM sales |\n SELECT 1 | 34\n(2 rows)\n",
        " calls | query\n---+---\n 1200 | SELECT id, day +\n | FROM sales\n 34 | SELECT 1\n",
        "stmt,count(*)\nSELECT id, day FROM sales,1200\nSELECT 1,34",
        "calls,query,\n\"1,200\",\"SELECT id, day FROM sales\",\n34,SELECT 1,\n",
    ] {
        assert_eq!(counts(text), (1234, 2), "{text}");
        assert!(advise("", text).skipped.is_empty(), "{text}");
    }
    assert_eq!(counts("query\nSELECT id, day FROM sales\nSELECT 1"), (2, 2));
    assert_eq!(counts("SELECT\n  query,\n  calls\nFROM t"), (1, 1));
}

#[test]
fn what_cannot_be_read_is_named() {
    let advice = advise("", "query,calls\nSELECT 1,many\nSELECT 2,3");
    assert_eq!(
        (advice.skipped[0].line, advice.skipped[0].reason.as_str()),
        (2, "\"many\" is not a number of calls")
    );
    let advice = advise("", "query,calls\nSELECT 1,\nSELECT 2,3");
    assert_eq!(advice.skipped[0].reason, "its number of calls is blank");
    assert!(matches!(
        QueryLog::new().read_csv(&b"text,n\nSELECT 1,2"[..]),
        Err(LogError::NoQueryColumn)
    ));
    assert!(matches!(QueryLog::new().read(&b"\x1f\x8b\x08\0"[..]), Err(LogError::NotText)));
}

#[test]
fn typed_parameters_of_pg_stat_statements_are_understood() {
    let advice =
        advise("", "query\nSELECT id FROM sales WHERE date $1 + day < date $2 + interval $3");
    assert!(advice.skipped.is_empty(), "{advice}");
}

#[test]
fn parameters_where_sql_takes_none_are_understood() {
    let time = "(date '2024-01-01' + day)";
    for sql in [
        format!("SELECT extract($1 FROM {time}), {time} + interval $2 month FROM sales"),
        format!("SELECT date_trunc($1, {time}) FROM sales GROUP BY date_trunc('month', {time})"),
        "SELECT id FROM sales WHERE store=ANY($1)".into(),
    ] {
        let advice = advise("", &sql);
        assert!(advice.skipped.is_empty(), "{advice}");
    }
}

#[test]
fn a_comment_is_no_header() {
    for comment in ["-- daily report, query", "/*\nQuery\n*/"] {
        assert_eq!(counts(&format!("{comment}\nSELECT 1;\nSELECT id, day FROM sales;")), (2, 2));
    }
}

#[test]
fn an_odd_line_does_not_swallow_its_neighbours() {
    for odd in ["SELECT 1 IN (1, 2", "SELECT 'ab", "SET x = 1", "SAVEPOINT a", "END"] {
        assert_eq!(counts(&format!("SELECT 1\n{odd}\nSELECT 2\nSELECT 3")), (4, 2), "{odd}");
    }
    assert_eq!(counts("UPDATE t\nSET x = 1\nSELECT CASE WHEN a THEN b\nEND"), (2, 2));
}

#[test]
fn the_position_of_a_column_is_no_literal() {
    let sorted = ["1", "2", "1, 2", "1, 1", "1 LIMIT 1, 2", "1 LIMIT 3, 4"];
    let log = sorted.map(|by| format!("SELECT id, day FROM sales ORDER BY {by};")).concat();
    assert_eq!(counts(&log), (6, 5));
}

#[test]
fn lines_are_counted_however_they_end() {
    for ending in ["\n", "\r\n", "\r"] {
        for text in [
            "query,calls\n\nSELECT 1,2\nSELECT id FROM sales,3",
            "-- a\n\nSELECT 1\nSELECT id FROM sales",
        ] {
            let advice = advise("", &text.replace('\n', ending));
            let mut lines = Vec::from_iter(advice.queries.iter().map(|it| it.line));
            lines.sort();
            assert_eq!(lines, [3, 4], "{ending:?} {text}");
        }
    }
}

#[test]
fn a_log_that_would_be_misread_is_refused() {
    let read = |text: &str| QueryLog::new().read(text.as_bytes()).map_err(|e| e.to_string());
    let open = read("query,calls\n\"SELECT 1,5\n\"SELECT 2, 3\",7\n").unwrap_err();
    assert_eq!(open, "line 2 has a quote that is not closed");
    assert!(read("query,sum\nSELECT 1, 2,500").unwrap_err().contains("\"sum\" holds numbers"));
    assert_eq!(counts("id,user,query,duration_ms\n7,ann,SELECT 1,500"), (1, 1));
    let mut log = QueryLog::new();
    log.read(&b"SELECT 'caf\xe9';\nSELECT 1 /* caf\xe9 */;"[..]).unwrap();
    assert_eq!((log.calls(), log.shapes()), (2, 1));
}
