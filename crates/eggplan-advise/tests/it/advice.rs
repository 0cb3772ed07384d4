use eggplan_advise::{Advisor, Kind};

use crate::{advise, log, optimizer};

#[test]
fn a_logged_max_gets_the_index_that_it_lacks() {
    let text = "SELECT max(price) FROM sales WHERE note = 'a'; SELECT max(price) FROM sales WHERE note = 'b';
                SELECT min(price) FROM sales WHERE price > 3";
    let advice = Advisor::new(&optimizer(""))
        .budget(1 << 30)
        .propose_views(false)
        .advise(&log(text))
        .unwrap();
    let mut ddl =
        Vec::from_iter(advice.proposals.iter().map(|it| it.ddl.split_once(" ON ").unwrap().1));
    ddl.sort();
    assert_eq!(ddl, ["sales (note)", "sales (price)"]);
    assert!(advice.cost_after * 1000.0 < advice.cost_before);
}

#[test]
fn one_merged_view_serves_several_queries_and_new_literals() {
    let text = "SELECT store, sum(price) FROM sales WHERE day > 1 GROUP BY store;
                SELECT store, sum(price) FROM sales WHERE day > 2 GROUP BY store;
                SELECT day, avg(price), count(*) FROM sales GROUP BY day;";
    let advice = advise("", text);
    let views = Vec::from_iter(advice.proposals.iter().filter(|it| it.kind == Kind::View));
    assert_eq!((views.len(), views[0].helps.len()), (1, 2), "{advice}");

    // The whole report is a script.
    let tuned = optimizer(&advice.to_string());
    let plan = tuned.plan_sql("SELECT store, sum(price) FROM sales WHERE day > -7 GROUP BY store");
    assert_eq!(plan.unwrap().views(), [views[0].name.clone().into()]);
    let definition = |ddl: &str| ddl.split_once(" AS\n").map(|(_, query)| query.to_owned());
    let further = advise(&advice.to_string(), text).proposals;
    assert!(further.iter().all(|it| definition(&it.ddl) != definition(&views[0].ddl)));
}

#[test]
fn the_proposals_fit_the_budget() {
    let log = log("SELECT * FROM sales WHERE price = 1; SELECT * FROM sales WHERE note = 'a'");
    let within = |bytes| Advisor::new(&optimizer("")).budget(bytes).advise(&log).unwrap();
    let all = within(u64::MAX);
    assert_eq!((all.proposals.len(), within(0).proposals.len()), (2, 0));
    for budget in [all.bytes() - 1, all.bytes() / 2] {
        assert!((1..=budget).contains(&within(budget).bytes()));
    }
}

#[test]
fn it_lists_what_is_faster_today_and_what_is_unused() {
    let ddl = "CREATE INDEX sales_price ON sales (price); CREATE INDEX sales_note ON sales (note);
               CREATE MATERIALIZED VIEW by_day AS SELECT day, count(*) AS n FROM sales GROUP BY day;
               CREATE MATERIALIZED VIEW noted AS SELECT id FROM sales WHERE note > 'x';";
    let text = "query,calls\nSELECT max(price) FROM sales,1\nSELECT count(*) FROM sales WHERE day = 3,50\nSELECT 1,9";
    let advice = advise(ddl, text);
    let rewrites = advice
        .rewrites
        .iter()
        .map(|it| (advice.queries[it.gain.query].line, it.min_max, it.views.len()));
    assert_eq!(Vec::from_iter(rewrites), [(3, false, 1), (2, true, 0)]);
    assert_eq!(
        (advice.unused_views, advice.unused_indexes),
        (vec!["noted".into()], vec!["sales_note".into()])
    );
}

#[test]
fn logged_text_stays_inside_the_script_s_comments() {
    let script = advise("", "SELECT \"x\nDROP TABLE sales; --\" FROM sales").to_string();
    assert!(script.contains("DROP TABLE"));
    assert!(script.lines().all(|line| line.is_empty() || line.starts_with("-- ")), "{script}");
}

#[test]
fn postgres_is_offered_only_indexes_that_it_takes() {
    let ddl = "CREATE TABLE events (k int, at timestamptz, day date, doc text, body json);";
    let text = "SELECT doc, body FROM events WHERE k = 1;
                SELECT k FROM events WHERE day::text = 'x';
                SELECT k FROM events WHERE concat(doc, 'a') = 'x';";
    let advice = Advisor::new(&optimizer(ddl)).propose_views(false).advise(&log(text)).unwrap();
    let ddl = Vec::from_iter(advice.proposals.iter().map(|it| &it.ddl));
    assert_eq!(ddl, ["CREATE INDEX events_k ON events (k)"]);
}
