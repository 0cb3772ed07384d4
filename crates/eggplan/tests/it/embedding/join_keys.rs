use eggplan::ir::{DataType, PhysicalOp};
use eggplan::sql::Dialect;
use eggplan::{Method, Options};

use super::{checked, operators, plan_with, shop_with};

#[test]
fn both_sides_of_a_key_have_one_type() {
    for (a, b, both) in [
        ("smallint", "bigint", DataType::Int64),
        ("int", "numeric(12, 2)", DataType::decimal(12, 2)),
        ("numeric(5, 2)", "numeric(6, 0)", DataType::decimal(8, 2)),
        ("bigint", "numeric(20, 15)", DataType::NUMERIC),
        ("numeric", "int", DataType::NUMERIC),
    ] {
        let ddl = format!(
            "CREATE TABLE a (k {a}, x int); CREATE INDEX a_k ON a (k, x);
             CREATE TABLE b (k {b}, y int); CREATE INDEX b_k ON b (k, y);"
        );
        let optimizer = shop_with(&ddl, |_| {}).build().unwrap();
        let sql = "SELECT x, y FROM a JOIN b ON a.k = b.k";
        checked(&optimizer, sql);
        let by = |method| plan_with(&optimizer, sql, Options::new().force_join(["a", "b"], method));
        for plan in [Method::HashJoin, Method::MergeJoin].map(|method| by(method).unwrap()) {
            let key = plan.physical().root.walk().find_map(|node| match &node.op {
                PhysicalOp::HashJoin(join, _) | PhysicalOp::MergeJoin(join) => join.keys.first(),
                _ => None,
            });
            let key = key.unwrap();
            assert_eq!([key.left.data_type(), key.right.data_type()], [&both; 2], "{a}, {b}");
            assert!(!operators(&plan).contains(&"Sort"), "{plan}");
            assert!(!plan.to_sql(Dialect::Postgres).unwrap().contains("CAST"));
        }
        assert!(by(Method::IndexLookupJoin).is_ok());
    }
}
