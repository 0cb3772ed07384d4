use eggplan::Options;

use super::{JOIN, plan_with, shop, shop_with};

#[test]
fn the_memo_lists_what_each_operator_beat() {
    let optimizer = shop().build().unwrap();
    for sql in [JOIN, "SELECT max(total) FROM orders"] {
        let plan = plan_with(&optimizer, sql, Options::new().keep_memo(true)).unwrap();
        assert_eq!(
            plan.to_string(),
            optimizer.plan_sql(sql).unwrap().to_string(),
            "pruning loses nothing"
        );
        let (memo, nodes) = (plan.memo().unwrap(), Vec::from_iter(plan.physical().root.walk()));
        assert!(memo.decisions.iter().any(|decision| decision.alternatives.len() > 1));
        for decision in &memo.decisions {
            assert_eq!(decision.alternatives[0].cost, nodes[decision.operator].cost);
            assert!(decision.alternatives.is_sorted_by_key(|it| it.cost));
        }
        let fired = |rule: &str| memo.rules.iter().any(|it| it.rule == rule && it.matches > 0);
        assert!(plan.rules().iter().all(|rule| fired(rule)));
    }
}

#[test]
fn names_and_literals_stay_text() {
    let ddl = r#"CREATE TABLE "<i>" ("<img src=x>" text);
                 CREATE MATERIALIZED VIEW "<u>" AS SELECT count(*) FROM "<i>";"#;
    let sql = r#"SELECT * FROM "<i>" WHERE "<img src=x>" = '</pre><script>"]; a -> b\'"#;
    let optimizer = shop_with(ddl, |_| {}).build().unwrap();
    let plan =
        plan_with(&optimizer, sql, Options::new().keep_memo(true).report_views(true)).unwrap();
    let page = plan.to_html(sql);
    for tag in ["i>", "img", "script", "u>"] {
        assert!(
            !page.contains(&format!("<{tag}"))
                && page.contains(&format!("&lt;{}", tag.replace('>', "&gt;"))),
            "{tag}"
        );
    }
    assert!(plan.to_dot().contains(r#"<script>\"]; a -> b\\"#));
}
