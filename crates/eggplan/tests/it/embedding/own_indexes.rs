use eggplan::cost::{CostModel, IndexRead};
use eggplan::index::{IndexKind, IndexSearch, IndexUse, ScanDirection};
use eggplan::ir::{ArithmeticOp, CompareOp, Direction, Expr, ExprKind, PhysicalOp};
use eggplan::{Engine, Method, Optimizer};

use super::{checked, operators, shop_with};

const GRID: &str = "CREATE INDEX items_grid ON items USING grid (price, order_id);";

/// Finds equal values of any key, and gives the rows by their distance from a value.
struct Grid {
    is_exact: bool,
    price: f64,
}

impl IndexKind for Grid {
    fn search(&self, index: &IndexUse<'_>) -> IndexSearch {
        let serves = |conjunct: &&Expr| {
            matches!(conjunct.kind(), ExprKind::Compare(CompareOp::Eq, a, b)
                if index.key_and_value(a, b).is_some())
        };
        let served = index.conjuncts().iter().filter(serves).cloned();
        if self.is_exact { IndexSearch::exact(served) } else { IndexSearch::lossy(served) }
    }

    fn order(&self, index: &IndexUse<'_>, order: &[(Expr, Direction)]) -> Option<ScanDirection> {
        let [(distance, Direction::ASC)] = order else { return None };
        let ExprKind::Call(abs, operands) = distance.kind() else { return None };
        let ExprKind::Arithmetic(ArithmeticOp::Subtract, a, b) = operands[0].kind() else {
            return None;
        };
        index.key_and_value(a, b).filter(|_| abs.name() == "abs").map(|_| ScanDirection::Forward)
    }

    fn cost(&self, read: &IndexRead<'_>, model: &dyn CostModel) -> f64 {
        self.price + model.index_scan(read)
    }
}

fn with_grid(is_exact: bool, price: f64) -> Optimizer {
    let builder = shop_with(GRID, |_| {}).engine(Engine::default().with(Method::IndexUnion));
    builder.index_kind("grid", Grid { is_exact, price }).build().unwrap()
}

#[test]
fn an_own_kind_serves_scans_and_a_lossy_search_is_tested_again() {
    let sql = "SELECT * FROM items WHERE order_id = 1";
    assert_eq!(operators(&checked(&with_grid(true, 0.0), sql)), ["IndexScan"]);
    let plan = checked(&with_grid(false, 0.0), sql);
    assert_eq!(
        (operators(&plan), plan.indexes()),
        (vec!["Filter", "IndexScan"], &["items_grid".into()][..])
    );
}

#[test]
fn it_serves_lookups_and_unions_and_so_decides_the_join_order() {
    let either = "SELECT price FROM items JOIN customers c ON c.id IN (price, order_id) WHERE name = 'a' AND region = 1";
    for is_exact in [true, false] {
        let optimizer = with_grid(is_exact, 0.0);
        let plan = checked(
            &optimizer,
            "SELECT price FROM items JOIN orders o ON order_id = o.id WHERE customer = 1 AND total = 1",
        );
        assert_eq!(operators(&plan)[0], "IndexLookupJoin", "{plan}");
        assert!(plan.indexes().contains(&"items_grid".into()), "{plan}");
        assert!(operators(&checked(&optimizer, either)).contains(&"IndexUnion"));
    }
}

#[test]
fn it_gives_an_order_under_a_filter_and_through_a_join() {
    let optimizer = with_grid(true, 0.0);
    let plan = checked(
        &optimizer,
        "SELECT * FROM items WHERE order_id > 1 ORDER BY abs(price - 2) LIMIT 2",
    );
    assert_eq!(operators(&plan), ["Limit", "Filter", "IndexScan"]);
    let read = plan.physical().root.walk().last().map(|node| &node.op);
    assert!(matches!(read, Some(PhysicalOp::IndexScan(read)) if read.order.len() == 1));
    let joined = "SELECT note FROM items JOIN orders o ON order_id = o.id WHERE total > 1
                  ORDER BY abs(price - 2) LIMIT 2";
    assert_eq!(checked(&optimizer, joined).indexes(), ["items_grid", "orders_pkey"]);
    let farthest = "SELECT * FROM items ORDER BY abs(price - 2) DESC LIMIT 2";
    assert!(checked(&optimizer, farthest).indexes().is_empty());
}

#[test]
fn it_is_not_read_if_it_is_dear_or_unknown_or_of_no_use() {
    let sql = "SELECT * FROM items WHERE order_id = 1";
    assert!(with_grid(true, 1e9).plan_sql(sql).unwrap().indexes().is_empty());
    let unaware = shop_with(GRID, |_| {}).build().unwrap();
    assert!(unaware.plan_sql(sql).unwrap().indexes().is_empty());
    let whole = with_grid(true, 0.0).plan_sql("SELECT price FROM items ORDER BY price LIMIT 1");
    assert!(whole.unwrap().indexes().is_empty());
}
