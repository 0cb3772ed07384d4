use eggplan::ir::{Aggregate, ColumnSet, Defect, Limit, Query, limits};
use eggplan::sql::{Dialect, bind};
use eggplan::{Error, Options};

use super::shop;

/// `open` and `close` around `core`, as often as the last part says, which is near a limit.
/// A `#` stands for the number of the repeat.
const DEEP: &[(&str, &str, &str, &str, usize)] = &[
    ("SELECT ", "abs(", "price", ")", 390),
    ("SELECT ", "CASE WHEN price = 1 THEN ", "price", " END", 390),
    ("SELECT ", "", "price", " + price", 1_990),
    ("SELECT ", "", "price", " IS NULL", 1_990),
    ("SELECT ", "(SELECT ", "price", ")", 125),
    ("SELECT price FROM ", "(SELECT price FROM ", "items", " ORDER BY 1 LIMIT 9) x", 190),
    ("SELECT price FROM items", "", "", " EXCEPT ALL SELECT price FROM items", 1_490),
    ("SELECT ", "", "price", ", rank() OVER (ORDER BY price + #)", 1_490),
];

#[test]
fn the_deepest_queries_are_planned_shown_and_dropped_on_a_small_stack() {
    let test = || {
        let optimizer = shop().build().unwrap();
        let mut deepest = 0;
        for &(start, open, core, close, count) in DEEP {
            let end = if start == "SELECT " { " FROM items" } else { "" };
            let closes = String::from_iter((0..count).map(|n| close.replace('#', &n.to_string())));
            let sql = format!("{start}{}{core}{closes}{end}", open.repeat(count));
            let plan = optimizer.plan_sql(&sql).unwrap_or_else(|e| panic!("{open}{close}: {e}"));
            let (copy, tree) = (plan.clone(), plan.tree());
            assert!(copy.physical().root == plan.physical().root && tree.clone() == tree);
            assert!(format!("{plan:?} {tree:?}").contains("items"));
            assert!(plan.to_string().contains("items") && plan.to_dot().contains("items"));
            assert!(plan.to_html("").contains("items"));
            assert!(plan.to_sql(Dialect::Postgres).unwrap().contains("items"));
            assert!(plan.to_json().clone().to_string().contains("items"));
            deepest = tree.walk().map(|(_, depth)| depth).fold(deepest, usize::max);
        }
        assert!(deepest >= 2_980, "{deepest}");
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn a_plan_that_was_not_made_from_sql_has_the_same_limits() {
    let optimizer = shop().build().unwrap();
    let items = bind("SELECT * FROM items", optimizer.catalog()).unwrap();
    let with_root = |root| Query::new(root, items.outputs.clone(), items.columns.clone());
    let deep = |depth| {
        let limits = (items.root.depth()..depth).map(|_| Limit::first(9, vec![]));
        with_root(limits.fold(items.root.clone(), |rel, limit| rel.limit(limit)))
    };
    let grouped = |sets| {
        let mut aggregate = Aggregate::new(items.root.columns().clone(), vec![]);
        aggregate.sets = vec![ColumnSet::new(); sets];
        with_root(items.root.clone().aggregate(aggregate))
    };
    let shapes: [(&dyn Fn(usize) -> Query, _); 2] =
        [(&deep, limits::PLAN_DEPTH), (&grouped, limits::GROUPING_SETS)];
    for (query, most) in shapes {
        query(most).validate().unwrap();
        let Err(Error::Invalid(invalid)) = optimizer.plan_with(&query(most + 1), &Options::new())
        else {
            panic!("more than {most} is accepted")
        };
        assert!(matches!(invalid.defect, Defect::TooLarge { limit, .. } if limit == most));
    }
}
